"""Each peer's model, role, workspace and approval mode."""

import pytest

from tests.standins.models import call, reply, say


@pytest.fixture
def roles(gateway):
    (folder := gateway.home / "roles").mkdir()
    header = "---\ndescription: Cooks\nmodel: main/other\ntools: [read_file]\n---\n"
    (folder / "chef.md").write_text(header + "You are a chef.")
    (folder / "poet.md").write_text("You are a poet.")
    return folder


@pytest.fixture
def handbook(gateway, tmp_path):
    (folder := tmp_path / "handbook").mkdir()
    (folder / "AGENTS.md").write_text("Cite the handbook.")
    allow = ["telegram:7", "telegram:8"]
    gateway.configure(workspaces=[{"name": "handbook", "path": str(folder), "allow": allow}])
    return folder


async def asks(person, model, text="hello", **where):
    person.says(text, **where)
    await where.get("chat", person).sees("You said")
    return model.requests[-1]


async def test_the_model_is_private_lasts_and_keeps_the_conversation(
    gateway, model, ann, bob, olga
):
    await gateway.start()
    await asks(ann, model, "remember me")
    ann.says("/model")
    card = await ann.is_offered("main/chat ✓", "main/other")
    await gateway.restart()
    await ann.taps("main/other")
    await ann.sees("Model: main/other. The conversation goes on.")
    assert not card.buttons
    await gateway.restart()
    request = await asks(ann, model)
    assert request.model == "other"
    assert "remember me" in request.text
    assert (await asks(bob, model)).model == "chat"

    for typed, chosen in [("1", "chat"), ("OTHER", "other"), ("default", "chat")]:
        ann.says(f"/model {typed}")
        assert (await asks(ann, model)).model == chosen
    for typed in ("3", "main/costly"):
        ann.says(f"/model {typed}")
        await ann.sees(f"There is no model “{typed}” here. Choose from: main/chat, main/other")
    olga.says("/model main/org/costly")
    assert (await asks(olga, model)).model == "org/costly"


async def test_a_role_starts_a_conversation_with_its_prompt_model_and_tools(
    gateway, model, roles, ann, bob
):
    await gateway.start()
    await asks(ann, model, "before")
    ann.says("/role")
    await ann.taps("chef – Cooks")
    await ann.sees("Role: chef. New conversation started.")
    model.will(call("write_file", path="a", content="b"))
    request = await asks(ann, model)
    assert (request.model, request.tools) == ("other", ["read_file"])
    assert "You are a chef." in request.system
    assert "before" not in request.text
    assert request.results == ["There is no such tool. You have: read_file."]
    assert "chef" not in (await asks(bob, model)).system
    ann.says("/status")
    await ann.sees("Model: main/other\nRole: chef\nWorkspace: default\nApproval: sandbox")

    (roles / "chef.md").write_text("---\ntols: [read_file]\n---\nYou are a chef.")
    ann.says("hello")
    await ann.sees("roles/chef.md: in the front matter: Object contains unknown field `tols`")
    ann.says("/role 2")
    assert "You are a poet." in (await asks(ann, model)).system
    ann.says("/role default")
    assert "role" not in (await asks(ann, model)).system


async def test_a_shared_workspace_keeps_personal_files_private(
    gateway, model, telegram, handbook, ann, bob
):
    gateway.allow(family := telegram.group("Family"), kim := telegram.person(60, "Kim"))
    await gateway.start()
    await asks(ann, model, "before")
    ann.says("/workspace")
    await ann.taps("handbook")
    await ann.sees("Workspace: handbook. New conversation started.")
    files = {"tips.txt": "tip", "USER.md": "Ann is vegan.", "agents.md": "x", ".git/config": "x"}
    model.will(reply(calls=[call("write_file", path=p, content=c) for p, c in files.items()]))
    ann.sends_file("payslip.txt", b"1000")
    await ann.sees("You said")
    request = model.requests[-1]
    assert "Cite the handbook." in request.system
    assert "before" not in request.text
    assert "~/uploads/payslip.txt" in request.user_text
    assert ["Only an owner" in result for result in request.results] == [False, False, True, True]
    assert sorted(path.name for path in gateway.listing(handbook)) == ["AGENTS.md", "tips.txt"]
    assert "Ann is vegan." in (await asks(ann, model)).system

    bob.says("/workspace Handbook")
    model.will(reply(calls=[call("read_file", path="tips.txt"), call("list_files", path="~")]))
    request = await asks(bob, model)
    assert request.results == ["tip", "The folder is empty."]
    assert "vegan" not in request.text

    kim.says("/workspace handbook")
    await kim.sees("There is no workspace “handbook” for this chat")
    ann.says("/workspace handbook", chat=family)
    await family.sees("There is no workspace “handbook” for this chat")

    gateway.config["workspaces"][0]["allow"] = []
    await gateway.restart()
    ann.says("hello")
    await ann.sees("no longer has the workspace handbook")
    ann.says("/workspace default")
    assert "handbook" not in (await asks(ann, model)).system


async def test_three_files_shape_the_prompt(gateway, model, ann, bob):
    files = {"SOUL.md": "Be dry.", "USER.md": "Ann is a vet.", "AGENTS.md": "Use metric."}
    model.will(reply(calls=[call("write_file", path=p, content=c) for p, c in files.items()]))
    await gateway.start()
    await asks(ann, model)
    [soul] = gateway.files("SOUL.md")
    soul.write_bytes(b"\xef\xbb\xbfBe dry.\r\nVery dry.\r\n")
    system = (await asks(ann, model)).system
    assert "# SOUL.md\nBe dry.\nVery dry.\n\n# USER.md\nAnn is a vet." in system
    assert system.endswith("Use metric.")
    assert "Be dry" not in (await asks(bob, model)).system

    soul.unlink()
    soul.symlink_to(gateway.home / "config.toml")
    assert "api_base" not in (await asks(ann, model)).system


async def test_only_owners_loosen_approval(gateway, model, ann, olga):
    await gateway.start()
    ann.says("/approval off")
    await ann.sees("Only an owner can loosen approval.")
    ann.says("/approval")
    await ann.taps("manual")
    await ann.sees("Approval: manual.")
    model.will(call("list_files"), say("Listed"))
    ann.says("list")
    await ann.taps("Approve")
    await ann.sees("Listed")
    ann.says("/approval default")
    await ann.sees("Approval: sandbox.")
    olga.says("/approval off")
    await olga.sees("Approval: off.")


async def test_new_forgets_and_status_counts_tokens(gateway, model, ann):
    await gateway.start()
    first, second = await asks(ann, model, "one"), await asks(ann, model, "two")
    ann.says("/status")
    read = first.tokens + second.tokens
    await ann.sees(
        f"Now: idle, 0 queued\nTokens in this conversation: {read:,} in ({first.tokens:,} "
    )
    ann.says("/new")
    await ann.sees("New conversation started.")
    await gateway.restart()
    assert len((await asks(ann, model)).turns) == 1


async def test_a_number_after_a_list_chooses_and_anything_else_closes_it(gateway, model, ann):
    await gateway.start()
    ann.says("/model")
    await ann.is_offered("2. main/other")
    ann.says("2")
    await ann.sees("Model: main/other.")
    ann.says("/approval")
    card = await ann.is_offered("manual")
    await asks(ann, model)
    assert not card.buttons
    await asks(ann, model, "1")
    ann.says("/model default")
    await ann.sees("Model: main/chat.")


async def test_a_group_keeps_only_an_owners_choice_against_the_operator(
    gateway, telegram, ann, olga
):
    gateway.allow(family := telegram.group("Family"), club := telegram.group("Club"))
    await gateway.start()
    for person, group in ((ann, family), (olga, club)):
        person.says("/model other", chat=group)
        person.says("/approval sandbox", chat=group)
        await group.sees("Approval: sandbox")
    gateway.provider["models"] = ["chat"]
    await gateway.restart(defaults={"approval": "manual"})
    for group, model, mode in ((family, "chat", "manual"), (club, "other", "sandbox")):
        ann.says("/status", chat=group)
        await group.sees(f"main/{model}\nRole: default\nWorkspace: default\nApproval: {mode}")


async def test_a_role_with_a_misspelt_tool_is_refused(gateway, roles, ann):
    (roles / "typo.md").write_text("---\ntools: read_files\n---\nRead.")
    await gateway.start()
    ann.says("/role typo")
    await ann.sees("a tool that does not exist: read_files")
