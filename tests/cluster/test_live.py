"""Browsers, operators and limits see one bot, whichever node they reach."""

import asyncio
import itertools
import json
import os
import re
import secrets
import signal

import aiohttp
import pytest
from redis import Redis

from gateway.store.postgres import Postgres
from tests.e2e.test_budgets import STOPPED, using
from tests.standins import webchat
from tests.standins.admin import Admin
from tests.standins.models import call, hold, say
from tests.standins.serving import PATIENCE, until
from tests.standins.wechat import WeChat
from tests.standins.wechat.scanning import DIGITS
from tests.standins.workflows import RedisServer

HOST = {"Host": "localhost"}  # as a balancer passes it on


@pytest.fixture
async def redis(gateway, tmp_path):
    """Of the test's own, to stop."""
    with RedisServer(tmp_path) as server:
        await server.start()
        gateway.configure(cluster={"redis_url": server.url, "lease": 3})
        yield server


class Visitor(webchat.Client):
    """Each request goes to the next node."""

    def __init__(self, nodes, http):
        super().__init__(nodes[0], http)
        self.headers |= HOST
        self.reach(*nodes)

    def reach(self, *nodes):
        self._nodes = itertools.cycle(nodes)

    async def request(self, *arguments, **options):
        self.root = f"http://{next(self._nodes).listen}/chat/web/"
        return await super().request(*arguments, **options)

    async def sees_draft(self, text):
        news = {"state": "", "changed": []}
        while not any(e["entry"].get("growing") and text in str(e) for e in news["changed"]):
            news = await (await self.post("sync", state=news["state"])).json()


def admin_at(gateway, node):
    admin = Admin(gateway)
    admin.origin = f"http://{node.listen}"
    return admin


async def eventually(ask, fits):
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                if fits(found := await ask()):
                    return found
            except aiohttp.ClientConnectionError:
                pass  # it has joined, and is about to listen
            await asyncio.sleep(0.05)


async def health(node, part, reason):
    async def ask():
        return json.loads((await node.get("/health")).body)

    return await eventually(ask, lambda now: now["components"][part].get("reason", "") == reason)


async def ready(node, status=200):
    return await eventually(lambda: node.get("/ready"), lambda page: page.status == status)


def holders(gateway, nodes, lease):
    found = gateway.query(
        "SELECT nodes.name FROM leases JOIN nodes ON nodes.id = node_id "
        f"WHERE starts_with(leases.name, '{lease}')"
    )
    return [node for node in nodes if any(name.endswith(node.listen) for (name,) in found)]


async def test_a_browser_needs_no_particular_node(gateway, model, redis, nodes):
    async with WeChat() as wechat, webchat.session() as http:
        gateway.config["channels"] = {"web": {}}
        gateway.add(wechat)["owners"] = []
        wechat.scanning.scanner, wechat.scanning.script = 99, ["need_verifycode"]
        gateway.configure(defaults={"approval": "manual"})
        both = nodes(2)
        await asyncio.gather(*(node.start() for node in both))
        for node in both:
            await health(node, "channel wechat", "signed_out")
        one, other = (admin_at(gateway, node) for node in both)

        # The console: a link from one node, used on the other, and a sign-in that both follow.
        code = (await one.link()).partition("#code=")[2]
        entered = await other.send("POST", "/session", HOST, json={"code": code})
        cookie = HOST | {"Cookie": entered.headers["Set-Cookie"].partition(";")[0]}
        assert (await one.send("GET", "/status", cookie)).status == 200
        await other.delete("/sessions")
        assert (await one.send("GET", "/status", cookie)).status == 401
        at = "/channels/wechat/sign-in"
        assert (await one.post(at))["qr"]
        await eventually(lambda: other.get(at), lambda shown: shown["state"] == "asking")
        await other.post(f"{at}/answer", answer=DIGITS)
        await eventually(lambda: other.get(at), lambda shown: shown["state"] == "done")

        link = (await one.post("/channels/web/sign-in"))["link"]
        assert link.partition("#")[2] not in str(gateway.query("SELECT * FROM notes"))
        visitor = Visitor(both, http)
        await visitor.sign_in(link)
        assert (await Visitor(both[::-1], http).sign_in(link)).status == 410
        overheard = Redis.from_url(redis.url, protocol=2).pubsub()
        overheard.psubscribe("*")

        file = await (await visitor.request("POST", "api/upload", data=b"plums")).json()
        model.will(call("write_file", path="a.txt", content="pears"))
        model.will(call("send_file", path="a.txt"), gate := hold(say("Here are pears. " * 8), 3))
        await visitor.says("Fruit", files=[file | {"name": "b.txt"}])
        for tool in ("write_file", "send_file"):
            card = await visitor.sees(tool)
            press = {"entry": card["id"], "data": card["buttons"][0][0]["data"]}
            await visitor.post("press", key=secrets.token_hex(16), **press)
        await gate.reached
        [busy] = holders(gateway, both, "chat web:")
        [idle] = set(both) - {busy}
        visitor.reach(idle)
        await visitor.sees_draft("Here are pears")
        [sent] = (await visitor.sees("'name': 'a.txt'"))["files"]
        assert await (await visitor.get(f"files/{sent['id']}/a.txt")).text() == "pears"

        # One person's requests are counted over all nodes.
        visitor.reach(*both)
        gate.release()
        await visitor.sees("Here are pears")
        await until(lambda: not holders(gateway, both, "chat web:"))
        state = (await (await visitor.post("sync")).json())["state"]
        await until(lambda: not redis.client.keys("*places*"))
        waits = [asyncio.create_task(visitor.post("sync", state=state)) for _ in range(30)]
        await until(lambda: sum(wait.done() for wait in waits) >= 6)
        assert {wait.result().status for wait in waits if wait.done()} == {429}
        heard = [*iter(lambda: overheard.get_message(timeout=0.01), None), *redis.client.keys()]
        assert "web web" in str(heard)
        assert not re.search("pears|Fruit|operator", str(heard))
        overheard.close()
        for wait in waits:
            wait.cancel()
        await until(lambda: not redis.client.keys("*places*"))

        # Without Redis, and while the turn's node hands over.
        redis.stop()
        assert (await health(idle, "redis", "unreachable"))["status"] == "degraded"
        await health(busy, "redis", "unreachable")
        await asyncio.gather(*map(ready, both))
        visitor.reach(busy)
        model.will(gate := hold(say("Late"), 1))
        await visitor.says("More")
        await gate.reached
        [busy] = holders(gateway, both, "chat web:")
        [idle] = set(both) - {busy}
        stopping = asyncio.create_task(busy.stop())
        assert json.loads((await ready(busy, 503)).body)["parts"]["node"] is False
        visitor.reach(idle)
        seen = asyncio.create_task(visitor.sees("Late"))
        gate.release()
        await seen
        assert await stopping == 0
        await visitor.post("sign-out")
        assert (await visitor.post("sync")).status == 401


async def test_the_operator_and_the_limits_see_all_nodes(
    gateway, telegram, model, redis, nodes, olga, sam
):
    people = [telegram.person(100 + number, f"P{number}") for number in range(6)]
    groups = [telegram.group(f"G{number}") for number in range(6)]
    gateway.allow(*people, *groups)
    gateway.configure(budgets={"person": {"daily_tokens": 900_000}})
    both = nodes(2)
    Postgres(gateway.config["cluster"]["database_url"]).close()  # which makes the tables
    gateway.query("INSERT INTO leases (name, node_id) VALUES ('channel telegram', 999) RETURNING 1")
    await asyncio.gather(*(node.start() for node in both))
    for node in both:  # each stands by for a node that is not there
        await health(node, "channel telegram", "unreceived")
    gateway.query("DELETE FROM leases WHERE node_id = 999 RETURNING 1")
    await asyncio.gather(*map(ready, both))
    [receiver] = holders(gateway, both, "channel telegram")
    [standby] = set(both) - {receiver}
    admin = admin_at(gateway, standby)
    for node in both:
        await node.get("/metrics")
    olga.says("/whoami")
    await olga.sees("owner")

    async def all_at_work(talk, chats):
        for count, chat in enumerate(chats, 1):
            talk(chat)
            running = "SELECT 1 FROM turns WHERE state = 'running'"
            await until(lambda: len(gateway.query(running)) == count)  # noqa: B023
        assert holders(gateway, both, "chat ") == both

    # Told to slow down on one node, neither shows a draft. One stream has both nodes' turns.
    async with aiohttp.request(
        "GET", f"{admin.origin}/admin/events", headers=admin.headers
    ) as live:
        telegram.fail(429, retry_after=60, methods="sendMessageDraft")
        model.respond = lambda request: gate
        gate = hold(say("Slowly does it"), 2)
        people[0].says("Hello")
        await until(lambda: any(redis.client.ttl(k) > 30 for k in redis.client.keys("*pace*")))
        await all_at_work(lambda person: person is people[0] or person.says("Hello"), people)
        await asyncio.sleep(0.6)
        assert len(telegram.called("sendMessageDraft")) == 1
        listed = (await admin.get("/status"))["nodes"]
        assert sum(node["chats"] for node in listed) >= 6
        assert {(n["name"].split()[1], *n["receives"], n["answering"]) for n in listed} == {
            (receiver.listen, "telegram", False),
            (standby.listen, True),
        }
        gate.release()
        ended = []
        async with asyncio.timeout(PATIENCE):
            while len(ended) < 6:
                if b'"turn_ended"' in (line := await live.content.readline()):
                    ended.append(json.loads(line[5:])["turn"])
        assert len(set(ended)) == 6
    metrics = "".join([(await node.get("/metrics")).body for node in both])
    counts = re.findall(r"^peergate_turns_total{.*} (\S+)", metrics, re.M)
    assert (len(counts), sum(map(float, counts))) == (2, 6)
    assert len(re.findall("^peergate_open_cards ", metrics, re.M)) == 1
    shown = (await gateway.cli("status")).stdout
    assert re.search(rf"{receiver.listen} +up .* telegram", shown)

    # A guest has two calls at once in all, and what they cost stops the rest on every node.
    gate = hold(using(900_000))
    await all_at_work(lambda group: sam.mentions("Work", group), groups)
    await until(lambda: gate.arrivals >= 2)
    gate.release()
    await until(lambda: sum(bool(group.replies(STOPPED)) for group in groups) == 4)
    assert gate.arrivals == 2

    # The receiver's outage is every node's, and the owner hears of it once.
    gateway.configure(observability={"alert_after": 0.3})
    gateway._write_config()
    for node in both:
        os.kill(node.process.pid, signal.SIGHUP)
    await until(lambda: all("configuration is in force" in node.output for node in both))
    outage = telegram.bad_gateway(methods="getUpdates", times=10**6)
    assert (await health(standby, "channel telegram", "unreachable"))["status"] == "down"
    await ready(standby, 503)
    await until(lambda: gateway.query("SELECT 1 FROM notes WHERE key = 'down telegram'"))
    outage.end()
    await olga.sees("The channel telegram works again")
    await ready(standby)

    # A code from one node is spent on the other, and stays spent when that one has gone.
    code = (await admin.post("/pairing/codes"))["code"]
    kim, lee = telegram.person(60, "Kim"), telegram.person(61, "Lee")
    kim.says(f"/pair {code}")
    await kim.sees("You are in")
    assert await receiver.stop() == 0
    lee.says(f"/pair {code}")
    await lee.sees("wrong, used or expired")
    assert len(olga.replies("The channel telegram")) == 1
