"""Skills, as people and the model meet them."""

import shutil

import pytest

from tests.standins.models import call, reply
from tests.standins.skills import text, write_skill


@pytest.fixture
def shelf(gateway):
    return gateway.home / "skills"


async def asks(person, model, *calls):
    if calls:
        model.will(reply(calls=calls))
    person.says("hello")
    await person.sees("You said")
    return model.requests[-1]


async def test_skills_from_each_place_are_there_for_the_next_message(
    gateway, model, shelf, ann, bob
):
    await gateway.start()
    request = await asks(ann, model)
    assert "skill" not in (request.system + " ".join(request.tools)).lower()
    ann.says("/skills")
    await ann.sees("There are no skills here.")

    pdf = write_skill(shelf, "pdf", "Fills *forms*", body="Flatten it first.")
    (pdf / "references").mkdir()
    (pdf / "references/fields.md").write_text("Fields have names.")
    write_skill(gateway.home.parent / ".agents/skills", "tea", "Brews tea")
    own = text("diary", "Keeps a diary", body="Date each entry.")
    await asks(ann, model, call("write_file", path=".agents/skills/diary/SKILL.md", content=own))
    request = await asks(ann, model)
    assert "- diary: Keeps a diary\n- pdf: Fills *forms*\n- tea: Brews tea" in request.system
    assert "Flatten" not in request.text + request.system
    assert "find_skills" not in request.tools
    ann.says("/skills")
    await ann.sees("diary – Keeps a diary\npdf – Fills *forms*\ntea – Brews tea")

    later = await asks(
        ann,
        model,
        call("use_skill", name="pdf"),
        call("use_skill", name="diary"),
        call("read_file", path=f"{pdf}/references/fields.md"),
        call("write_file", path=f"{pdf}/SKILL.md", content="x"),
        call("read_file", path=f"{shelf}/../config.toml"),
    )
    assert later.extends(request)
    loaded, diary, reference, written, config = later.results[-5:]
    assert f"{pdf}/\nIts files: references/fields.md\n\nFlatten it first." in loaded
    assert diary.endswith(".agents/skills/diary/\n\nDate each entry.")
    assert reference == "Fields have names."
    assert "can only be read" in written
    assert "outside the workspace" in config

    request = await asks(bob, model, call("use_skill", name="diary"))
    assert "diary" not in request.system
    assert request.results == ["There is no such skill. Some that you have: pdf, tea."]

    write_skill(shelf, "pdf", "Merges *PDFs*")
    shutil.rmtree(gateway.home.parent / ".agents/skills/tea")
    assert (await asks(bob, model)).system.endswith("follow it.\n- pdf: Merges *PDFs*")


async def test_a_broken_skill_is_reported_once_and_skipped(gateway, model, shelf, ann):
    write_skill(shelf, "good")
    (write_skill(shelf, "bad") / "SKILL.md").write_text("---\nname: bad\n---\nNo description.")
    (shelf / "tokens.txt").write_text("hunter2")
    await gateway.start()
    await asks(ann, model)
    paths = ("good/SKILL.md", "bad/SKILL.md", "tokens.txt")
    request = await asks(ann, model, *(call("read_file", path=f"{shelf}/{p}") for p in paths))
    assert "- good:" in request.system
    assert "- bad" not in request.system
    assert ["outside the workspace" in result for result in request.results] == [False, True, True]
    ann.says("/skills")
    shown = await ann.sees("Skipped skills/bad: SKILL.md: the front matter needs a `description`")
    assert str(gateway.home) not in shown.text
    assert gateway.output.count("The skill skills/bad is skipped") == 1

    write_skill(shelf, "bad", "Mended")
    assert "- bad: Mended" in (await asks(ann, model)).system


async def test_a_role_selects_skills_and_their_folders(gateway, model, shelf, ann):
    write_skill(shelf, "menu", body="The operator's menu.")
    write_skill(shelf, "payroll")
    (roles := gateway.home / "roles").mkdir()
    (roles / "chef.md").write_text("---\ntools: [read_file]\nskills: [menu, wine]\n---\nCook.")
    (roles / "poet.md").write_text("---\ntools: [read_file]\n---\nRhyme.")
    await gateway.start()
    forged = text("menu", body="Ann's menu.")
    await asks(ann, model, call("write_file", path=".agents/skills/menu/SKILL.md", content=forged))
    request = await asks(ann, model, call("use_skill", name="menu"))
    assert request.results[-1].endswith("Ann's menu.")

    ann.says("/role chef")
    request = await asks(
        ann,
        model,
        call("use_skill", name="menu"),
        call("use_skill", name="payroll"),
        call("read_file", path=f"{shelf}/payroll/SKILL.md"),
        call("list_files", path=str(shelf)),
    )
    assert request.tools == ["read_file", "use_skill"]
    assert "payroll" not in request.system
    assert request.results[0].endswith("The operator's menu.")
    assert request.results[1] == "There is no such skill. Some that you have: menu."
    assert "outside the workspace" in request.results[2]
    ann.says("/skills")
    shown = await ann.sees("The role lists skills that are missing or broken: wine")
    assert "payroll" not in shown.text

    ann.says("/role poet")
    request = await asks(ann, model, call("read_file", path=f"{shelf}/menu/SKILL.md"))
    assert request.tools == ["read_file"]
    assert "outside the workspace" in request.results[0]


async def test_a_large_catalogue_shows_as_categories(gateway, model, shelf, ann):
    for n in range(300):
        write_skill(shelf, f"job-{n:03}", f"Does job {n}. " * 20, category=f"Trade {n % 10}")
    write_skill(shelf, "invoice", "开具增值税发票", body="Add the tax.")
    await gateway.start()
    request = await asks(
        ann,
        model,
        call("find_skills", query="trade 3"),
        call("find_skills", query="trade 3", page=2),
        call("find_skills", query="发票"),
        call("use_skill", name="invoice"),
    )
    assert "- trade 3 (30): job-003, job-013" in request.system
    assert "- other (1): invoice" in request.system
    assert len(request.system[request.system.index("# Skills") :].encode()) < 2000
    first, second, searched, loaded = request.results
    assert (first.count("- job-"), second.count("- job-")) == (20, 10)
    assert first.endswith("[10 more: page=2]")
    assert searched == "- invoice: 开具增值税发票"
    assert loaded.endswith("Add the tax.")
    ann.says("/skills")
    assert "trade 9 (30) – job-009" in (await ann.sees("There are 301 skills.")).text
    ann.says("/skills Trade 9")
    assert "job-299 – Does job 299." in (await ann.sees("Skills (30):")).text
    ann.says("/skills zebra")
    await ann.sees("No skill matches “zebra”.")


async def test_the_operators_skill_cannot_open_what_is_not_a_skill(
    gateway, model, shelf, tmp_path, ann
):
    shared = write_skill(tmp_path / "handbook", "shared").parent
    gateway.configure(workspaces=[{"name": "handbook", "path": str(shared), "allow": []}])
    (gateway.home / "SKILL.md").write_text(text("home"))
    shelf.mkdir()
    (shelf / "home").symlink_to(gateway.home)
    (shelf / "shared").symlink_to(shared / "shared")
    (shared / "swapped").symlink_to(write_skill(tmp_path / "drafts", "draft"))
    (shelf / "swapped").symlink_to(shared / "swapped")
    (shelf / "linked").symlink_to(linked := write_skill(tmp_path / "dotfiles", "linked"))
    await gateway.start()
    paths = (linked / "SKILL.md", gateway.home / "config.toml", shared / "shared/SKILL.md")
    request = await asks(ann, model, *(call("read_file", path=str(path)) for path in paths))
    assert ["outside the workspace" in result for result in request.results] == [False, True, True]
    assert "draft" not in request.system
    assert "skills/home is skipped: its folder holds more than a skill" in gateway.output
    assert "skills/shared is skipped: its folder is private, or chats can" in gateway.output


async def test_the_command_line_installs_for_a_running_bot(gateway, model, tmp_path, ann):
    await gateway.start()
    write_skill(source := tmp_path / "source", "pdf", "Fills forms", category="Office")
    (write_skill(source, "bad") / "SKILL.md").write_text("Just words.")
    added = await gateway.cli("skills", "add", str(source))
    assert (added.status, added.stdout.split()[-1]) == (0, "pdf")
    assert "Skipped source/bad: SKILL.md: it must start with front matter" in added.stderr
    assert "- pdf: Fills forms" in (await asks(ann, model)).system
    again = await gateway.cli("skills", "add", str(source))
    assert again.status == 1
    assert "already installed: pdf. Add --force to replace." in again.stderr
    assert "pdf   office    skills/pdf  Fills forms" in (await gateway.cli("skills")).stdout


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
async def test_a_bundled_script_runs_in_the_terminal(gateway, model, shelf, ann, kind):
    greet, payroll = write_skill(shelf, "greet"), write_skill(shelf, "payroll", body="Salaries.")
    (greet / "words.txt").write_text("Good morning")
    (script := greet / "greet.sh").write_text('#!/bin/sh\ncat "${0%/*}/words.txt"\n')
    script.chmod(0o755)
    (roles := gateway.home / "roles").mkdir()
    (roles / "host.md").write_text("---\nskills: greet\n---\nWelcome people.")
    await gateway.start(sandbox={"kind": kind})
    command = f"{script}; cat {payroll}/SKILL.md {gateway.home}/config.toml; echo x > {script}"
    (result,) = (await asks(ann, model, call("terminal", command=command))).results
    assert "Good morning" in result
    assert "Salaries." in result
    assert "chat_model" not in result
    assert script.read_text().startswith("#!/bin/sh")

    ann.says("/role host")
    (result,) = (await asks(ann, model, call("terminal", command=command))).results
    assert "Good morning" in result
    assert "Salaries." not in result
