"""The web chat's sign-in, privacy and limits, by the requests that its page makes."""

import asyncio
import secrets

import pytest

from channels.web.files import MAX_FILE
from tests.standins.admin import Admin
from tests.standins.models import say
from tests.standins.webchat import Client, link_for, link_in, session


@pytest.fixture
async def client(gateway):
    gateway.configure(channels={"web": {"allow": ["ann", "bob"]}})
    async with session() as http:

        async def client(*name):
            made = Client(gateway, http)
            if name:
                assert (await made.sign_in(await link_for(gateway, *name))).ok
            return made

        yield client


async def test_a_session_opens_one_chat_and_nothing_else(gateway, model, client):
    model.will(say("Noted"))
    await gateway.start()
    link, racers = await link_for(gateway, "Ann"), [await client() for _ in range(5)]
    answers = await asyncio.gather(*(each.sign_in(link) for each in racers))
    assert sorted(answer.status for answer in answers) == [200, 410, 410, 410, 410]
    [(ann, cookie)] = [
        (each, answer.cookies[f"peergate_chat_{answer.url.port}"])
        for each, answer in zip(racers, answers, strict=True)
        if answer.ok
    ]
    assert (cookie["path"], cookie["samesite"], cookie["httponly"]) == (
        "/chat/web/",
        "Strict",
        True,
    )
    stored = str(gateway.query("SELECT * FROM notes"))
    assert cookie.value not in stored
    assert link.partition("#")[2] not in stored
    admin, code = Admin(gateway), (await link_for(gateway, "Ann")).partition("#")[2]
    as_console = f"peergate_admin_{gateway.listen.partition(':')[2]}={cookie.value}"
    for headers in (
        ann.headers,
        {"Cookie": as_console},
        {"Authorization": f"Bearer {cookie.value}"},
    ):
        assert (await admin.send("GET", "/status", headers)).status == 401
    assert (await admin.send("POST", "/session", ann.headers, json={"code": code})).status == 401
    for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Host": "rebound.test"}):
        assert (await ann.request("POST", "api/sync", foreign, json={})).status == 403
    published = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}  # as by Docker
    # The browser sends it to that port too, where it may be another gateway's.
    assert (await ann.request("POST", "api/sync", published, json={})).status == 401
    published["Cookie"] = f"peergate_chat_9000={cookie.value}"
    assert (await ann.request("POST", "api/sync", published, json={})).ok

    nobody, bob = await client(), await client("Bob")
    for action in ("sync", "say", "press", "stop", "suggest", "upload", "sign-out"):
        assert (await nobody.post(action)).status == 401
        forged = {"X-CSRF-Token": bob.headers["X-CSRF-Token"]}
        assert (await ann.request("POST", f"api/{action}", forged, json={})).status == 403
    assert (await ann.sign_in(await link_for(gateway, "Bob"))).status == 409

    file = await (await ann.request("POST", "api/upload", data=b"<svg onload='x'/>")).json()
    attached, key = [file | {"name": "a.svg"}], secrets.token_hex(16)
    await asyncio.gather(*(ann.says("my secret", key=key, files=attached) for _ in range(3)))
    await ann.sees("Noted")
    assert len((await (await ann.post("sync")).json())["changed"]) == 2
    served = await ann.get(path := f"files/{file['id']}/a.svg")
    assert served.content_type == "application/octet-stream"
    assert served.content_disposition.type == "attachment"
    assert "sandbox" in served.headers["Content-Security-Policy"]
    assert [(await each.get(path)).status for each in (nobody, bob)] == [401, 404]
    assert (await bob.says("mine now", files=attached)).status == 404
    assert (await (await bob.post("sync")).json())["changed"] == []
    assert (await ann.says("", files=[{"id": "../../config.toml", "name": "a"}])).status == 400

    async def too_much():  # in chunks, so that no header gives it away
        for _ in range((MAX_FILE >> 20) + 1):
            yield bytes(1 << 20)

    assert (await ann.request("POST", "api/upload", data=too_much())).status == 413
    assert [each.name for each in gateway.home.glob("peers/*/channels/web/*")] == [file["id"]]

    unused, state = await link_for(gateway, "Ann"), (await (await ann.post("sync")).json())["state"]
    waiting = asyncio.create_task(ann.post("sync", state=state))
    assert "ended" in (await gateway.cli("login", "web", "--for", "ann", "--sign-out")).stdout
    assert (await ann.says("still here?")).status == 401
    assert (await waiting).status == 401
    assert (await nobody.sign_in(unused)).status == 410
    assert (await bob.post("sync")).ok


async def test_a_link_admits_nobody(gateway, model, client):
    model.will(say("Welcome"))
    await gateway.start()
    printed = (await gateway.cli("login", "web", "--for", "Sam Lee")).stdout
    assert "peergate pair admit web:sam-lee" in printed
    sam, operator, admin = await client(), await client(), Admin(gateway)
    assert (await operator.sign_in((await admin.post("/channels/web/sign-in"))["link"])).ok
    await sam.sign_in(link_in(printed))
    assert (await sam.request("POST", "api/upload", data=b"x")).status == 403
    await sam.says("let me in")
    await sam.sees("sam-lee")
    assert "let me in" not in str(gateway.query("SELECT * FROM notes"))

    card = await operator.sees("Sam Lee")
    press = {"entry": card["id"], "data": card["buttons"][0][0]["data"]}
    refused = await sam.post("press", key=secrets.token_hex(16), **press)
    assert (await refused.json())["notice"]
    assert not model.requests
    await operator.post("press", key=secrets.token_hex(16), **press)
    await sam.says("hello")
    await sam.sees("Welcome")
    await sam.says("/whoami")
    await sam.sees("member")

    # A session ends with the access that it had. Its name may be typed as the link's was.
    assert (await admin.post("/pairing/revoke", who="web:Sam Lee"))["who"] == "web:sam-lee"
    assert (await sam.post("sync")).status == 401
    await admin.post("/pairing/admit", who="web:SAM-Lee")
    assert (await sam.post("sync")).status == 401
    await sam.sign_in(await link_for(gateway, "Sam Lee"))
    await sam.sees("Welcome")
    assert (await sam.request("POST", "api/upload", data=b"x")).ok

    await gateway.delivered()
    gateway.refuse_writes(True)
    assert (await sam.says("not stored, so not acknowledged")).status == 503


async def test_a_newcomer_at_a_terminal_is_shown_a_link(gateway, model, client):
    model.will(say("Hello"))
    gateway.config["channels"] = {"web": {}}
    with gateway.on_terminal("run") as screen:
        await screen.shows("web is connected")
        me = await client()
        await me.sign_in(link_in(screen.text))
        await me.says("hi")
        await me.sees("Hello")
