"""How age and size bear on memory."""

import json

from gateway.config.memory import MemorySettings
from gateway.kits.memory_finder import Finder
from gateway.store import conversations, erasures, memories
from gateway.store.people import Peer
from runtime.entries import Input
from runtime.memory import ranking
from runtime.memory.extraction import extract
from runtime.providers.errors import ModelError


async def test_age_decides_between_equals_and_hides_nothing(database, tmp_path):
    def write(tx, text, days):
        tx.now -= days * 86400
        memories.add(tx, "shelf", 1, 1, text)

    await database.run(write, "Marijke lives in Ghent", 1)
    await database.run(write, "Marijke lives in Leiden", 3000)
    finder = Finder(database, MemorySettings(embedding_model=""), tmp_path)
    for query, first in (
        ("Where does Marijke live?", "Ghent"),
        ("When did Marijke live in Leiden?", "Leiden"),
        ("Suggest a small birthday present to post to Marijke next week", "Ghent"),
    ):
        found = await finder.search(["shelf"], query, 5, ranking.RECALLED)
        assert len(found) == 2
        assert first in found[0].note.text


def test_facts_that_arrive_as_forgetting_begins_are_not_stored(database):
    def work(tx):
        conversation = conversations.start(tx, 1, Peer(1))
        before = memories.traces(tx, 1, conversation, 0)
        erasures.begin(tx, 1, 1, "en")
        return before, memories.traces(tx, 1, conversation, 0)

    assert database.run_now(work) == ([], None)


async def test_a_small_window_still_gets_the_newest_messages():
    class Small:
        async def ask(self, instructions, text):
            if len(text) > 5000:
                raise ModelError("too_long")
            return json.dumps([json.loads(text)["messages"][-1]["text"]])

    said = [Input("x" * 200_000, "Mon")] * 300 + [Input("I am a nurse", "Tue")]
    assert [fact.text for fact in await extract(Small(), [], said)] == ["I am a nurse"]
