"""Who the admin API and the listener let in."""

import asyncio
import re
import stat

import aiohttp
import pytest
from pydantic import ValidationError

from gateway.admin.routes import ROUTES
from gateway.config.server import Server
from tests.standins.admin import Admin

TOKEN = "the-operators-own-token"


async def signed_in(admin, **headers):
    """The headers of a browser that has opened a link."""
    code = (await admin.link()).partition("#code=")[2]
    answer = await admin.send("POST", "/session", headers, json={"code": code})
    assert answer.status == 200, answer
    cookie = answer.headers["Set-Cookie"].partition(";")[0]
    return {"Cookie": cookie, "X-CSRF-Token": answer.body["csrf"]}, answer.headers["Set-Cookie"]


async def test_every_route_refuses_a_request_without_credentials(gateway):
    await gateway.start()
    empty = await gateway.get("/admin/status", headers={"Authorization": "Bearer "})
    assert empty.status == 401  # while there is no token at all
    admin = Admin(gateway)
    browser, _ = await signed_in(admin)
    name = browser["Cookie"].partition("=")[0]
    unused = (await admin.link()).partition("#code=")[2]
    logged = await admin.items("/audit")
    for route in ROUTES:
        path = re.sub(r"\{\w+\}", "1", route.path)
        for headers in (
            {},
            {"Authorization": f"Bearer {admin.token[:-1]}"},
            {"Authorization": "Bearer wrong"} | browser,
            {"Cookie": f"{name}={unused}"},
            {"Cookie": f"{name}={admin.token}"},
        ):
            answer = await admin.send(route.method, path, headers)
            assert (answer.status, list(answer.body)) == (401, ["error"]), (route, headers)
        if route.method != "GET" and route.name != "sign_in":
            for csrf in ({}, {"X-CSRF-Token": "é"}):
                headers = {"Cookie": browser["Cookie"]} | csrf
                assert (await admin.send(route.method, path, headers)).status == 403, route
        for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "a.test"}):
            assert (await admin.send(route.method, path, browser | foreign)).status == 403, route
    for path in ("", "/", "/nothing"):
        assert (await admin.send("GET", path, {})).status == 401
    assert await admin.items("/audit") == logged

    described = await admin.get("/openapi.json")
    operations = {
        (m.upper(), path): op for path, ops in described["paths"].items() for m, op in ops.items()
    }
    assert operations.keys() == {(route.method, f"/admin{route.path}") for route in ROUTES}
    for (_, path), operation in operations.items():
        in_path = {each["name"] for each in operation["parameters"] if each["in"] == "path"}
        assert in_path == set(re.findall(r"\{(\w+)\}", path))
        assert operation["summary"]
    named = set(re.findall(r"#/components/schemas/([\w.]+)", str(described)))
    assert named == described["components"]["schemas"].keys()

    for method, path, options, status, cause in (
        ("GET", "/peers?limit=0", {}, 400, "limit"),
        ("GET", "/peers?serch=a", {}, 400, "serch"),
        ("GET", "/peers?after=x", {}, 400, "after"),
        ("GET", "/cards?after=x", {}, 400, "after"),
        ("GET", "/pairing?after=x", {}, 400, "after"),
        ("GET", f"/traces/{10**30}", {}, 400, "id"),
        ("GET", "/traces/5", {}, 404, "no turn 5"),
        ("GET", "/conversations/1/open", {}, 405, "POST"),
        ("POST", "/pairing/admit", {"data": "who=1"}, 400, "JSON object"),
        ("POST", "/pairing/admit", {"data": '{"who":' + "[" * 50_000}, 400, "JSON object"),
        ("POST", "/pairing/admit", {"json": {}}, 400, "who"),
        ("POST", "/pairing/admit", {"json": {"who": "x" * 70_000}}, 413, "64 KB"),
        ("POST", "/dead-letters/replay?ids=1", {}, 400, "JSON body"),
        ("POST", "/channels/telegram/sign-in", {}, 409, "needs no sign-in"),
    ):
        answer = await admin.send(method, path, **options)
        assert (answer.status, cause in answer.body["error"]) == (status, True), answer


async def test_a_link_becomes_one_session_until_it_is_ended(gateway):
    await gateway.start(server={"admin_token": TOKEN, "public_url": "https://Bot.test:443/"})
    admin = Admin(gateway)
    assert stat.S_IMODE((gateway.home / "admin.token").stat().st_mode) == 0o600
    # A script may call it by any name, as between containers.
    script = {"Authorization": f"Bearer {TOKEN}", "Host": "peergate:8080"}
    assert (await admin.send("GET", "/status", script)).status == 200

    origin, _, code = (await admin.link()).partition("#code=")
    assert origin == "https://bot.test/"
    assert code not in str(gateway.query("SELECT * FROM codes"))
    tries = [admin.send("POST", "/session", {}, json={"code": code}) for _ in range(5)]
    assert sorted(answer.status for answer in await asyncio.gather(*tries)) == [200, *[401] * 4]

    proxied = {"Host": "bot.test", "Origin": "https://bot.test"}
    browser, cookie = await signed_in(admin, **proxied)
    assert {"HttpOnly", "SameSite=Strict", "Secure", "Path=/admin"} <= set(cookie.split("; "))
    browser |= proxied
    other, _ = await signed_in(admin)
    tunnelled, _ = await signed_in(admin, Host="localhost:9")
    assert len({each["Cookie"].partition("=")[0] for each in (browser, other, tunnelled)}) == 3
    await gateway.restart()
    for sent in (browser, other | {"Origin": "https://bot.test"}, other | {"Origin": admin.origin}):
        assert (await admin.send("POST", "/pairing/codes", sent)).status == 200
    assert (await admin.send("POST", "/links", browser)).status == 403
    crossed = browser | {"X-CSRF-Token": other["X-CSRF-Token"]}
    assert (await admin.send("POST", "/pairing/codes", crossed)).status == 403
    assert (await admin.items("/audit"))[0]["actor"].startswith("console ")

    assert "Max-Age=0" in (await admin.send("DELETE", "/session", browser)).headers["Set-Cookie"]
    assert (await admin.send("GET", "/session", browser)).status == 401
    assert (await admin.send("GET", "/session", other)).status == 200
    await admin.delete("/sessions")
    assert (await admin.send("GET", "/session", other)).status == 401

    late, _ = await signed_in(admin)
    code = (await admin.link()).partition("#code=")[2]
    gateway.alter("UPDATE codes SET expires_at = expires_at - 13 * 3600")
    assert (await admin.send("GET", "/session", late)).status == 401
    assert (await admin.send("POST", "/session", {}, json={"code": code})).status == 401

    async def page(path, **headers):
        async with aiohttp.request("GET", admin.origin + path, headers=headers) as response:
            return response.status, response.headers.get("Content-Security-Policy", "")

    for path in ("/", "/chat/web/", "/admin/../"):
        for host in ("rebound.test", "127.0.0.1.rebound.test", "localhost.test:80"):
            status, policy = await page(path, Host=host, Authorization="Bearer any")
            assert (status, "frame-ancestors 'none'" in policy) == (403, True)
    for host in ("localhost:9000", "[::1]:8080", "BOT.test"):
        assert (await page("/chat/none/", Host=host))[0] == 404
    assert await page("/healthz", Host="peergate.svc") == (200, "")


@pytest.mark.parametrize(
    "table", [{"admin_token": "short"}, {"public_url": "bot.test"}, {"public_url": "http://a/b"}]
)
def test_weak_or_unusable_settings_are_refused(table):
    with pytest.raises(ValidationError, match="must be"):
        Server(**table)
