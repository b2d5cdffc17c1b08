"""Each load at its usual size and at ten times that."""

from . import automation, operating, replies, turns
from .trial import Trial

LOADS = {
    load.__name__: load
    for load in (
        replies.markdown,
        replies.cjk,
        replies.wires,
        turns.attachments,
        turns.cards,
        turns.steps,
        turns.files,
        turns.memories,
        automation.jobs,
        automation.runs,
        operating.lists,
    )
}


async def grow(names, platforms, wire, seed):
    trial = Trial(platforms, wire, seed)
    for name in names:
        trial.load = name
        await LOADS[name](trial)
    return trial.report()
