"""Checkpoints of a folder that is changed as a shell would change it."""

import asyncio
import contextlib
import itertools
import os
import random
import shutil
import stat
import threading
import time

import pytest

from runtime.checkpoints import ledger, scan
from runtime.checkpoints.keeper import Keeper
from runtime.checkpoints.ledger import Author
from runtime.checkpoints.patch import Pair, make_patch
from runtime.checkpoints.timeline import Place, Timeline
from runtime.workspace import MAX_FILE, Workspace


class Folder:
    def __init__(self, path):
        self.root, self.outside, self.kept = path / "root", path / "outside", path / "kept"
        self.root.mkdir()
        self.outside.mkdir()
        self.turns = itertools.count(1)
        self.restart()

    def __truediv__(self, name):
        return self.root / name

    def restart(self):
        self.keeper = Keeper()
        self.store = self.keeper.store(self.kept, self.root)

    def turn(self, *parts, peer=1):
        return self.keeper.watching(self.store, Author(peer, peer, next(self.turns)), parts)

    def timeline(self, peer=1, turn=None):
        asker = Author(peer, peer, turn or next(self.turns))
        return Timeline(asker, Workspace(self.root), {Place(self.store, ""): self.store.read()})

    def undo(self, words="", since=0, meanwhile=lambda: None, **who):
        """Keeps whatever it would have to ask about. Returns each path's outcome."""
        timeline = self.timeline(**who)
        selection = timeline.since(since) if since else timeline.last(words)
        for reversal in selection.reversals.values():
            self.store.check(reversal)
            selection.exclude(timeline.workspace)
            selection.keep_conflicts()
            meanwhile()
            self.store.revert(reversal, timeline.asker)
        return {line.name: line.outcome for line in selection.lines()}

    def state(self):
        found = {}
        for top, folders, files in os.walk(self.root):
            for path in (self.root / top / name for name in folders + files):
                mode = path.lstat().st_mode
                held = path.read_bytes() if stat.S_ISREG(mode) else None
                found[path] = mode, path.readlink() if stat.S_ISLNK(mode) else held
        return found

    def copies(self):
        return {path.read_bytes() for path in self.store.copies.folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


NAMES = ["a", "b", ".git", ".gitignore", "-rf *\n", "名", os.fsdecode(b"\xff")]


def meddle(folder, dice):
    state = folder.state()
    places = [folder.root, *sorted(p for p, (mode, _) in state.items() if stat.S_ISDIR(mode))]
    path, action = dice.choice(places) / dice.choice(NAMES), dice.randrange(7)
    if path in state and stat.S_ISREG(state[path][0]) and action < 2:
        was = path.stat()
        if action:
            path.chmod(dice.choice([0o600, 0o755]))
        else:  # neither its size nor its time gives it away
            path.write_bytes(dice.randbytes(was.st_size))
            os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
        return
    if path in state:
        shutil.rmtree(path) if path in places else path.unlink()
    if action in (0, 1, 2):
        path.write_bytes(dice.choice([b"", b"*\n", dice.randbytes(9)]))
    elif action in (3, 4):
        path.mkdir()
    elif action == 5:
        path.symlink_to(dice.choice([folder.outside, "a", "..", "nowhere"]))


@pytest.mark.parametrize("seed", range(12))
async def test_undo_and_rewind_bring_back_exactly_what_was_there(folder, seed):
    dice, before = random.Random(seed), {}
    for _ in range(20):
        meddle(folder, dice)
    for turn in range(1, 7):
        before[turn] = folder.state()
        async with folder.turn():
            for _ in range(dice.randint(3, 9)):
                meddle(folder, dice)
    before[7] = folder.state()
    folder.restart()
    for turn in (6, 5):
        assert set(folder.undo().values()) == {"reverted"}
        assert folder.state() == before[turn]
    for turn in (7, dice.randint(2, 4), 1):  # the first takes back the two undos
        assert set(folder.undo(since=turn).values()) == {"reverted"}
        assert folder.state() == before[turn]
    assert folder.undo() == {}
    assert list(folder.outside.iterdir()) == []


async def test_a_rewrite_that_hides_its_time_is_seen_in_a_file_that_was_not_read_again(folder):
    (file := folder / "a").write_text("one")
    was = file.stat()
    await asyncio.sleep(0.1)
    async with folder.turn():
        assert folder.store.read().tree[b"a"].settled
        file.write_text("two")
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert folder.undo() == {"a": "reverted"}
    assert file.read_text() == "one"


async def test_pipes_and_huge_files_are_not_read_and_are_named_when_lost(folder):
    def sparse(name):
        (folder / name).touch()
        os.truncate(folder / name, 1 << 40 if name == "new" else MAX_FILE + 1)

    sparse("old")
    os.mkfifo(folder / "old pipe")
    async with folder.turn():
        (folder / "old").unlink()
        (folder / "old pipe").unlink()
        sparse("new")
        os.mkfifo(folder / "new pipe")
    lost = {"old": "no_copy", "old pipe": "no_copy"}
    assert folder.undo() == {"new": "kept", "new pipe": "reverted"} | lost
    assert (list(folder.root.iterdir()), folder.copies()) == ([folder / "new"], set())


async def test_files_moved_out_of_a_folder_that_was_too_deep_are_asked_about(folder, monkeypatch):
    monkeypatch.setattr(scan, "MAX_DEPTH", 2)
    (folder / "a/b").mkdir(parents=True)
    (folder / "a/b/only").write_text("copy")
    async with folder.turn():
        (folder / "a/b").rename(folder / "b")
    assert folder.undo()["b/only"] == "kept"


async def test_files_that_were_past_the_limit_are_never_taken_for_new(folder, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ITEMS", 10)
    (folder / "many").mkdir()
    for number in range(12):
        (folder / f"many/{number}").touch()
    async with folder.turn():
        (folder / "note").touch()
        for number in range(8):
            (folder / f"many/{number}").unlink()
    assert folder.timeline().last().unlisted == ["many"]
    assert folder.undo() == {"note": "reverted"}
    assert len(list((folder / "many").iterdir())) == 4


async def test_a_link_swapped_in_leads_no_read_or_write_outside(folder):
    (folder.outside / "f").write_text("secret")
    (inner := folder / "d").mkdir()
    (inner / "f").write_text("mine")
    async with folder.turn():
        (inner / "f").write_text("changed")

    def swap():
        inner.rename(folder / "aside")
        inner.symlink_to(folder.outside)

    def swap_back():
        inner.unlink()
        (folder / "aside").rename(inner)

    assert folder.undo(meanwhile=swap) == {"d/f": "failed"}
    swap_back()
    done = threading.Event()

    def flicker():
        while not done.is_set():
            swap()
            swap_back()

    (thread := threading.Thread(target=flicker)).start()
    try:
        for _ in range(30):
            async with folder.turn():
                assert b"secret" not in folder.copies()
    finally:
        done.set()
        thread.join()
    assert [path.read_text() for path in folder.outside.iterdir()] == ["secret"]


async def test_a_change_at_the_last_moment_and_a_later_file_in_a_new_folder_stay(folder):
    async with folder.turn():
        (folder / "d").mkdir()
        (folder / "a").write_text("turn")
    (folder / "d/later").touch()
    outcomes = folder.undo(meanwhile=lambda: (folder / "a").write_text("just now"))
    assert outcomes == {"a": "kept", "d/": "occupied"}
    assert (folder / "a").read_text() == "just now"
    assert (folder / "d/later").exists()


async def test_overlapping_calls_are_told_apart_or_else_asked_about(folder):
    async with folder.turn(peer=1):
        (folder / "first").touch()
        async with folder.turn("written", peer=2):
            (folder / "written").touch()
        async with folder.turn(peer=3):
            (folder / "either").touch()
    assert folder.undo(peer=1) == {"first": "reverted", "either": "kept"}
    assert folder.undo(peer=3) == {"either": "kept"}
    assert folder.undo(peer=2) == {"written": "reverted"}


async def test_anothers_change_between_two_calls_of_a_turn_is_asked_about(folder):
    for text in ("one", "two"):
        async with folder.keeper.watching(folder.store, Author(1, 1, 99), ("a",)):
            (folder / "a").write_text(text)
        if text == "one":
            (folder / "a").write_text("another's")
    assert folder.undo() == {"a": "kept"}


async def test_an_undo_that_is_run_again_takes_back_no_more(folder):
    for name in "ab":
        async with folder.turn(name):
            (folder / name).touch()
    assert folder.undo(turn=50) == folder.undo(turn=50) == {"b": "reverted"}
    assert (folder / "a").exists()


async def test_a_call_that_is_cancelled_as_it_begins_leaves_nothing_open(folder):
    async def work():
        async with folder.turn():
            await asyncio.Event().wait()

    task = asyncio.create_task(work())
    await asyncio.sleep(0)
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task
    (folder / "later").touch()
    assert folder.undo() == {}


async def test_a_damaged_copy_is_not_restored(folder):
    (folder / "a").write_text("one")
    async with folder.turn("a"):
        (folder / "a").write_text("two")
    for copy in folder.store.copies.folder.iterdir():
        copy.write_text("bad")
    assert folder.undo() == {"a": "no_copy"}
    assert (folder / "a").read_text() == "two"


async def test_checkpoints_are_pruned_by_count_size_and_age(folder, monkeypatch):
    async def writes(name, text, peer=1):
        async with folder.turn(name, peer=peer):
            (folder / name).write_text(text)

    monkeypatch.setattr(ledger, "MAX_CHECKPOINTS", 3)
    monkeypatch.setattr(ledger, "MAX_BYTES", 100_000)
    await writes("b", "other", peer=2)
    for number in range(6):
        await writes("a", str(number))
    assert folder.copies() == {b"other", b"2", b"3", b"4", b"5"}
    assert [folder.timeline().since(turn).incomplete for turn in (4, 5)] == [True, False]

    await writes("c", "x" * 90_000)
    assert folder.copies() == {b"other", b"x" * 90_000}

    async with folder.turn():
        pass
    later = time.time() + ledger.MAX_AGE + 60
    monkeypatch.setattr(time, "time", lambda: later)
    await folder.keeper.expire(folder.kept)
    assert (folder.undo(), folder.copies()) == ({}, set())


async def test_a_diff_shows_text_modes_and_links_and_names_the_rest(folder):
    (folder / "text").write_text("one\ntwo\n")
    (folder / "text").chmod(0o644)
    async with folder.turn():
        (folder / "text").write_text("one\n二")
        (folder / "text").chmod(0o755)
        (folder / "link").symlink_to("text")
        (folder / "binary").write_bytes(b"\0\1")
    copies, lines = bytes(folder.store.copies.folder), folder.timeline().last().lines()
    patch = await make_patch([Pair(n.name, copies, n.change.before, n.change.after) for n in lines])
    assert patch.left_out == ["binary"]
    assert patch.text == (
        "--- /dev/null\n+++ b/link\n@@ -0,0 +1 @@\n+-> text\n"
        "mode 644 => 755 text\n--- a/text\n+++ b/text\n@@ -1,2 +1,2 @@\n one\n-two\n+二\n"
        "\\ No newline at end of file\n"
    )
