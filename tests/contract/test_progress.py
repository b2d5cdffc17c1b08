"""A goal's progress is one message on every platform, edited where that can be done."""

from tests.standins.agents import cast, last_line, todo, verdict
from tests.standins.models import hold, say


async def test_progress_takes_one_message(gateway, model, platform, ann):
    plan, last = hold(todo(*"abcdefg", "@everyone *last*")), hold(say("Did it."))
    cast(
        model,
        planner=[plan],
        worker=lambda request: last if "last" in last_line(request) else say("Did it."),
        checker=[verdict("All eight are done.")],
    )
    await gateway.start()
    ann.says(f"{platform.prefix}goal do eight things")
    card = await ann.sees(f"{platform.prefix}status shows how far")
    plan.release()
    await last.reached
    if platform.has_edits:
        assert await ann.sees("▸ @Everyone *Last*") is card
    else:
        ann.says(f"{platform.prefix}status")
        await ann.sees("Steps done: 7 of 8.")
    last.release()
    await ann.sees("All eight are done.")
    assert len(ann.replies()) == (2 if platform.has_edits else 3)
    assert card.text.endswith("✓ Done") == platform.has_edits
    assert not card.pings
