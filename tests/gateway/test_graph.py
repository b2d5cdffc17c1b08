"""Whatever the graph and the order in which its steps end, each runs only when it may."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.automation.crew import Outcome
from gateway.automation.graph import advance

NAMES = st.sampled_from("abcdefg")


def ancestors(needs, step):
    found, ahead = set(), list(needs[step])
    while ahead:
        if (need := ahead.pop()) not in found:
            found.add(need)
            ahead += needs[need]
    return found


@given(st.sets(st.tuples(NAMES, NAMES), max_size=8), st.sets(NAMES), st.permutations("abcdefg"))
async def test_every_step_ends_as_its_ancestors_allow(edges, failing, speed):
    needs = {step: [need for later, need in sorted(edges) if later == step] for step in speed}
    started, ended = set(), set()

    async def run(step, done):
        assert ancestors(needs, step) <= done.keys()
        started.add(step)
        return Outcome(step, "empty" if step in failing else None) if step in ended else None

    async def finish():
        while (standing := await advance(needs, run)).unfinished:
            ready = {step for step in needs if ancestors(needs, step) <= ended - failing}
            assert started == ready
            ended.add(min(started - ended, key=speed.index))
        return standing

    if any(step in ancestors(needs, step) for step in needs):
        with pytest.raises(ValueError, match="wait for each other"):
            await finish()
        assert not started
        return
    standing = await finish()
    skipped = {step for step in needs if ancestors(needs, step) & failing}
    assert set(standing.skipped) == skipped
    assert standing.failed.keys() == failing - skipped
    assert standing.done.keys() == needs.keys() - failing - skipped
