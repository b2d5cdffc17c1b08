"""Platforms side by side, and one from another package."""

import textwrap

import psutil

from tests.standins.gateway import Gateway
from tests.standins.models import call, say
from tests.standins.registry import CLASSES
from tests.standins.serving import until

SDKS = {"aiogram", "slack_bolt", "slack_sdk", "discord", "lark_oapi", "botpy", "anthropic", "PIL"}


async def test_one_person_on_all_six_in_one_process(tmp_path, serve, model):
    first, *others = platforms = [await serve(name) for name in CLASSES]
    ann, *strangers = first.person(7, "Ann"), *(each.person(99, "Ann") for each in others)
    model.will(call("write_file", path="note.txt", content="everywhere"), say("Saved"))
    with Gateway(tmp_path / "gateway", first, model) as gateway:
        for platform in others:
            gateway.add(platform)
        gateway.cold = True
        await gateway.start(defaults={"language": "en"})
        ann.says("remember this")
        await ann.sees("Saved")
        model.respond = lambda r: (
            say(r.results[0]) if r.results else call("read_file", path="note.txt")
        )
        for platform, second in zip(others, strangers, strict=True):
            ann.says("/link")
            second.says(f"{platform.prefix}link {(await ann.sees('other account')).code[0]}")
            await ann.taps("Approve")
            await second.sees("You are now Ann")
            second.says("what did I save?")
            await second.sees("everywhere")
        assert (await gateway.get("/ready")).body.count("true") == len(platforms) + 2
        assert not psutil.Process(gateway.process.pid).children()
        assert await gateway.stop() == 0
    assert not gateway.problems()


async def test_an_sdk_is_imported_only_for_its_own_channel(tmp_path, serve, model):
    with Gateway(tmp_path / "gateway", await serve("telegram"), model) as gateway:
        gateway.cold, gateway.env["PYTHONPROFILEIMPORTTIME"] = True, "1"
        await gateway.start()
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in gateway.output.splitlines()
    }
    assert imported & SDKS == {"aiogram"}


async def test_another_package_adds_a_platform_by_entry_point(tmp_path, serve, model, pytestconfig):
    """The package is the example in the manual."""
    page = (pytestconfig.rootpath / "docs/adding-a-platform.md").read_text()
    (tmp_path / "paper.py").write_text(page.split("```python\n")[1].split("```")[0])
    (info := tmp_path / "paper-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: paper\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        textwrap.dedent("""
            [peergate.channels]
            paper = paper:PaperSettings
        """)
    )
    (tmp_path / "1.txt").write_text("hello")
    with Gateway(tmp_path / "gateway", await serve("telegram"), model) as gateway:
        gateway.cold = True
        gateway.env["PYTHONPATH"] = f"{gateway.env.get('PYTHONPATH', '')}:{tmp_path}".lstrip(":")
        await gateway.start(channels={"paper": {"folder": str(tmp_path), "allow": ["desk"]}})
        await until(
            lambda: [p for p in tmp_path.glob("*.out") if p.read_text() == "You said: hello"]
        )
    assert not gateway.problems()
