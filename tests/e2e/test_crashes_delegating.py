"""SIGKILL at random points of summaries, children, goals and graphs: nothing is lost or redone.

python3 tasks.py test tests/e2e/test_crashes_delegating.py --kills 100 --seed 3 -s
"""

import asyncio
import itertools
import json
import random
import re
from collections import Counter

import pytest

from tests.e2e.test_crashes import GAVE_UP, PATIENCE, first_in_each_outbox
from tests.e2e.test_delegation import LIVE, spawn
from tests.standins.agents import cast, last_line, steps, todo, verdict
from tests.standins.kills import killing
from tests.standins.models import call, say
from tests.standins.serving import until

PEOPLE = 6
KINDS = ("spawn", "goal", "graph")
# Each step, with those whose answers it must be shown.
STEPS = {
    "spawn": {"a": "", "b": ""},
    "goal": {"a": "", "b": "a", "c": "a b"},  # the first check adds c
    "graph": {"a": "", "b": "", "c": "a b"},
}
TASK = re.compile(r"(?:spawn|goal|graph)_\d+_\d+")
ANSWER = re.compile(r"<(\w+) #(\d+)>")
SURE = [{"name": "sure", "label": "Sure", "type": "confirm"}]
UNDER_WAY = {
    "waiting parents": "turns WHERE state = 'parked' AND NOT ordered",
    "running children": "turns JOIN errands USING (conversation_id) "
    "WHERE turns.state = 'running' AND parent_turn IS NOT NULL",
    "children's cards": "cards",
    "goals": "turns WHERE state != 'done' AND progress LIKE '%Goal: %'",
    "graphs": "turns WHERE state != 'done' AND progress LIKE '%Graph: %'",
}


class Agents:
    """Each answer has a serial number, so a step that was redone would show."""

    def __init__(self):
        self.serials = itertools.count()
        self.settled = {}  # by step: the answer that is stored, or that another agent has seen
        self.edits = {}
        self.summarising = 0
        self.previous = {}  # by task: the one that its chat must still know of

    def answers_in(self, text):
        found = dict(ANSWER.findall(text))
        for step, serial in found.items():
            assert self.settled.setdefault(step, serial) == serial, f"{step} was answered twice"
        return found

    def answer(self, step):
        return f"<{step} #{next(self.serials)}>"

    def has_all(self, request, task, letters):
        return {f"{task}_{letter}" for letter in letters} <= self.answers_in(request.text).keys()

    def chat(self, request):
        task = last_line(request)
        if earlier := self.previous.get(task):
            assert f"Done with {earlier}." in request.text
        if task == "filler" or self.has_all(request, task, "ab"):
            return say(f"Done with {task}.")
        if f"{task}_a" in request.text:  # they were spawned, and one was given up
            return say(f"✗ {task}")
        return spawn(f"{task}_a", f"{task}_b")

    async def summariser(self, request):
        self.summarising += 1
        try:
            await asyncio.sleep(0.05)  # so that kills land here too
        finally:
            self.summarising -= 1
        kept = re.findall(r"<\w+ #\d+>|Done with \w+\.|spawn_\d+_\d+_a", request.text)
        return say(" ".join(["Notes:", *list(dict.fromkeys(kept))[-20:]]))

    def planner(self, request):
        task = TASK.search(request.user_text)[0]
        assert f"{task}_a" not in self.settled, f"{task} was planned again"
        a, b, c = (f"{task}_{letter}" for letter in "abc")
        return todo(a, b) if task.startswith("goal") else steps(**{a: "", b: "", c: f"{a} {b}"})

    def worker(self, request):
        step = last_line(request)
        task, _, letter = step.rpartition("_")
        assert step not in self.settled, f"{step} was redone"
        assert self.has_all(request, task, STEPS[task.partition("_")[0]][letter].split())
        results = [text for role, text in request.turns if role == "result"]
        calls = [
            call("write_file", path=step, content="END"),
            call("edit_file", path=step, old="END", new="+END"),  # twice would leave two marks
            *[call("ask_user", title=f"Form {step}", fields=SURE)] * (letter == "b"),
        ]
        if len(results) < len(calls):
            return calls[len(results)]
        assert results[2:] in ([], ['{"sure": true}'])
        self.edits[step] = results[1]
        return say(self.answer(step))

    def checker(self, request):
        task = TASK.search(request.user_text)[0]
        if self.has_all(request, task, "abc"):
            return verdict(f"Done with {task}.")
        if "(failed)" in request.user_text.rpartition("# What the steps reported")[2]:
            return verdict("A step was given up.", done=False)
        return verdict("Not yet.", f"{task}_c")

    def reporter(self, request):
        task = TASK.search(request.user_text)[0]
        return say(f"Done with {task}." if self.has_all(request, task, "abc") else "Partly.")


class Player:
    def __init__(self, person, agents):
        self.person, self.agents = person, agents
        self.tasks, self.given_up = [], set()

    async def play(self, more):
        # A request is never summarised in its own turn, so even a short run needs a past.
        await self._see_through("filler", self.person.says(f"{'x' * 9000}\nfiller").id)
        while more() or len(self.tasks) < 2:
            kind = KINDS[(self.person.id + len(self.tasks)) % len(KINDS)]
            task = f"{kind}_{self.person.id}_{len(self.tasks)}"
            if self.tasks and self.tasks[-1] not in self.given_up:
                self.agents.previous[task] = self.tasks[-1]
            self.tasks.append(task)
            text = f"{'x' * 9000}\n{task}" if kind == "spawn" else f"/{kind} {task}"
            await self._see_through(task, self.person.says(text).id)

    async def _see_through(self, task, asked):
        while True:
            message = await self.person.sees(lambda message: message.id > asked, PATIENCE)
            if message.text.startswith(GAVE_UP) or ("✗" in message.text and task in message.text):
                self.given_up.add(task)
            if task in self.given_up or message.text == f"Done with {task}.":
                return
            for button in message.buttons:
                if button["text"] == "Yes":
                    self.person.sends_callback(message, button["callback_data"])


@pytest.mark.timeout(3600)
async def test_no_finished_step_is_lost_or_redone(gateway, model, telegram, pytestconfig):
    kills, dice = pytestconfig.option.kills, random.Random(pytestconfig.option.seed)
    telegram.expect_refusal("query is too old", "message is not modified")
    agents = Agents()
    parts = ("chat", "summariser", "planner", "worker", "checker", "reporter")
    cast(model, child=agents.worker, **{name: getattr(agents, name) for name in parts})
    players = [Player(telegram.person(100 + n, f"P{n}"), agents) for n in range(PEOPLE)]
    gateway.allow(*(player.person for player in players))
    gateway.configure(conversations={"compact_at": 2500})
    met, in_doubt = Counter(), Counter()

    async with asyncio.TaskGroup() as group:
        for player in players:
            group.create_task(player.play(lambda: met["kills"] < kills))
        async for _ in killing(gateway, model, dice, kills, range(1, 5 * PEOPLE)):
            met.update({"kills": 1, "summaries under way": agents.summarising})
            met.update({k: len(gateway.query(f"SELECT 1 FROM {v}")) for k, v in UNDER_WAY.items()})
            for (answer,) in gateway.query("SELECT answer FROM errands WHERE failure IS NULL"):
                agents.answers_in(answer)
            in_doubt.update(first_in_each_outbox(gateway))
            in_doubt.update(cards_in_mid_send(gateway))
    await until(lambda: not gateway.query(LIVE), PATIENCE)
    await gateway.delivered()

    for player in players:
        for task in set(player.tasks) - player.given_up:
            check(gateway, agents, player.person, task, in_doubt)
        met.update({"tasks": len(player.tasks), "tasks given up": len(player.given_up)})
    met["summaries"] = len(
        gateway.query("""SELECT 1 FROM entries WHERE body LIKE '{"type":"sum%'""")
    )
    met["unknown outcomes"] = sum("Interrupted" in result for result in agents.edits.values())
    print(dict(met))
    assert not gateway.query("SELECT 1 FROM cards")
    assert not gateway.query("SELECT 1 FROM errands WHERE state = 'working'")
    # What was under way at four kills in a row, and got no further between them, is given up.
    assert not gateway.query(
        "SELECT failure FROM turns WHERE failure NOT IN ('crashed', 'stopped')"
    )
    assert met["tasks given up"] <= 2 + met["tasks"] / 20
    assert met["summaries"]
    if kills >= 100:  # or the run proved less than it claims
        assert all(met[kind] for kind in (*UNDER_WAY, "summaries under way", "unknown outcomes"))


def check(gateway, agents, person, task, in_doubt):
    kind, done = task.partition("_")[0], f"Done with {task}."
    assert 1 <= len(person.replies(done)) <= 1 + in_doubt[done]
    for letter in STEPS[kind]:
        [file] = gateway.home.glob(f"peers/*/workspace/{task}_{letter}")
        unknown = "Interrupted" in agents.edits[file.name]
        assert file.read_text() in ["+END", *["END"] * unknown]
    if kind != "spawn":
        cards = person.replies(f"{kind.title()}: {task}\n")
        assert 1 <= len(cards) <= 1 + in_doubt[person.id, "card"]
        assert cards[-1].text.endswith("✓ Done")


def cards_in_mid_send(gateway):
    """A progress card can come twice only if the id of its message was never stored."""
    rows = gateway.query(
        "SELECT address, body FROM outbox JOIN chats ON chats.id = chat_id WHERE NOT EXISTS "
        "(SELECT 1 FROM slots WHERE slots.chat_id = outbox.chat_id AND name = slot)"
    )
    return [(int(address), "card") for address, body in rows if json.loads(body).get("progress")]
