"""Runs steps that depend on each other, each as soon as it can. See `Crew` for how it resumes."""

import graphlib
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field

from gateway.automation.crew import Outcome

Needs = Mapping[str, Collection[str]]  # for each step, those that must succeed first


@dataclass
class Standing:
    done: dict[str, str] = field(default_factory=dict)  # each with its answer
    failed: dict[str, Outcome] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # something that they need has failed
    unfinished: list[str] = field(default_factory=list)


def in_order(needs: Needs) -> list[str]:
    """Raises `ValueError` for a graph that could not finish."""
    for step, needed in needs.items():
        if unknown := set(needed) - needs.keys():
            raise ValueError(f"{step} needs {min(unknown)}, which is not a step")
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"these steps wait for each other: {' → '.join(error.args[1])}") from None


async def advance(
    needs: Needs, run: Callable[[str, Mapping[str, str]], Awaitable[Outcome | None]]
) -> Standing:
    """`run` gets each step that is ready and the answers so far, and gives None while it works."""
    standing = Standing()
    for step in in_order(needs):
        if any(need in standing.failed or need in standing.skipped for need in needs[step]):
            standing.skipped.append(step)
            continue
        ready = all(need in standing.done for need in needs[step])
        outcome = await run(step, standing.done) if ready else None
        if outcome is None:
            standing.unfinished.append(step)
        elif outcome.failure:
            standing.failed[step] = outcome
        else:
            standing.done[step] = outcome.text
    return standing
