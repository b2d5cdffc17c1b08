"""What is particular to QQ: four scenes, and a session that resumes."""

import base64
import contextlib
import os
import re
import sqlite3
import ssl
import subprocess
import sys

import psycopg
import pytest

from tests.contract.test_qq_sending import pages, pages_in
from tests.e2e.test_cards import WRITE
from tests.standins.media import picture
from tests.standins.models import call, hold, say
from tests.standins.qq.certificates import certificate
from tests.standins.qq.socket import BASIC
from tests.standins.serving import until


@pytest.fixture
async def platform(serve):
    return await serve("qq")


@pytest.fixture
def gina(platform, gateway):
    gateway.channel["guilds"] = True
    gateway.allow(member := platform.guild_member(70, "Gina"))
    return member


@pytest.fixture
def lobby(platform, gateway):
    gateway.allow(channel := platform.guild_channel("Lobby"))
    return channel


async def test_a_guild_channel_is_a_group_with_typed_cards(gateway, model, gina, lobby):
    model.will(WRITE, say("`a < b && c` @everyone <@!70>"))
    await gateway.start(defaults={"approval": "manual"})
    plan = gina.says("the plan is <Alps>", chat=lobby)
    asked = gina.mentions("is 1 < 2 &amp; so on?", lobby, reply_to=plan)
    card = await lobby.sees("Approve write_file?")
    assert (card.labels, card.reply_to) == ([], asked)
    assert "> the plan is <Alps>" in model.requests[0].user_text
    assert model.requests[0].user_text.endswith("\nis 1 < 2 &amp; so on?")
    gina.mentions("/approve", lobby)
    assert not (await lobby.sees("a < b && c @everyone <@!70>")).pings


async def test_a_guild_channel_takes_five_a_second_and_only_listed_links(
    gateway, model, platform, gina, lobby
):
    platform.expect_refusal("20028", "304003")
    lobby.takes_links = False
    model.will(say(pages(7) + " https://example.org"))
    await gateway.start()
    asked = gina.mentions("go", lobby)
    await lobby.sees("https：//example．org")
    assert pages_in(lobby) == [1, 2, 3, 4, 5, 6, 7]
    assert {message.answers for message in lobby.replies()} == {asked.id}


async def test_a_guild_direct_message_takes_pictures_only(gateway, model, gina):
    await gateway.start()
    gina.sends_photos(photo := picture("red"))
    await gina.sees("You said")
    [saved] = gateway.files()
    saved.with_name("a.bin").write_bytes(b"data")
    for name in (saved.name, "a.bin"):
        model.will(call("send_file", path=f"uploads/{name}"))
    model.will(gate := hold(say("Done")))
    gina.says("send them")
    await gina.sees("refused the file a.bin")
    await gate.reached
    model.will(say("Done"))
    await gateway.restart()  # the way back to Gina is stored
    await gina.sees("Done")
    assert [message.file.data for message in gina.replies() if message.file] == [photo]


async def test_a_stranger_in_a_guild_is_told_their_id_and_when_they_are_let_in(
    gateway, platform, olga
):
    gateway.channel["guilds"] = True
    await gateway.start()
    (sam := platform.guild_member(71, "Sam")).says("hello")
    await sam.sees(sam.id)
    await olga.presses("Approve", await olga.sees("Sam"))
    await until(lambda: len(sam.replies()) == 2)


async def test_unknown_groups_and_channels_are_told_their_ids(gateway, platform, olga, gina):
    await gateway.start()
    olga.adds_bot(club := platform.group("Club"))
    assert (await club.sees(club.id)).answers.startswith("GROUP_ADD_ROBOT:")
    gina.mentions("hello", games := platform.guild_channel("Games"))
    await games.sees(games.id)
    await olga.presses("Approve", await olga.sees("Games"))
    await games.sees("is admitted")


async def test_a_group_that_shares_every_message_is_still_answered_only_when_asked(
    gateway, model, family, ann, bob
):
    family.hears_all = True
    model.will(say("Soup"))
    await gateway.start()
    aside = ann.says("just chatting", chat=family)
    bob.says("indeed", chat=family, reply_to=aside)
    ann.mentions_everyone("dinner is ready", family)
    ann.says("/another_bots_command", chat=family)
    ann.mentions("what is it?", family)
    answer = await family.sees("Soup")
    await until(lambda: gateway.query("SELECT 1 FROM notes WHERE key LIKE 'said %'"))
    bob.says("again?", chat=family, reply_to=answer)
    await family.sees("You said: again?")
    assert len(family.replies()) == 2
    assert model.requests[0].user_text.endswith("\nwhat is it?")
    assert re.findall(r'from "(.+?)"', model.requests[1].text) == ["Ann", "Bob"]
    assert not re.search("chatting|indeed|is ready", model.requests[1].text)


async def test_transcripts_emoji_shared_links_and_own_quotes_reach_the_model(gateway, model, ann):
    await gateway.start()
    ann.sends_voice(b"RIFF", transcript="明天几点开会")
    await ann.sees("You said: 明天几点开会")
    assert not gateway.files()
    face = base64.b64encode('{"text":"微笑"}'.encode()).decode()
    own = ann.says(f'hi<faceType=1,faceId="14",ext="{face}">\0\ud83d')
    await ann.sees("You said: hi[微笑]\ufffd")
    ark = {"fields": {"jump_url": "https://example.org/a"}}
    ann.says("[卡片消息]", reply_to=own, ark_data=ark)
    await until(lambda: len(model.requests) == 3)
    assert model.requests[2].user_text.endswith("[卡片消息]\nhttps://example.org/a")
    assert "> hi[微笑]" in model.requests[2].user_text
    assert '"you"' not in model.requests[2].user_text


async def test_a_large_file_goes_in_parts(gateway, model, family, ann):
    await gateway.start()
    data = os.urandom(11 << 20)
    model.will(call("write_file", path="a.mov", content="x"), gate := hold(call("list_files")))
    model.will(call("send_file", path="a.mov"))
    ann.mentions("send it", family)
    await gate.reached
    gateway.files()[0].write_bytes(data)
    gate.release()
    file = (await family.sees(lambda message: message.file)).file
    assert (file.name, file.kind, file.data == data) == ("a.mov", "document", True)


async def test_bad_frames_affect_nobody_else(gateway, platform, ann, bob):
    await gateway.start()
    for frame in ("not JSON", "[]", '{"op": 0, "t": "INTERACTION_CREATE"}', '{"op": 99}'):
        platform.socket.write(frame)
    platform.socket.dispatch("C2C_MESSAGE_CREATE", None)
    platform.socket.dispatch("SOMETHING_NEW", {"id": 1})
    ann.says("odd", attachments="not a list")
    bob.says("hello")
    await ann.sees("I cannot read that kind of message")
    await bob.sees("You said: hello")
    assert platform.connections == 1


async def test_a_burst_keeps_its_order(gateway, model, ann):
    await gateway.start()
    for number in range(40):
        ann.says(f"m{number}")
    await until(lambda: model.requests and "m39" in model.requests[-1].text)
    assert re.findall(r"(?m)^m(\d+)", model.requests[-1].text) == list(map(str, range(40)))


async def test_heartbeats_confirm_only_what_is_stored(gateway, platform, ann):
    platform.socket.heartbeat_ms = 200
    await gateway.start()
    await ann.says("before").answered_in.sees("You said: before")
    await gateway.delivered()
    await until(lambda: not platform.socket.session.unconfirmed)
    if gateway.postgres:
        connection = psycopg.connect(gateway.postgres.url(gateway.database))
    else:
        connection = sqlite3.connect(gateway.home / "peergate.db")
    with contextlib.closing(connection) as other_program:
        other_program.execute("LOCK seen" if gateway.postgres else "BEGIN IMMEDIATE")
        ann.says("keep this")
        beats = platform.socket.heartbeats
        await until(lambda: platform.socket.heartbeats > beats + 2)
        gateway.kill()
    await gateway.start()
    await ann.sees("You said: keep this")


async def test_a_silent_socket_and_a_request_to_reconnect_both_resume(gateway, platform, ann):
    platform.socket.heartbeat_ms = 300
    await gateway.start()
    platform.socket.fall_silent()
    await ann.says("one").answered_in.sees("You said: one")
    assert "gone silent" in gateway.output
    resumed = platform.socket.resumed
    platform.socket.write('{"op": 7}')
    await until(lambda: platform.socket.resumed > resumed)
    await ann.says("two").answered_in.sees("You said: two")
    assert platform.socket.identified == 1


async def test_after_a_long_outage_it_starts_afresh_and_says_so(gateway, platform, ann):
    platform.expect_refusal("op 6: 4006")
    await gateway.start()
    await until(lambda: "qq is connected" in gateway.output)
    gateway.kill()
    await until(lambda: not platform.socket.online)
    platform.skip(minutes=10)
    await gateway.start()
    await ann.says("hello").answered_in.sees("You said: hello")
    assert "what was said since it broke off is lost" in gateway.output
    assert platform.socket.identified == 2


async def test_an_expired_token_is_replaced(gateway, platform, ann):
    platform.expect_refusal("11244")
    await gateway.start()
    await ann.says("before").answered_in.sees("You said: before")
    platform.skip(minutes=121)
    await ann.says("hello").answered_in.sees("You said: hello")
    assert len(platform.refusals) == 1


async def test_what_only_the_operator_can_mend_is_named(gateway, serve, platform):
    limited, misled, elsewhere = [await serve("qq") for _ in range(3)]
    limited.expect_refusal("4014")
    limited.socket.allowed = BASIC
    misled.socket_url = elsewhere.url.replace("http", "ws") + "/websocket"
    gateway.add(limited, "limited")["guilds"] = True
    gateway.add(misled, "misled")
    await gateway.start(ready=[platform])
    await until(lambda: gateway.output.count("has stopped") == 2)
    assert re.search("limited has stopped.*`guilds = false`", gateway.output)
    assert re.search("misled has stopped.*`api_base`", gateway.output)
    assert not elsewhere.client_ports


async def test_a_qq_number_is_not_taken_for_an_id(gateway):
    gateway.channel["owners"] = ["10001"]
    finished = await gateway.cli("run")
    assert finished.status
    assert "never a QQ number" in finished.stderr


async def test_tls_is_verified_for_the_api_and_the_socket(gateway, platform, ann, tmp_path):
    unknown, good = certificate(tmp_path / "unknown.pem"), certificate(tmp_path / "good.pem")
    for_another = certificate(tmp_path / "another.pem", "127.0.0.2")
    (trusted := tmp_path / "trusted.pem").write_text(good.read_text() + for_another.read_text())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(unknown)
    await platform.serve_tls(context)
    gateway.cold = True  # trust is read when the libraries load
    gateway.env["SSL_CERT_FILE"] = str(trusted)
    gateway.channel["api_base"] = platform.url
    gateway.spawn()
    await until(lambda: "CERTIFICATE_VERIFY_FAILED" in gateway.output, 90)
    assert not platform.client_ports

    context.load_cert_chain(good)
    await until(lambda: platform.connections)
    await ann.says("hello").answered_in.sees("You said: hello")
    context.load_cert_chain(for_another)
    platform.close_connections()  # the next call is for the socket, whose address is known
    await until(lambda: "IP address mismatch" in gateway.output)
    assert platform.connections == 1
    assert not [*tmp_path.rglob("botpy*")]


@pytest.mark.parametrize(("module", "handlers"), [("channels.qq.channel", 0), ("botpy", 1)])
def test_the_sdk_leaves_no_log_handler_or_file(module, handlers, tmp_path):
    """The second case shows that, imported plainly, it would."""
    probe = f"""
import logging, sys, channels.registry
assert "botpy" not in sys.modules
import {module}
print(len(logging.root.handlers + logging.getLogger("botpy").handlers), "botpy" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", probe], cwd=tmp_path, text=True)
    assert printed.split() == [str(handlers), "True"]
    assert not [*tmp_path.iterdir()]
