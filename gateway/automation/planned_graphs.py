"""`/graph`: a model plans steps that depend on each other, and those that are ready run at once."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import Struct

from channels.catalogue import shorten
from gateway.automation import graph
from gateway.automation.board import Row
from gateway.automation.crew import Outcome
from gateway.automation.missions import Run, Step, parsed
from gateway.kits.kit import ChatContext, Told

_FORM = """\
A step starts once those that it needs are done, and sees only what those reported. Others run at \
the same time, so they must not change the same files. Add no step to sum up: that is done for \
you. Your final answer must be JSON alone: {"steps": [{"id": "a", "title": "a few words, in the \
person's language", "task": "what to do, in full", "needs": ["ids of other steps"]}]}
A step may also name a "role" from find_roles."""
_REPORTER = """\
You write the answer to a person's request, from what the agents that worked on it reported. They \
will read nothing else, so give the result itself. Claim nothing that failed or was skipped."""


class _Node(Step, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Strict, since a step with `depends_on` for `needs` would start too early."""

    id: str | int
    needs: list[str | int] | None = None


class _Plan(Struct):
    steps: list[_Node]


def _read(answer: str) -> tuple[dict[str, _Node], dict[str, list[str]]]:
    """The steps and what each needs. Raises `ValueError` for a graph that could not finish."""
    nodes: dict[str, _Node] = {}
    for node in parsed(answer, _Plan).steps:
        if nodes.setdefault(str(node.id), node) is not node:
            raise ValueError(f"two steps have the id {node.id}")
    needs = {name: [str(need) for need in node.needs or ()] for name, node in nodes.items()}
    graph.in_order(needs)
    return nodes, needs


async def run(context: ChatContext, words: str) -> Told:
    mission = await Run.of("graph", context, words)
    planned = await mission.plan(_FORM, lambda text: mission.check([*_read(text)[0].values()], 1))
    if planned.failure:
        return mission.end("no_plan", cause=shorten(planned.text, 400))
    nodes, needs = _read(planned.text)
    keys = {name: f"step {number}" for number, name in enumerate(nodes, 1)}
    headings = {name: f"{keys[name].title()}: {node.name}" for name, node in nodes.items()}

    async def work(name: str, done: Mapping[str, str]) -> Outcome | None:
        needed = {headings[need]: done[need] for need in needs[name]}
        return await mission.work(keys[name], nodes[name], lambda: mission.results(needed))

    standing = await graph.advance(needs, work)
    mission.board.rows = [
        _row(name, node, standing, keys[name] in mission.crew.working)
        for name, node in nodes.items()
    ]
    if standing.unfinished:
        mission.wait("working")
    verdict = "partly" if standing.failed else "done"
    if not standing.done:
        return mission.end(verdict)
    reports = {headings[name]: answer for name, answer in standing.done.items()}
    reports |= {f"{headings[name]} (failed)": end.text for name, end in standing.failed.items()}
    reports |= {f"{headings[name]} (skipped)": "" for name in standing.skipped}
    task = mission.task("", _REPORTER, mission.results(reports))
    report = await mission.crew.outcome("report", lambda: replace(task, tools=()))
    if report is None:
        mission.wait("reporting")
    if not report.failure:
        return mission.end(verdict, report.text)
    # The work is paid for, so the person gets what no later step took up.
    taken_up = {need for name in standing.done for need in needs[name]}
    last = [answer for name, answer in standing.done.items() if name not in taken_up]
    return mission.end("unreported", "\n\n".join(last), cause=shorten(report.text, 400))


def _row(name: str, node: _Node, standing: graph.Standing, working: bool) -> Row:
    if name in standing.failed:
        return Row(node.name, "failed", standing.failed[name].text)
    if name in standing.unfinished:
        return Row(node.name, "working" if working else "waiting")
    return Row(node.name, "done" if name in standing.done else "skipped")
