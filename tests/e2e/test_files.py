"""Files go in and out of a peer's workspace, and nowhere else."""

from tests.standins.marks import both_wires
from tests.standins.models import call, reply, say
from tests.standins.serving import until


@both_wires
async def test_a_document_is_read_edited_and_sent_back(gateway, model, ann):
    path = "uploads/菜单 v1.txt"
    looks = [call("read_file", path=path), call("list_files"), call("search_files", pattern="TEA")]
    model.will(reply("Looking", calls=looks))
    edit = call("edit_file", path=path, old="tea\ncake", new="coffee\ncake")
    model.will(reply(calls=[edit, call("send_file", path=path)]), say("Here it is"))
    await gateway.start()
    ann.sends_file("菜单 v1.txt", b"soup\r\ntea\r\ncake\r\n", caption="swap tea for coffee")
    await ann.sees("Here it is")

    assert f"[Attachment saved as {path} (17 bytes)]" in model.requests[0].user_text
    assert model.requests[1].results == [
        "soup\ntea\ncake\n",
        f"uploads/\n{path} (17 bytes)",
        f"{path}:2: tea",
    ]
    looking, document, _ = ann.replies()
    assert looking.text == "Looking"
    assert document.file.name == "菜单 v1.txt"
    assert document.file.data == b"soup\r\ncoffee\r\ncake\r\n"


async def test_uploads_never_replace_or_escape(gateway, telegram, ann):
    await gateway.start()
    telegram.bad_gateway(methods="download")
    for name, data in [("a.txt", b"1"), ("a.txt", b"2"), ("a.txt", b"1"), ("../../SOUL.md", b"3")]:
        ann.sends_file(name, data)
        await ann.sees("You said")
    saved = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in gateway.files()}
    assert saved == {"uploads/a.txt": b"1", "uploads/a-2.txt": b"2", "uploads/SOUL.md": b"3"}

    ann.sends_file("film.mkv", bytes(21 << 20), caption="watch this")
    await ann.sees("I could not save film.mkv: the limit here is 20 MB.")
    await ann.sees("You said: watch this")


async def test_no_tool_reaches_another_peer_or_the_home(gateway, model, ann, bob):
    model.will(call("write_file", path="diary.txt", content="Ann's secret"), say("Saved"))
    await gateway.start()
    ann.says("save")
    await ann.sees("Saved")
    [diary] = gateway.files()
    (bobs := gateway.home / "peers/2/workspace").mkdir(parents=True)
    (bobs / "link").symlink_to(diary.parent)
    calls = []
    for path in (
        str(diary),
        "../../1/workspace/diary.txt",
        "link/diary.txt",
        "~/../../../config.toml",
    ):
        calls += [call(tool, path=path) for tool in ("read_file", "send_file", "list_files")]
        calls += [call("write_file", path=path, content="x")]
        calls += [call("edit_file", path=path, old="s", new="x", everywhere=True)]
        calls += [call("search_files", path=path, pattern="secret")]
    model.will(reply(calls=[*calls, call("search_files", pattern="secret")]), say("Nothing"))
    bob.says("snoop")
    await bob.sees("Nothing")
    *refused, searched = model.requests[-1].results
    assert len(refused) == 24
    assert all("outside the workspace" in result for result in refused)
    assert searched.startswith("No matches.")
    assert diary.read_text() == "Ann's secret"
    assert len(bob.replies()) == 1


async def test_secrets_are_kept_from_the_model_and_the_chat(gateway, model, telegram, ann):
    model.will(call("read_file", path="uploads/env"), say(f"The token is {telegram.token}"))
    await gateway.start()
    ann.sends_file("env", f"KEY={model.key}".encode())
    await ann.sees("[REDACTED]")
    assert model.requests[1].results == ["KEY=[REDACTED]"]
    assert model.key not in model.requests[1].text


async def test_a_file_with_a_command_as_its_caption_is_kept(gateway, ann):
    await gateway.start()
    ann.sends_file("a.txt", b"1", caption="/whoami")
    await ann.sees("Rights")
    await ann.sees("uploads/a.txt")


async def test_a_file_that_keeps_crashing_the_process_is_given_up(gateway, telegram, model, ann):
    outage = telegram.bad_gateway(methods="getFile", times=10**6)
    ann.sends_file("a.txt", b"1")
    for _ in range(4):
        before = outage.hits
        await gateway.start()
        await until(lambda: outage.hits > before)  # noqa: B023
        gateway.kill()
    await gateway.start()
    await ann.sees("I gave up on that message")
    ann.says("hello")
    await ann.sees("You said: hello")
    assert len(ann.replies()) == 2
