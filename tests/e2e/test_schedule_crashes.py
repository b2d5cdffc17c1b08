"""SIGKILL while jobs are made, started, run and posted: no occurrence is lost, none runs twice.

python3 tasks.py test tests/e2e/test_schedule_crashes.py --kills 200 --seed 2 -s
"""

import asyncio
import json
import random
from collections import Counter, defaultdict

import pytest

from tests.e2e.test_crashes import PATIENCE, first_in_each_outbox
from tests.standins.jobs import asks, is_run, last_line, obedient
from tests.standins.kills import killing
from tests.standins.models import call, say
from tests.standins.serving import until

PEOPLE = 6


class Agent:
    """Each time that it is asked to begin a run, it sends a number that it never uses again."""

    def __init__(self):
        self.numbers = 0

    def __call__(self, request):
        if not is_run(request):
            return obedient(request)
        if request.results:
            return say(f"Ended {last_line(request)}")
        self.numbers += 1
        return call("send_message", text=f"Began {last_line(request)} {self.numbers}")


async def play(person, dice, more, reminders):
    asks(person, prompt="tick", every="1s")
    await person.sees("Result: Scheduled", PATIENCE)
    while more():
        reminders.append(name := f"once{len(reminders)}")
        asks(person, prompt=name, at=f"{dice.randrange(2)}s")
        await person.sees(lambda message: message.text == f"Ended {name}", PATIENCE)


@pytest.mark.timeout(3600)
async def test_every_occurrence_runs_once(gateway, model, telegram, pytestconfig):
    kills, dice = pytestconfig.option.kills, random.Random(pytestconfig.option.seed)
    model.respond = Agent()
    people = {telegram.person(100 + n, f"P{n}"): [] for n in range(PEOPLE)}
    gateway.allow(*people)
    gateway.configure(schedules={"min_interval": 1})
    met, in_doubt = Counter(), Counter()

    async with asyncio.TaskGroup() as group:
        for person, reminders in people.items():
            group.create_task(play(person, dice, lambda: met["kills"] < kills, reminders))
        async for _ in killing(gateway, model, dice, kills, range(2 * PEOPLE, 6 * PEOPLE)):
            met["kills"] += 1
            met["runs cut short"] += len(gateway.query("SELECT 1 FROM schedules WHERE running > 0"))
            in_doubt.update(first_in_each_outbox(gateway))
    ticking = gateway.query("SELECT id, code, account, spec FROM schedules")
    assert len(ticking) == PEOPLE
    for person in people:
        [code] = [code for _, code, account, _ in ticking if account == str(person.id)]
        person.says(f"/schedules pause {code}")
        await person.sees("; paused.")
    await until(lambda: not gateway.query("SELECT 1 FROM inbox"))
    await gateway.delivered()

    started = defaultdict(list)
    rows = "SELECT key, created_at FROM errands JOIN conversations ON id = conversation_id"
    for key, at in gateway.query(f"{rows} ORDER BY id"):
        job, due = key.split()
        started[int(job)].append((float(due), at))
    assert len(started) == PEOPLE + sum(map(len, people.values()))
    for person, reminders in people.items():
        [(job, spec)] = [(j, spec) for j, _, account, spec in ticking if account == str(person.id)]
        first = json.loads(spec)["when"]["at"]
        # A run stands for all that was due when it began, and the next is for the one after.
        expected = 0
        for due, at in started[job]:
            assert (round(due - first), due <= at) == (expected, True)
            expected = int(at - first) + 1
        texts = Counter(message.text for message in person.replies())
        began = Counter(text.split()[1] for text in texts if text.startswith("Began"))
        assert began == Counter(reminders) + Counter(tick=len(started[job]))
        for name, count in began.items():
            assert count <= texts[f"Ended {name}"] <= count + in_doubt[f"Ended {name}"]
        met.update({"one-offs": len(reminders), "repeating runs": len(started[job])})
    print(dict(met))
    assert met["runs cut short"] or kills < 20  # or the run proved less than it claims
