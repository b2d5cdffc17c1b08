"""Every platform's adapter can be replaced while the gateway runs."""

from tests.standins.models import hold, say


async def test_a_reply_under_way_arrives_once_through_the_new_link(gateway, model, platform, ann):
    model.will(gate := hold(say(["Once upon a ", "time"]), 1))
    await gateway.start()
    ann.says("a story")
    await (ann.sees_draft("Once upon") if platform.has_previews else gate.reached)
    gateway.channel["api_base"] = gateway.channel.get("api_base", "http://127.0.0.1") + "/"
    assert await gateway.reload()
    gate.release()
    await ann.sees("Once upon a time")
    ann.says("again")
    await ann.sees("You said: again")
    await gateway.delivered()
    assert [(m.text, m.streaming) for m in ann.replies("Once")] == [("Once upon a time", False)]
    assert gateway.output.count(f"{platform.name} is connected") == 2
    assert await gateway.stop() == 0
