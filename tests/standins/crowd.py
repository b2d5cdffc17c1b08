"""Many people who number their messages, a model that numbers its replies, and the reckoning."""

import asyncio
import contextlib
import itertools
import random
import re
from collections import Counter

from . import deeds
from .models import call, reply
from .serving import until

PATIENCE = 120  # a person waits through several faults
_SURE = [{"name": "sure", "label": "Sure", "type": "confirm"}]
_ASKED = re.compile(r"(\d+)/(\d+) (talk|stamp|pay|ask)")
_SERIAL = re.compile(r"reply (\d+)$")


class Crowd:
    def __init__(self, gateway, telegram, model, size, seed, pause, at_once=None):
        """Each person waits up to `pause` seconds between an answer and their next messages."""
        self._gateway, self._model, self._seed, self._pause = gateway, model, seed, pause
        self.people = [telegram.person(100 + number, f"P{number}") for number in range(size)]
        self.answers = 0
        self._said = {person.id: [] for person in self.people}
        self._calls = []  # of the model: whose, the history that it saw, and what it said
        self._over = asyncio.Event()
        self._floor = asyncio.Semaphore(at_once or size)  # or a slow machine has everyone waiting
        gateway.allow(*self.people)
        deeds.install(gateway)
        model.respond = self._respond
        telegram.expect_refusal("query is too old", "message is not modified")

    @contextlib.asynccontextmanager
    async def talking(self):
        """On leaving, everyone has had their last answer."""
        async with asyncio.TaskGroup() as group:
            for person in self.people:
                group.create_task(self._talk(person, random.Random(f"{self._seed} {person.id}")))
            yield
            self._over.set()
        await self._gateway.delivered()

    async def gets(self, answers):
        goal = self.answers + answers
        await until(lambda: self.answers >= goal or self._model.refusals, PATIENCE)
        assert not self._model.refusals

    def reckon(self, in_doubt=()):
        """Assert the promise. `in_doubt` has each reply that may have been in flight at a fault."""
        met, in_doubt, done = Counter(), Counter(in_doubt), deeds.done(self._gateway)
        for person in self.people:
            shown = [m.text for m in person.replies() if _SERIAL.search(m.text)]
            replies = list(dict.fromkeys(shown))
            _, history, last = self._calls[int(_SERIAL.search(replies[-1])[1])]
            assert _of("user", history) == self._said[person.id]
            assert replies == [*_of("assistant", history), last]
            calls = [seen for whose, seen, _ in self._calls if whose == person.id]
            assert all(seen == history[: len(seen)] for seen in calls), "its past has changed"
            for text, copies in Counter(shown).items():
                assert copies <= 1 + in_doubt[text], f"{text!r} came {copies} times"
            tasks = [text.split() for text in self._said[person.id] if "talk" not in text]
            for (mark, kind), result in zip(tasks, _of("result", history), strict=True):
                unknown = result.startswith("Interrupted")
                if kind == "ask":
                    assert result == '{"sure": true}'
                else:
                    assert (
                        done[mark] <= 1 if unknown else (result, done[mark]) == (f"Did {mark}", 1)
                    )
                met.update({kind: 1, "unknown outcomes": unknown})
            met["messages"] += len(self._said[person.id])
            met["repeated replies"] += len(shown) - len(replies)
            met["repeated model calls"] += len(calls) - len(replies)
        query = self._gateway.query
        assert not query("SELECT * FROM turns WHERE state != 'done' OR failure IS NOT NULL")
        assert not [row for left in ("inbox", "cards", "outbox") for row in query(f"TABLE {left}")]
        return met

    async def _talk(self, person, dice):
        pressed = set()
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), dice.uniform(0, self._pause))
            if self._over.is_set() and self._said[person.id]:
                return
            async with self._floor:
                await self._exchange(person, dice, pressed)
            self.answers += 1

    async def _exchange(self, person, dice, pressed):
        said = self._said[person.id]
        # A card comes last, or what follows would be taken for its answer.
        kinds = dice.choices(["talk", "stamp"], k=dice.randrange(3))
        for kind in [*kinds, dice.choice(["talk", "stamp", "pay", "ask"])]:
            said.append(f"{person.id}/{len(said)} {kind}")
            person.says(said[-1])
            await asyncio.sleep(dice.uniform(0, 0.2))
        while True:
            message = await person.sees(timeout=PATIENCE)
            if message.text.startswith(f"Done with {said[-1]},"):
                break
            assert "I gave up" not in message.text
            for button in message.buttons:  # a card that was sent twice is one question
                data = button["callback_data"]
                if button["text"] in ("Approve", "Yes") and data not in pressed:
                    pressed.add(data)
                    person.sends_callback(message, data)

    async def _respond(self, request):
        """Does the first task that it has not done yet. With none left, it says so."""
        history = [
            (role, each)
            for role, text in request.turns
            for each in ([m[0] for m in _ASKED.finditer(text)] if role == "user" else [text])
            if role != "call"
        ]
        asked = [_ASKED.match(text) for text in _of("user", history)]
        assert [int(each[2]) for each in asked] == list(range(len(asked))), "out of order"
        tasks = (each[0].split() for each in asked if each[3] != "talk")
        task = next(itertools.islice(tasks, len(_of("result", history)), None), None)
        text = f"At {task[0]}" if task else f"Done with {asked[-1][0]}"
        text += f", reply {len(self._calls)}"
        self._calls.append((int(asked[0][1]), history, text))
        await asyncio.sleep(random.Random(f"{self._seed} {asked[-1][0]}").uniform(0, 0.3))
        return reply(text, calls=[_call(*task)] if task else [])


def _call(mark, kind):
    return call("ask_user", title=mark, fields=_SURE) if kind == "ask" else call(kind, mark=mark)


def _of(wanted, history):
    return [text for role, text in history if role == wanted]
