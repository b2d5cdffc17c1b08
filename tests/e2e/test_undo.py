"""`/diff`, `/undo` and `/rewind`."""

import pytest

from tests.standins.models import call, reply, say
from tests.standins.serving import until


@pytest.fixture
def handbook(gateway, tmp_path):
    (folder := tmp_path / "handbook").mkdir()
    gateway.configure(workspaces=[{"name": "handbook", "path": str(folder), "allow": ["*"]}])
    return folder


@pytest.fixture
def does(model):
    async def turn(person, *calls, saying="go", chat=None):
        model.will(reply(calls=calls), say("Done"))
        person.mentions(saying, chat) if chat else person.says(saying)
        await (chat or person).sees("Done")
        return model.requests[-1].results

    return turn


def write(path, content):
    return call("write_file", path=path, content=content)


def contents(gateway):
    return {path.name: path.read_text() for path in gateway.files()}


async def orders(person, command, answer, chat=None):
    person.says(command, chat)
    return (await (chat or person).sees(answer)).text


async def joins(*people):
    for person in people:
        await orders(person, "/workspace handbook", "handbook")


async def test_undo_goes_back_turn_by_turn_or_by_path_and_the_model_is_told(
    gateway, model, does, ann, bob
):
    await gateway.start()
    await does(ann, call("list_files"))
    await orders(ann, "/undo", "There are no changes")
    assert not list(gateway.home.rglob("checkpoints"))

    await does(ann, write("a.txt", "one\n"))
    edit = call("edit_file", path="a.txt", old="one", new="two")
    await does(ann, edit, write("new/b c.txt", f"*b* {model.key}\n"), write("../out", "x"))
    await does(ann, call("read_file", path="a.txt"))
    await gateway.restart()
    shown = await orders(ann, "/diff", "The last changes")
    for part in ("~ a.txt\n+ new/b c.txt", "-one\n+two", "+*b* [REDACTED]"):
        assert part in shown
    await orders(bob, "/diff", "There are no changes")
    await orders(ann, "/undo ../../a.txt", "There are no changes to “../../a.txt”")

    await orders(ann, '/undo "./new/b c.txt"', "- new/b c.txt")
    assert contents(gateway) == {"a.txt": "two\n"}
    assert not list(gateway.home.rglob("new"))
    await orders(ann, "/undo", "Reverted")
    assert contents(gateway) == {"a.txt": "one\n"}
    await orders(ann, "/undo", "Reverted")
    assert contents(gateway) == {}
    await orders(ann, "/undo", "There are no changes")
    await orders(ann, "hello", "You said")
    assert 'reverted the last changes to: ["a.txt"]' in model.requests[-1].user_text


async def test_a_long_diff_comes_as_a_file(gateway, does, ann):
    await gateway.start()
    await does(ann, write("long", "".join(f"line {n}\n" for n in range(2000))), write("b", "short"))
    await orders(ann, "/diff", "follows as a file")
    sent = await ann.sees(lambda message: message.file)
    assert sent.file.data.decode().endswith("+line 1999\n")
    assert "long" not in await orders(ann, "/diff b", "+short")


async def test_a_later_change_is_overwritten_only_as_it_was_when_the_person_agreed(
    gateway, does, ann
):
    await gateway.start()
    await does(ann, write("a", "agent"), write("b", "agent"))
    (file := gateway.files("a")[0]).write_text("later")
    await orders(ann, "/undo", "came later or may be someone else's: a")
    await orders(ann, "/cancel", "Nothing was changed")
    assert contents(gateway) == {"a": "later", "b": "agent"}

    ann.says("/undo")
    await ann.is_offered("Overwrite")
    await gateway.restart()
    file.write_text("later still")
    await ann.taps("Overwrite")
    await ann.sees("Files changed again while I was asking: a")
    assert contents(gateway) == {"a": "later still", "b": "agent"}
    await ann.taps("Keep them")
    await ann.sees("Left as they are")
    assert contents(gateway) == {"a": "later still"}

    await orders(ann, "/undo a", "came later")
    await ann.taps("Overwrite")
    await ann.sees("- a")
    assert contents(gateway) == {}


async def test_in_a_shared_workspace_each_peer_has_its_own_changes(
    gateway, handbook, does, ann, bob
):
    await gateway.start()
    await joins(ann, bob)
    await does(ann, write("page", "Ann's\n"), write("USER.md", "diary\n"))
    await orders(bob, "/diff", "There are no changes")
    await does(bob, write("page", "Bob's\n"))
    assert "diary" not in await orders(bob, "/diff", "+Bob's")
    assert "+ ~/USER.md" in await orders(ann, "/diff", "+diary")
    holders = [p for p in gateway.home.rglob("copies/*") if p.read_text() == "diary\n"]
    assert [p.parents[2] for p in holders] == [gateway.files("USER.md")[0].parents[1]]

    await orders(ann, "/undo USER.md", "- ~/USER.md")
    await orders(ann, "/undo", "someone else's: page")
    await ann.taps("Keep them")
    await ann.sees("Left as they are")
    assert [path.read_text() for path in gateway.listing(handbook)] == ["Bob's\n"]
    await orders(bob, "/undo", "Reverted")
    assert (handbook / "page").read_text() == "Ann's\n"


async def test_rights_are_those_of_the_moment(gateway, telegram, handbook, does, olga, ann, sam):
    gateway.allow(team := telegram.group("Team"))
    await gateway.start()
    await orders(olga, "/workspace handbook", "handbook", team)
    await does(olga, write("AGENTS.md", "rules"), write("page", "text"), chat=team)
    await orders(sam, "/diff", "+rules", team)
    await orders(sam, "/undo", "You are a guest", team)
    await orders(ann, "/undo", "you may not change them: AGENTS.md", team)
    assert [path.name for path in gateway.listing(handbook)] == ["AGENTS.md"]

    await does(ann, write("a", "agent"))
    gateway.files("a")[0].write_text("later")
    await orders(ann, "/undo", "came later")
    await gateway.restart(permissions={"telegram:7": "read-only"})
    await ann.taps("Overwrite")
    await ann.sees("You can only read files here")
    assert contents(gateway) == {"a": "later"}


async def test_a_question_stays_about_its_turn_while_a_group_goes_on(
    gateway, telegram, does, ann, bob
):
    gateway.allow(team := telegram.group("Team"))
    await gateway.start()
    await does(ann, write("a", "agent"), chat=team)
    gateway.files("a")[0].write_text("later")
    await orders(ann, "/undo", "came later", team)
    await does(bob, write("b", "Bob's"), chat=team)
    await ann.taps("Overwrite", on=team)
    await team.sees("Reverted")
    assert contents(gateway) == {"b": "Bob's"}


async def test_rewind_takes_files_and_conversation_back(gateway, model, does, ann):
    await gateway.start()
    await orders(ann, "/rewind", "nothing to go back to")
    await does(ann, write("a", "one"), saying="draft it")
    await does(ann, write("a", "two"), write("b", "two"), saying="again")
    await does(ann, write("a", "three"), saying="again")
    await orders(ann, "/rewind 4", "1 to 3")
    ann.says("/rewind")
    await ann.is_offered("again (2)", "draft it")
    await gateway.restart()
    gateway.files("b")[0].write_text("later")
    await ann.taps("again")
    await ann.taps("Overwrite")
    await ann.sees("We are back to before “again”")
    assert contents(gateway) == {"a": "one"}
    await gateway.restart()
    await orders(ann, "hello", "You said")
    said = "\n".join(text for _, text in model.requests[-1].turns)
    assert "draft it" in said
    assert "again" not in said

    await orders(ann, "/rewind 2", "back to before “draft it”")
    assert contents(gateway) == {}
    await orders(ann, "/undo", "There are no changes")


async def test_a_further_folder_is_covered_too(gateway, tmp_path, does, ann, bob):
    (out := tmp_path / "out").mkdir()
    (out / "a").write_text("old")
    await gateway.start(profiles={"writer": {"write": str(out)}}, permissions={"member": "writer"})
    await does(ann, write(f"{out}/a", "new"))
    await orders(bob, "/undo", "There are no changes")
    await orders(ann, f"/undo {out}/a", "Reverted")
    assert (out / "a").read_text() == "old"


async def test_a_checkpoint_that_cannot_be_written_is_owned_up_to(gateway, does, ann):
    await gateway.start()
    await does(ann, write("a", "one"))
    [copies] = gateway.home.rglob("copies")
    copies.rename(aside := copies.with_name("aside"))
    copies.touch()
    await does(ann, write("b", "two"))
    copies.unlink()
    aside.rename(copies)
    await orders(ann, "/undo", "The last changes could not be checkpointed")
    assert contents(gateway) == {"a": "one", "b": "two"}
    await orders(ann, "/undo", "Reverted")
    assert contents(gateway) == {"b": "two"}


async def test_what_a_command_did_is_undone_with_its_repository(gateway, does, ann):
    def run(command):
        return does(ann, call("terminal", command=command))

    await gateway.start(sandbox={"kind": "auto"})
    await run("git init -q repo && cd repo && echo '*' > .gitignore && echo one > f && ln -s f l")
    before = {path: path.read_bytes() for path in gateway.files()}
    await run("rm -r repo && mkfifo pipe && echo x > \"$(printf 'odd\\377\\nname')\"")
    shown = await orders(ann, "/diff", "The last changes")
    assert "+ odd\\xff\\nname\n+ pipe\n- repo/.gitignore\n- repo/f\n" in shown
    await orders(ann, "/undo", "Reverted")
    assert {path: path.read_bytes() for path in gateway.files()} == before
    assert "No commits yet" in (await run("git -C repo status"))[0]


@pytest.mark.parametrize("ending", ["stop", "kill"])
async def test_a_command_that_is_cut_short_can_be_undone(gateway, model, does, ann, ending):
    await gateway.start(sandbox={"kind": "auto"})
    await does(ann, write("a", "one"))
    model.will(call("terminal", command="echo two > a; touch b; sleep 600"))
    ann.says("go")
    await until(lambda: gateway.files("b"))
    if ending == "stop":
        await orders(ann, "/stop", "Stopped")
        ann.says("/undo")
    else:
        model.will(say("Interrupted"))
        await gateway.restart()
        await ann.sees("Interrupted")
        await orders(ann, "/undo", "may be someone else's: a, b")
        await ann.taps("Overwrite")
    await ann.sees("Reverted")
    assert contents(gateway) == {"a": "one"}


async def test_a_running_command_neither_delays_nor_takes_anothers_write(
    gateway, model, handbook, does, ann, bob
):
    await gateway.start(sandbox={"kind": "auto"})
    await joins(ann, bob)
    model.will(call("terminal", command="touch ann; until [ -e bob ]; do sleep .05; done"))
    ann.says("go")
    await until((handbook / "ann").exists)
    model.respond = lambda _: say("Done")
    model.will(write("bob", "Bob's"))
    bob.says("go")
    await bob.sees("Done")
    await ann.sees("Done")
    await orders(ann, "/undo", "Reverted")
    assert [path.name for path in gateway.listing(handbook)] == ["bob"]


async def test_what_anothers_background_command_may_have_done_is_asked_about(
    gateway, handbook, does, ann, bob
):
    await gateway.start(sandbox={"kind": "auto"})
    await joins(ann, bob)
    waits = "echo waiting; until [ -e ann ]; do sleep .05; done; touch bob; sleep 600"
    await does(bob, call("terminal", command=waits, background=True))
    await does(ann, call("terminal", command="touch ann; until [ -e bob ]; do sleep .05; done"))
    await orders(ann, "/undo", "may be someone else's: ann, bob")
    assert (handbook / "bob").exists()


async def test_a_file_too_large_to_copy_is_not_lost_by_undoing_its_move(gateway, does, ann):
    await gateway.start(sandbox={"kind": "auto"})
    await does(ann, write("notes", "one"), call("terminal", command="truncate -s 51M film log"))
    await does(ann, call("terminal", command="mv film holiday; gzip -1 log"))
    ann.says("/undo")
    shown = await ann.sees(lambda message: "holiday" in message.text)
    assert [path.name for path in gateway.files()] == ["holiday", "log.gz", "notes"]
    assert "for good: holiday, log.gz" in shown.text
    await ann.taps("Keep them")
    await ann.sees("Left as they are")
    await orders(ann, "/undo holiday", "for good: holiday")
    await ann.taps("Revert them anyway")
    await ann.sees("- holiday")
    assert [path.name for path in gateway.files()] == ["log.gz", "notes"]
