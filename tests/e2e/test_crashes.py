"""SIGKILL at random points of many people's turns: the promise holds every time.

python3 tasks.py test tests/e2e/test_crashes.py --kills 200 --seed 2 -s
"""

import asyncio
import itertools
import json
import random
import re
from collections import Counter

import pytest

from tests.standins.kills import killing
from tests.standins.marks import both_wires
from tests.standins.models import call, reply, say

PEOPLE = 16
PATIENCE = 120  # a person waits through several restarts
FIELDS = [
    {"name": "word", "label": "Word", "type": "text"},
    {"name": "colours", "label": "Colours", "type": "checkbox_group", "options": ["Red", "Blue"]},
    {"name": "sure", "label": "Sure", "type": "confirm"},
]
GAVE_UP = "I gave up on that message"


def append(task, mark):
    """Running this twice would leave its mark twice."""
    return call("edit_file", path=f"{task}.txt", old="END", new=f"<{task} {mark}>END")


class Agent:
    """Works through the same steps for each task, by what the request holds."""

    def __init__(self):
        self.results = {}

    def __call__(self, request):
        task = request.user_text.rpartition("\n")[2]
        turn = itertools.takewhile(lambda turn: turn[0] != "user", reversed(request.turns))
        results = [text for role, text in turn if role == "result"][::-1]
        earlier = self.results.get(task, [])
        assert results[: len(earlier)] == earlier, "a result changed after the model had seen it"
        self.results[task] = results
        return {
            0: reply(calls=[call("write_file", path=f"{task}.txt", content="END")]),
            1: reply(f"Working on {task}.", calls=[append(task, "a"), append(task, "b")]),
            3: call("ask_user", title=f"Form {task}.", fields=FIELDS),
            4: reply(calls=[append(task, "c"), call("read_file", path=f"{task}.txt")]),
            6: say(f"Done with {task}."),
        }[len(results)]


class Player:
    """Sends task after task, and answers each card once, as soon as it shows."""

    def __init__(self, person, careful):
        self.person, self.careful = person, careful
        self.tasks, self.denied, self.given_up = [], set(), set()

    async def play(self, more):
        if self.careful:
            self.person.says("/approval manual")
        while more() or not self.tasks:
            self.tasks.append(task := f"task-{self.person.id}-{len(self.tasks)}")
            await self._see_through(task, self.person.says(task).id)

    async def _see_through(self, task, asked):
        handled = set()
        while True:
            message = await self.person.sees(lambda message: message.id > asked, PATIENCE)
            if GAVE_UP in message.text:
                self.given_up.add(task)
            if GAVE_UP in message.text or message.text == f"Done with {task}.":
                return
            # A card that was sent twice is still one question.
            state = tuple((button["text"], button["callback_data"]) for button in message.buttons)
            if state and task in message.text and state not in handled:
                handled.add(state)
                self._answer(task, message, dict(state))

    def _answer(self, task, card, buttons):
        if "(1/3)" in card.text:
            self.person.says(f"word for {task}")
            return
        label = next(name for name in ("Approve", "☐ Blue", "Done", "Yes") if name in buttons)
        if f"<{task} b>" in card.text:
            label = "Deny"
            self.denied.add(task)
        self.person.sends_callback(card, buttons[label])


@both_wires
@pytest.mark.timeout(3600)
async def test_the_promise_holds_after_every_kill(gateway, model, telegram, pytestconfig):
    kills, dice = pytestconfig.option.kills, random.Random(pytestconfig.option.seed)
    telegram.expect_refusal("query is too old", "message is not modified")
    model.respond = agent = Agent()
    players = [Player(telegram.person(100 + n, f"P{n}"), careful=n % 2) for n in range(PEOPLE)]
    gateway.allow(*(player.person for player in players))
    met, in_doubt = Counter(), Counter()

    async with asyncio.TaskGroup() as group:
        for player in players:
            group.create_task(player.play(lambda: met["kills"] < kills))
        async for _ in killing(gateway, model, dice, kills, range(1, 3 * PEOPLE), early=0.1):
            met["kills"] += 1
            if model.requests:
                met.update(what_was_interrupted(gateway))
                in_doubt.update(first_in_each_outbox(gateway))
    await gateway.delivered()

    for player in players:
        texts = Counter(message.text for message in player.person.replies())
        for task in set(player.tasks) - player.given_up:
            for text in (f"Working on {task}.", f"Done with {task}."):
                assert 1 <= texts[text] <= 1 + in_doubt[text]
                met["repeated replies"] += texts[text] - 1
            met["unknown outcomes"] += check_effects(gateway, player, task, agent.results[task])
        met.update({"turns": len(player.tasks), "turns given up": len(player.given_up)})
    assert not gateway.query("SELECT * FROM inbox") + gateway.query("SELECT * FROM cards")
    assert met["turns given up"] <= met["turns"] / 50
    print(dict(met))
    if kills >= 100:  # or the run proved less than it claims
        assert all(met[kind] for kind in ("half-filled forms", "approvals", "unknown outcomes"))


def check_effects(gateway, player, task, results):
    """Return how many of the task's edits had an unknown outcome."""
    _, a, b, form, c, _ = results
    assert json.loads(form) == {"word": f"word for {task}", "colours": ["Blue"], "sure": True}
    assert ("denied" in b) == (task in player.denied) == bool(player.careful)
    [file] = gateway.files(f"{task}.txt")
    marks = Counter(re.findall(r" (\w)>", file.read_text()))
    for mark, result in zip("abc", (a, b, c), strict=True):
        allowed = {"Replaced": [1], "Interrupted:": [0, 1], "Not": [0]}[result.split()[0]]
        assert marks[mark] in allowed, (task, mark, result)
    return sum(result.startswith("Interrupted") for result in (a, b, c))


def what_was_interrupted(gateway):
    cards = [json.loads(body)["body"] for (body,) in gateway.query("SELECT body FROM cards")]
    return {
        "approvals": sum(card["type"] == "approval" for card in cards),
        "half-filled forms": sum("answers" in card.get("form", {}) for card in cards),
        "running turns": len(gateway.query("SELECT 1 FROM turns WHERE state = 'running'")),
    }


def first_in_each_outbox(gateway):
    """Only these can have been in mid-send, so only these may arrive twice."""
    firsts = "SELECT min(id) FROM outbox GROUP BY chat_id"
    rows = gateway.query(f"SELECT body FROM outbox WHERE id IN ({firsts})")
    return [json.loads(body).get("markdown") for (body,) in rows]
