"""Nothing is lost on any platform, whatever breaks."""

import asyncio

from tests.standins.models import hold, say
from tests.standins.proxy import Proxy
from tests.standins.serving import until


async def test_a_kill_in_mid_turn_and_what_is_said_while_down(gateway, model, platform, ann, bob):
    model.will(gate := hold(say(["Once upon a ", "time"]), 1), say("Once upon a time"))
    await gateway.start()
    ann.says("a story")
    await (ann.sees_draft("Once upon") if platform.has_previews else gate.reached)
    bob.says(f"{platform.prefix}whoami")
    await bob.sees("Rights")
    await gateway.restart()
    await ann.sees("Once upon a time")
    await gateway.delivered()
    assert [(m.text, m.streaming) for m in ann.replies()] == [("Once upon a time", False)]

    gateway.kill()
    await asyncio.sleep(0.1)  # for the stand-in to notice
    ann.says("first while down")
    ann.says("second while down")
    await gateway.start()
    await ann.sees("You said: second while down")
    seen = model.requests[-1].text
    assert seen.count("a story") == seen.count("\nsecond while down") == 1
    assert seen.index("first while down") < seen.index("second while down")


async def test_a_dropped_link_mends_and_loses_nothing(gateway, platform, ann):
    await gateway.start()
    ann.says("before")
    await ann.sees("You said: before")
    await gateway.delivered()
    platform.drop_link()
    ann.says("during")
    await ann.sees("You said: during")
    assert len(ann.replies()) == 2


async def test_a_message_is_stored_before_it_is_acknowledged(gateway, platform, ann):
    await gateway.start()
    ann.says("before")
    await ann.sees("You said: before")
    await gateway.delivered()
    gateway.refuse_writes(True)
    ann.says("keep this")
    await asyncio.sleep(0.5)  # time to get it wrong
    gateway.refuse_writes(False)
    await ann.sees("You said: keep this")


async def test_a_rate_limit_and_a_lost_answer(gateway, platform, ann):
    await gateway.start()
    platform.rate_limit(times=2)
    ann.says("one")
    await ann.sees("You said: one")
    await gateway.delivered()
    platform.lose_answer()
    ann.says("two")
    await ann.sees("You said: two")
    await gateway.delivered()
    assert len(ann.replies("one")) == 1
    assert len(ann.replies("two")) == (1 if platform.dedups else 2)


async def test_two_bots_and_bad_credentials_for_a_third(gateway, serve, platform, model, ann):
    second, third = await serve(platform.name), await serve(platform.name)
    gateway.add(second, "second")
    gateway.add(third, "third")
    await gateway.start()
    third.revoke_credentials()
    await gateway.restart(ready=[platform, second])
    await until(lambda: "ERROR third" in gateway.output)
    ann.says("to the first")
    await ann.sees("You said: to the first")
    (twin := second.person(7, "Ann")).says("to the second")
    await twin.sees("You said: to the second")
    assert "first" not in model.requests[1].user_text + str(model.requests[1].turns)
    assert '"channel third": false' in (await gateway.get("/ready")).body


async def test_a_proxy_carries_everything_and_its_outage_loses_nothing(
    gateway, model, platform, ann
):
    async with Proxy() as proxy:
        model.will(gate := hold(say("Got it")))
        gateway.channel["proxy"] = proxy.url
        await gateway.start()
        ann.sends_file("a.txt", b"through")
        await gate.reached
        proxy.down = True
        proxy.cut()
        gate.release()
        await until(lambda: "will be retried" in gateway.output)
        proxy.down = False
        await ann.sees("Got it")
        assert [path.read_bytes() for path in gateway.files()] == [b"through"]
        assert platform.client_ports <= proxy.ports
        gateway.kill()
