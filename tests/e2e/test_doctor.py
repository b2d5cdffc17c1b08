"""`peergate doctor`, between the stand-ins of every platform."""

import asyncio
import contextlib
import json
import sqlite3

import pytest
import yaml

from channels.feishu.checks import SCOPES as FEISHU_SCOPES
from channels.findings import Finding
from channels.slack.checks import SCOPES as SLACK_SCOPES
from gateway.checkup import machine
from gateway.checkup.risks import risks
from gateway.checkup.running import Check, run
from gateway.config.load import load
from gateway.home import Home
from gateway.store.sqlite import Sqlite
from tests.standins import mcp_support, tomlfile
from tests.standins.marks import sqlite_only
from tests.standins.models import error
from tests.standins.registry import CLASSES, standin


@pytest.fixture
async def platforms(gateway, telegram):
    async with contextlib.AsyncExitStack() as stack:
        found = {"telegram": telegram}
        for name in [name for name in CLASSES if name != "telegram"]:
            found[name] = await stack.enter_async_context(standin(name)())
            gateway.add(found[name])
        yield found
    assert not [text for each in found.values() for text in each.unexpected_refusals]


async def examine(gateway, *flags):
    """The exit status, and by check each finding as one line."""
    status, printed, said = await gateway.cli("doctor", "--json", *flags)
    assert not said
    report, found = json.loads(printed), {}
    assert report["ok"] == (status == 0)
    for each in report["findings"]:
        assert each["fix"] or each["level"] == "ok", each
        line = "{level}: {text} {fix}\n".format(**each)
        found[each["check"]] = found.get(each["check"], "") + line
    return status, found


async def test_beside_a_running_gateway_it_finds_each_fault_and_takes_nothing(
    gateway, platforms, model
):
    telegram, slack, discord, feishu, *_ = platforms.values()
    people = [each.person(7, "Ann") for each in platforms.values()]
    for each in platforms.values():
        each.person(1, "Olga")  # who is told if the gateway gets to see the new file
    telegram.expect_refusal("can't initiate conversation")  # she has never written
    await gateway.start()
    scanner = platforms["wechat"].person(1, "Olga")
    scanner.says("hello")  # from now on, WeChat wants her chat's token with a question about her
    await scanner.sees("You said: hello")
    telegram.privacy, telegram.webhook = True, f"https://old.example/{telegram.token}"
    slack.scopes.remove("files:write")
    slack.socket_mode = discord.content_intent = discord.in_a_server = False
    discord.interactions_url = "https://old.example"
    feishu.scopes ^= {"application:application:self_manage", "im:resource"}
    feishu.has_card_callback, feishu.events = False, ["im.message.receive_v1"]
    gateway.configure(
        defaults={"flash_model": "main/gone", "transcription_model": "main/ears"},
        sandbox={"kind": "auto"},
        mcp={
            "good": mcp_support.standin(effects={"pdi": "read"}),
            "boxed": mcp_support.standin(sandbox=True, read=[str(mcp_support.HERE)]),
            "bad": mcp_support.program("sh", "-c", "echo no $KEY >&2", env={"KEY": "${KEY}"}),
        },
    )
    gateway.env["KEY"] = model.key  # which the running gateway lacks, so it starts none of these
    (gateway.home / "roles").mkdir()
    (gateway.home / "roles/poet.md").write_text("---\nmodel: nobody/bard\n---\nRhyme.")
    model.hears = lambda data: ""
    echo = model.respond
    model.respond = lambda r: error(404, f"none for {model.key}") if r.model == "gone" else echo(r)
    connections = {name: each.connections for name, each in platforms.items()}

    status, found = await examine(gateway)

    assert status == 1
    for check, *expected in [
        ("model main/chat", "ok: It answers"),
        ("model main/other", "ok: It answers"),
        ("model main/ears", "ok: It answers"),
        ("model main/gone", "error: ", "has no such model", "[REDACTED]"),
        ("roles", "error: roles/poet.md names the model nobody/bard"),
        ("channel telegram", "ok: ", "messages to old.example.", "/setprivacy"),
        ("channel slack", "warning: It lacks these scopes: files:write.", "error: Socket Mode"),
        ("channel discord", "oauth2/authorize", "Message Content", "Interactions Endpoint"),
        ("channel feishu", "permissions: im:resource.", "card.action.trigger", "get im.chat."),
        ("channel qq", "ok: "),
        ("channel wechat", "ok: It is signed in"),
        ("mcp good", "ok: It lists 10 tool", "does not have: pdi"),
        ("mcp boxed", "ok: It lists 10 tool"),
        ("mcp bad", "error: It is unavailable"),
        ("sandbox", "ok: "),
        ("gateway", "ok: It is running"),
        ("embedding model", "note: ", "--download"),
        ("home", "config.toml, with its keys. chmod"),
        ("database", "ok: "),
    ]:
        assert all(part in found[check] for part in expected), found[check]
    assert connections == {name: each.connections for name, each in platforms.items()}
    assert not {"models", "mcp"} & {path.name for path in gateway.home.iterdir()}
    for person in people:
        person.says("still there?")
    for person in people:
        await person.sees("You said: still there?")


async def test_revoked_credentials_are_all_reported_with_their_fixes(gateway, platforms, model):
    await platforms["wechat"].prepare(gateway, "wechat")
    gateway.add(platforms["wechat"], "second")["owners"] = []
    for each in platforms.values():
        each.revoke_credentials()
    model.respond = lambda request: error(429, "insufficient_quota")
    status, found = await examine(gateway)
    assert status == 1
    for check, expected in {
        "model main/chat": "Add credit",
        "channel telegram": "@BotFather",
        "channel slack": "Bot User OAuth Token",
        "channel discord": "Reset it on the Bot page",
        "channel feishu": "Copy `app_id` and `app_secret`",
        "channel qq": "Copy both",
        "channel wechat": "no longer accepts the last sign-in. Run `peergate login wechat`",
        "channel second": "Nobody has scanned",
    }.items():
        assert found[check].startswith("error: "), found[check]
        assert expected in found[check]
    assert found["access"].startswith("warning: second has no owner")
    assert found["gateway"].startswith("note: Nothing is running")


@sqlite_only
async def test_the_exit_status_and_an_old_database_that_stays_as_it_is(
    gateway, model, pytestconfig
):
    with contextlib.closing(sqlite3.connect(path := gateway.home / "peergate.db")) as database:
        database.executescript((pytestconfig.rootpath / "tests/e2e/released/0001.sql").read_text())
    before = path.read_bytes()
    gateway.channel["owners"] = []
    status, printed, _ = await gateway.cli("doctor", "--offline")
    assert status == 0
    assert "note     database: It is in an older format.\n         Fix: Start" in printed
    assert (await examine(gateway, "--offline", "--strict"))[0] == 1

    gateway.configure(defaults={"retries": "many"})
    status, found = await examine(gateway)
    assert (status, model.requests, path.read_bytes()) == (1, [], before)
    assert "defaults.retries" in found["config"]
    assert "ok: It is sound" in found["database"]


def test_a_damaged_or_newer_database_and_a_full_disk_are_errors(tmp_path, monkeypatch):
    (home := Home(tmp_path / "a home? #1%")).path.mkdir()
    Sqlite(home.database).close()
    assert [each.level for each in machine.database(home, 30)] == ["ok"]
    sound = home.database.read_bytes()
    with contextlib.closing(sqlite3.connect(home.database)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert [each.fix for each in machine.database(home, 30)] == ["Upgrade Peergate."]
    for broken in (sound[:-4096] + b"\xff" * 4096, b"not a database" * 100):
        home.database.write_bytes(broken)
        *_, last = machine.database(home, 30)
        assert (last.level, "backup" in last.fix) == ("error", True)

    usage = machine.shutil.disk_usage(tmp_path)._replace(free=1 << 20)
    monkeypatch.setattr("shutil.disk_usage", lambda path: usage)
    assert [each.level for each in machine.disk(home)] == ["error"]


def test_checks_run_side_by_side_and_one_that_hangs_or_breaks_spoils_no_other():
    started = asyncio.Event()

    async def hangs():
        await started.wait()
        yield Finding("ok", "Half \x1b[2Jway")
        await asyncio.Event().wait()

    async def breaks():
        started.set()
        yield {}["field"]

    found = run([Check("a", hangs()), Check("b", breaks())], 0.2, str, lambda *_: None)
    assert [(subject, each.level, each.text) for subject, each in found] == [
        ("a", "ok", "Half \\x1b[2Jway"),
        ("a", "error", "There was no answer in 0.2 s."),
        ("b", "error", "The check broke off (KeyError: 'field')."),
    ]


OPEN = {"channels": {"telegram": {"allow": "*"}}}


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({}, None),
        (OPEN, None),
        ({"permissions": {"member": "network"}}, None),
        (OPEN | {"permissions": {"owner": "network"}}, None),
        (OPEN | {"permissions": {"member": "network"}}, "this machine's network"),
        (OPEN | {"defaults": {"approval": "off"}}, 'everyone (allow = "*"), and approval is off'),
        (OPEN | {"mcp": {"db": {"command": "db", "allow": "members"}}}, "all have [mcp.db]"),
        (OPEN | {"web": {"allow": "10.0.0.0/8"}}, "private addresses"),
        (OPEN | {"budgets": None}, "Anyone can join"),
        ({"budgets": {"total": None, "guest": {"daily_dollars": "unlimited"}}}, "Budgets are off"),
        ({"server": {"listen": "0.0.0.0:8080"}}, "other machines"),
        ({"server": {"listen": "[::1]:8080", "webhooks": "0.0.0.0:8081"}}, None),
        ({"channels": {"telegram": {"api_base": "http://relay.example"}}}, "unencrypted"),
    ],
)
def test_risky_settings_are_flagged_and_others_are_not(tmp_path, changes, warning):
    config = {
        "providers": [{"provider": "ollama", "models": ["qwen"]}],
        "channels": {"telegram": {"token": "1:a"}},
        "budgets": {"total": {"daily_dollars": 5}},
    }
    tomlfile.merge(config, changes)
    (home := Home(tmp_path)).config.write_text(tomlfile.dumps(config))
    warnings = [each.text for each in risks(load(home, {})) if each.level == "warning"]
    assert [warning in text for text in warnings] == [True] * bool(warning)


def test_the_scopes_that_are_checked_are_those_that_operators_are_given(pytestconfig):
    deploy = pytestconfig.rootpath / "deploy"
    manifest = yaml.safe_load((deploy / "slack-manifest.yaml").read_text())
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == SLACK_SCOPES
    permissions = json.loads((deploy / "feishu-permissions.json").read_text())
    assert set(permissions["scopes"]["tenant"]) == FEISHU_SCOPES
