"""The file tools: confined, bounded, and kind to files as people save them."""

import contextlib
import os
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.roles import RoleProblem, load_role
from runtime.tools.files import FILE_TOOLS
from runtime.tools.tool import MAX_OUTPUT, Context, ToolError
from runtime.workspace import FileProblem, Workspace

read, write, edit, list_files, search = (tool.function for tool in FILE_TOOLS)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "mine").mkdir()
    return tmp_path / "mine"


@pytest.fixture
def here(folder):
    return Context(Workspace(folder))


def test_no_path_leads_outside(folder, here):
    (folder / "up").symlink_to(folder.parent)
    (folder / "peek").symlink_to("../secret")
    parts = ["..", ".", "", "~", "up", "peek", "secret", "mine", "a", "\0", str(folder.parent)]

    @given(st.lists(st.sampled_from(parts), min_size=1, max_size=6).map("/".join))
    def check(path):
        with contextlib.suppress(FileProblem):
            assert here.workspace.read(path) != b"secret"
        with contextlib.suppress(FileProblem):
            here.workspace.write(path, b"x")
        assert sorted(os.listdir(folder.parent)) == ["mine", "secret"]  # noqa: PTH208
        assert (folder.parent / "secret").read_text() == "secret"

    check()


def test_a_link_swapped_in_meanwhile_leads_nowhere(folder, here):
    (folder / "real").mkdir()
    (folder / "real/secret").write_text("harmless")
    (folder / "link").symlink_to(folder.parent)
    done, seen = threading.Event(), set()

    def swap():
        while not done.is_set():
            for name in ("real", "link"):
                (folder / name).rename(folder / "door")
                (folder / "door").rename(folder / name)

    swapper = threading.Thread(target=swap)
    swapper.start()
    for _ in range(5000):
        with contextlib.suppress(FileProblem):
            seen.add(here.workspace.read("door/secret"))
    done.set()
    swapper.join()
    assert b"secret" not in seen


@pytest.mark.parametrize("text", ["line é\n" * 20_000, "é" * 100_000], ids=["lines", "one line"])
def test_a_long_file_comes_whole_in_bounded_pages(here, text):
    write(here, "long.txt", text)
    whole, position = "", {}
    while position is not None:
        page = read(here, "long.txt", **position)
        assert len(page) <= MAX_OUTPUT
        part, more, hint = page.partition("\n[The file goes on")
        whole += part
        position = {k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", hint)} if more else None
    assert whole == text


def test_an_edit_keeps_the_mark_the_line_ends_and_the_mode(folder, here):
    (file := folder / "run.sh").write_bytes(b"\xef\xbb\xbfa\r\nb\r\n")
    file.chmod(0o750)
    assert read(here, "run.sh") == "a\nb\n"
    edit(here, "run.sh", "a\nb", "a\nc\nb")
    assert file.read_bytes() == b"\xef\xbb\xbfa\r\nc\r\nb\r\n"
    assert file.stat().st_mode & 0o777 == 0o750


def test_each_mistake_is_named(folder, here):
    write(here, "a/b.txt", "x x")
    (folder / "gbk.txt").write_bytes("你好".encode("gbk"))
    os.mkfifo(folder / "pipe")
    for cause, attempt in {
        "does not exist": lambda: read(here, "nope"),
        "is a folder": lambda: read(here, "a"),
        "not a regular file": lambda: read(here, "pipe"),
        "ends before line 2": lambda: read(here, "a/b.txt", line=2),
        "not utf-8 text": lambda: read(here, "gbk.txt"),
        "2 times": lambda: edit(here, "a/b.txt", "x", "y"),
        "is not in": lambda: edit(here, "a/b.txt", "z", "y"),
        "Not a directory": lambda: write(here, "a/b.txt/c", ""),
        "not a valid regular expression": lambda: search(here, "("),
    }.items():
        with pytest.raises((ToolError, FileProblem), match=cause) as caught:
            attempt()
        assert str(folder) not in str(caught.value)
    assert read(here, "gbk.txt", encoding="gbk") == "你好"
    for slow in ("PunyCode", "idna"):  # their time grows with the square of the size
        with pytest.raises(ToolError, match="no text encoding"):
            read(here, "gbk.txt", encoding=slow)
    assert read(here, "a/b.txt") == "x x"


def test_a_shared_folder_that_is_gone_is_not_made_anew(folder):
    with pytest.raises(FileProblem, match="folder is missing"):
        Workspace(folder, shared=folder.parent / "unmounted").write("a.txt", b"x")


def test_listing_and_searching_are_bounded(folder, here):
    for number in range(400):
        (folder / f"{number}.txt").write_text("a" * 5000 + "!\n")
    assert list_files(here).count("\n") == 300
    assert search(here, "^(a+)+$") == "No matches."
    found = search(here, "A!")
    assert found.endswith("[Stopped early: narrow the pattern or the path]")
    assert len(found) < MAX_OUTPUT


def test_a_role_reads_the_same_however_it_was_saved(folder):
    text = "---\ndescription: 厨师\ntools: read_file, list_files\n---\nCook.\n"
    (folder / "plain.md").write_text(text)
    (folder / "windows.MD").write_bytes(("\ufeff\n" + text).replace("\n", " \r\n").encode())
    assert load_role(folder, "windows") == load_role(folder, "plain")
    assert load_role(folder, "plain").tools == {"read_file", "list_files"}
    (folder / "open.md").write_text("---\ntools: []\nCook.")
    with pytest.raises(RoleProblem, match="no closing"):
        load_role(folder, "open")
