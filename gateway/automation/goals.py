"""`/goal`: work through a to-do list, have the result checked, and go on with what is missing."""

import functools
from dataclasses import replace

from msgspec import Struct

from channels.catalogue import shorten
from gateway.automation.board import Row
from gateway.automation.crew import SPAWN, Outcome, Task
from gateway.automation.missions import Run, Step, parsed
from gateway.kits.kit import ChatContext, Told

_ITEM = '{"title": "a few words, in the person\'s language", "task": "what to do, in full"}'
_FORM = f"""\
Steps run in order, each sees what earlier ones reported, and the result is checked afterwards. \
Your final answer must be JSON alone: {{"todo": [{_ITEM}]}}
A step may also name a "role" from find_roles."""
_CHECKER = f"""\
You check whether other agents have met a person's request. Do not take their reports on trust: \
look at the result wherever your tools let you, and change nothing. Your final answer must be JSON \
alone: {{"done": true or false, "answer": "...", "todo": [{_ITEM}]}}
`answer` is all that the person will read, in their language and in Markdown: the result itself, \
or how things stand. `todo` has the steps that are still needed. Leave it empty if the request is \
met, or if no further step could meet it."""
_CHANGING = (
    SPAWN,
    "create_role",
    "write_file",
    "edit_file",
    "memory_write",
    "schedule",
    "send_file",
)


class _Plan(Struct):
    todo: list[Step]


class _Verdict(Struct):
    done: bool
    answer: str = ""
    todo: list[Step] | None = None


async def run(context: ChatContext, words: str) -> Told:
    goal = await Run.of("goal", context, words)
    planned = await goal.plan(_FORM, lambda answer: goal.check(parsed(answer, _Plan).todo, 1))
    if planned.failure:
        return goal.end("no_plan", cause=shorten(planned.text, 400))
    todo, answer = parsed(planned.text, _Plan).todo, ""
    reports: dict[str, str] = {}
    rounds = context.seat.config.delegation.goal_rounds
    for number in range(1, rounds + 1):
        failed = await _work_through(goal, todo, reports)
        if failed and failed.failure == "budget":
            return goal.end("out_of_budget", answer)
        checker = functools.partial(_checker, goal, reports)
        checked = await goal.crew.outcome(f"check {number}", checker) or goal.wait("checking")
        if checked.failure:
            last = next(reversed(reports.values())) if not failed else ""
            return goal.end("unchecked", last, cause=shorten(checked.text, 400))
        verdict = parsed(checked.text, _Verdict)
        if verdict.done or not verdict.todo:
            return goal.end("done" if verdict.done else "stuck", verdict.answer)
        todo, answer = verdict.todo, verdict.answer
        reports[f"Check {number}, which found the request not yet met"] = answer
    goal.board.rows += [Row(step.name) for step in todo]
    return goal.end("out_of_rounds", answer, rounds=rounds)


async def _work_through(goal: Run, todo: list[Step], reports: dict[str, str]) -> Outcome | None:
    """Return the failure that cut the list short: the later steps may rest on that one."""
    rows, failed = goal.board.rows, None
    first = len(rows)
    rows += [Row(step.name) for step in todo]
    for index, step in enumerate(todo, first):
        heading = f"Step {index + 1}: {step.name}"
        if failed:
            rows[index] = Row(step.name, "skipped")
            reports[f"{heading} (skipped, after that failure)"] = step.task
            continue
        outcome = await goal.work(f"step {index + 1}", step, lambda: goal.results(reports))
        if outcome is None:
            rows[index] = Row(step.name, "working")
            goal.wait("working")
        if outcome.failure:
            failed, rows[index] = outcome, Row(step.name, "failed", outcome.text)
            reports[f"{heading} (failed)"] = outcome.text
        else:
            rows[index] = Row(step.name, "done")
            reports[heading] = outcome.text
    return failed


def _checker(goal: Run, reports: dict[str, str]) -> Task:
    def check(answer: str) -> None:
        verdict = parsed(answer, _Verdict)
        if verdict.done and verdict.todo:
            raise ValueError("it says done, and also has steps to do")
        if not (verdict.todo or verdict.answer.strip()):
            raise ValueError("it has no answer for the person")
        goal.check(verdict.todo or (), 0)

    task = goal.task(goal.label("checker"), _CHECKER, goal.results(reports))
    return replace(task, withheld=_CHANGING, check=check)
