"""What is particular to WeChat: signing in, the reply window and its quota, and quotes by id."""

import re
import time

import pytest

from channels.errors import ChannelError
from channels.wechat import WeChatSettings
from channels.wechat.api import Api
from channels.wechat.files import decrypt, encrypt
from tests.standins.media import picture
from tests.standins.models import call, hold, say
from tests.standins.serving import until
from tests.standins.wechat.scanning import DIGITS

PAGES = [f"Page {number}. " + "word " * 300 for number in range(12)]


@pytest.fixture
async def platform(serve):
    return await serve("wechat")


async def held(gateway):
    await until(lambda: gateway.query("SELECT 1 FROM outbox WHERE state = 'held'"))


async def test_a_running_gateway_comes_up_when_somebody_signs_in(gateway, platform, sam):
    gateway.channel["owners"] = []
    gateway.spawn()
    await until(lambda: re.search("ERROR wechat .*peergate login wechat", gateway.output))
    platform.scanning.scanner = 99
    platform.scanning.script = ["expired", "need_verifycode", "scaned"]
    login = await gateway.cli("login", "wechat", stdin=f"0000\n{DIGITS}\n")
    assert login.status == 0, login.stderr
    steps = ("█", "/q/1", "has expired", "/q/2", "not the digits", "Confirm on", "as an owner")
    assert re.search(".*".join(steps), login.stdout, re.DOTALL)
    sam.says("hello")
    await sam.sees("You said: hello")
    assert gateway.output.count("ERROR") == 1
    assert await gateway.stop() == 0
    assert platform.calls[0] == "msg/notifystart"
    assert platform.stopped == (not gateway.postgres)  # another node may go on


@pytest.mark.sqlite_only
async def test_a_sign_in_that_cannot_be_stored_says_so(gateway):
    await gateway.cli("pair")  # which makes the database
    gateway.alter("DROP TABLE notes")
    login = await gateway.cli("login", "wechat")
    assert login.stderr == "peergate: The database failed: no such table: notes\n"


async def test_a_stale_token_is_left_alone_and_a_new_one_sends_what_is_owed(
    gateway, model, platform, ann
):
    model.will(gate := hold(say("Late, but here")))
    await gateway.start()
    ann.says("hello")
    await gate.reached
    platform.revoke_credentials()
    await until(lambda: "ERROR wechat" in gateway.output)
    gate.release()
    await until(lambda: "will be retried" in gateway.output)
    # A node that does not poll learns of it by trying.
    assert gateway.postgres or "sendmessage" not in platform.calls
    await platform.prepare(gateway, "wechat")
    await ann.sees("Late, but here")
    ann.says("again")
    await ann.sees("You said: again")


async def test_a_new_bot_does_not_get_the_old_ones_cursor(gateway, platform, ann):
    await gateway.start()
    ann.says("to the old")
    await ann.sees("You said: to the old")
    platform.revoke_credentials()
    await until(lambda: "ERROR wechat" in gateway.output)
    platform.bot_id = "another@im.bot"
    await platform.prepare(gateway, "wechat")
    ann.says("to the new")
    await ann.sees("You said: to the new")


async def test_signing_in_twice_keeps_the_token(gateway, platform, ann):
    await gateway.start()
    token = platform.token
    here = platform.url.removeprefix("http://")
    platform.scanning.script = [{"status": "scaned_but_redirect", "redirect_host": here}]
    await platform.prepare(gateway, "wechat")
    assert platform.token == token
    ann.says("hello")
    await ann.sees("You said: hello")


async def test_a_sign_in_that_goes_wrong_says_why_and_keeps_nothing(gateway, serve, platform):
    other = await serve("wechat")
    confirmed = {"status": "confirmed", "bot_token": "t", "ilink_bot_id": "b", "ilink_user_id": "u"}
    redirect = {"status": "scaned_but_redirect", "redirect_host": other.url.removeprefix("http://")}
    for script, reason in [
        (["expired", "verify_code_blocked", "expired"], "none of 3 QR codes"),
        (["binded_redirect"], "linked elsewhere"),
        (["confirmed"], "left out the credentials"),
        ([confirmed | {"baseurl": other.url}], "not an address of WeChat's"),
        ([redirect], "not an address of WeChat's"),
    ]:
        platform.scanning.script = script
        with pytest.raises(ChannelError, match=reason):
            await platform.prepare(gateway, "wechat")
    assert not gateway.query("SELECT * FROM notes WHERE channel != ''")
    assert not other.client_ports


def test_only_wechats_own_addresses_are_trusted():
    trusts = Api(WeChatSettings()).trusts
    assert trusts("https://ilinkai2.weixin.qq.com")
    assert not trusts("http://ilinkai.weixin.qq.com")
    assert not trusts("https://ilinkai.weixin.qq.com.example.org")
    assert not trusts("https://ilinkai.weixin.qq.com@example.org")
    assert not trusts("")


async def test_what_the_quota_leaves_over_follows_the_next_message(gateway, model, ann, bob):
    model.will(say("\n\n".join(PAGES)))
    await gateway.start()
    ann.says("a book")
    await ann.sees("There is more")
    await held(gateway)
    bob.says("meanwhile")
    await bob.sees("You said: meanwhile")
    gateway.kill()
    await gateway.start()
    assert len(ann.replies()) == 9

    ann.says("and then?")
    await ann.sees("You said: and then?")
    openings = [message.text.partition(".")[0] for message in ann.replies()]
    pages = [f"Page {number}" for number in range(12)]
    assert openings[:8] + openings[9:] == [*pages, "You said: and then?"]


async def test_a_day_old_message_is_answered_once_the_person_writes_again(gateway, platform, ann):
    ann.says("yesterday", create_time_ms=int((time.time() - 25 * 3600) * 1000))
    await gateway.start()
    await held(gateway)
    assert "sendmessage" not in platform.calls
    ann.says("today")
    await ann.sees("You said: today")
    assert [m.text for m in ann.replies()] == ["You said: yesterday", "You said: today"]


async def test_a_reply_that_finds_the_window_shut_is_held(gateway, model, platform, ann):
    model.will(gate := hold(say("Your reminder")))
    await gateway.start()
    ann.says("remind me")
    await gate.reached
    platform.close_windows()
    platform.expect_refusal("the window has closed")
    gate.release()
    await held(gateway)
    assert not ann.replies()
    ann.says("anything?")
    await ann.sees("You said: anything?")
    assert [m.text for m in ann.replies()] == ["Your reminder", "You said: anything?"]


async def test_a_repeated_send_keeps_its_id_and_fits_the_quota(gateway, model, platform, ann):
    model.will(say("\n\n".join(PAGES)))
    await gateway.start()
    platform.lose_answer()
    ann.says("a book")
    await ann.sees("There is more")
    first, again, *rest = platform.client_ids
    assert first == again
    assert len({first, *rest}) == 9


async def test_a_poll_that_is_never_answered_is_given_up(gateway, platform, ann):
    platform.hold = 0.2
    await gateway.start()
    ann.says("before")
    await ann.sees("You said: before")
    platform.silent, polls = True, platform.connections
    await until(lambda: platform.connections > polls)
    platform.silent = False
    ann.says("during")
    await ann.sees("You said: during")
    assert "wechat is down" in gateway.output


async def test_odd_messages_affect_nobody_else(gateway, model, platform, ann, bob):
    for junk in (None, "text", {"from_user_id": 7}):
        platform.deliver(junk)
    ann.says("in a group", group_id="g1")
    ann.says("an echo", message_type=2)
    ann.sends({"type": 42})
    ann.sends({"type": 1, "text_item": "not an object"})
    platform.redeliver(bob.says("half \ud83d an emoji\0", message_id=None))
    await gateway.start()
    await bob.sees("You said: half \ufffd an emoji")
    await until(lambda: len(ann.replies("I cannot read")) == 2)
    [request] = model.requests
    assert request.text.count("an emoji") == 1


async def test_quotes_by_id_by_content_and_from_another_chat(gateway, model, ann, bob):
    await gateway.start()
    secret = ann.says("my diagnosis")
    await ann.sees("You said")
    ann.says("about this", reply_to=secret)
    await ann.sees("You said: about this")
    assert "> my diagnosis" in model.requests[-1].user_text

    bob.says("and this?", reply_to=secret)
    await bob.sees("You said: and this?")
    assert "diagnosis" not in model.requests[-1].text
    older = {"message_item": {"type": 1, "text_item": {"text": "from an old phone"}}}
    bob.sends({"type": 1, "text_item": {"text": "or this?"}, "ref_msg": older})
    await bob.sees("You said: or this?")
    assert "> from an old phone" in model.requests[-1].user_text


async def test_a_quote_with_both_an_id_and_its_content_is_whole(gateway, model, ann):
    await gateway.start()
    ann.says("hello")
    recorded = await ann.sees("You said: hello")
    await until(lambda: gateway.query(f"SELECT 1 FROM notes WHERE key LIKE '% {recorded.id}'"))
    for quoted_id, text in [(recorded.id, "You said: hello"), (404, "from last month")]:
        quoted = {"type": 1, "msg_id": quoted_id, "text_item": {"text": text}}
        words = {"type": 1, "text_item": {"text": f"about {quoted_id}"}}
        ann.sends(words | {"ref_msg": {"message_item": quoted}})
        await ann.sees(f"about {quoted_id}")
        assert f"> {text}" in model.requests[-1].user_text
    assert '"you"' in model.requests[1].user_text
    assert "could not be fetched" not in model.requests[2].text


async def test_wechats_own_transcript_is_the_message(gateway, platform, ann):
    await gateway.start(defaults={"language": "auto"})
    ann.sends_voice(b"\x02#!SILK_V3", transcript="明天下雨吗")
    await ann.sees("You said: 明天下雨吗")
    assert not platform.cdn.downloads
    ann.says("/new")
    await ann.sees("新")


async def test_files_travel_without_full_addresses(gateway, model, platform, ann):
    platform.cdn.full_urls = False
    model.will(call("send_file", path="uploads/video.mp4"), say("Here"))
    await gateway.start()
    ann.sends_video(b"sixteen bytes..." * 3)
    await ann.sees("Here")
    [file] = [message.file for message in ann.replies() if message.file]
    assert (file.kind, file.data) == ("video", b"sixteen bytes..." * 3)


async def test_an_account_that_may_not_upload_still_gets_its_answer(gateway, model, platform, ann):
    platform.takes_uploads = False
    platform.expect_refusal("no uploads")
    model.will(call("send_file", path="uploads/a.txt"), say("Here"))
    await gateway.start()
    ann.sends_file("a.txt", b"data")
    await ann.sees("Here")
    await ann.sees("refused the file a.txt")


async def test_a_file_from_elsewhere_or_with_a_bad_key_is_refused(gateway, serve, platform, ann):
    other = await serve("wechat")
    await gateway.start()
    elsewhere = {"full_url": other.cdn.hold(picture("red"), None)["full_url"]}
    garbled = platform.cdn.hold(b"data", bytes(16)) | {"aes_key": "c2hvcnQ="}
    for name, media in {"a.txt": elsewhere, "b.txt": garbled}.items():
        ann.sends({"type": 4, "file_item": {"media": media, "file_name": name}})
        await ann.sees(f"I could not save {name}")
    assert not other.client_ports


def test_the_cipher_is_the_one_that_tencents_client_uses():
    key, sealed = bytes(range(16)), bytes.fromhex("5d8749e2af7531b2bf6661e9e5daf012")
    assert (encrypt(b"hello", key), decrypt(sealed, key)) == (sealed, b"hello")


async def test_more_only_releases_what_is_held_and_stop_drops_it(gateway, model, ann):
    model.will(say("\n\n".join(f"Part {number}. " + "x" * 1500 for number in range(40))))
    await gateway.start()
    ann.says("go")
    await ann.sees("There is more")
    await until(lambda: gateway.query("SELECT 1 FROM outbox WHERE state = 'held'"))
    ann.says("继续")
    await ann.sees("There is more")
    ann.says("/stop")
    await ann.sees("Stopped.")
    assert (len(ann.replies("Part")), len(model.requests)) == (16, 1)
