"""A vault's notes, and its sync with a bare repository."""

import os
import random
import re
import shutil
import unicodedata

import pytest

from runtime.connections.sync import Clone
from runtime.connections.vault import Vault
from runtime.tools.tool import ToolError
from runtime.workspace import FileProblem
from tests.standins.connections import Devices, git, notes_in, save

LIST = "".join(f"line {n}\n" for n in range(10))


def nfd(text):
    return unicodedata.normalize("NFD", text)


def version_of(vault, path):
    return re.search(r"version (\w+)", vault.read(path, 1, 1))[1]


def sync(devices, seconds=30):
    clone = Clone(devices.vault, seconds)
    with clone.held():
        clone.sync()
    return "\n".join(clone.report())


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def test_a_note_is_found_however_it_is_spelt_and_keeps_its_form(tmp_path):
    name = nfd("Café/Crème 1.2.md")
    save(tmp_path, {name: nfd("\ufeff# Brûlée\r\nSugar\r\n"), "a/Twin.md": "", "b/twin.md": ""})
    vault = Vault(tmp_path)
    for spelling in ("CAFÉ/crème 1.2.MD", "/café/Crème 1.2", "[[crème 1.2#Top|it]]"):
        assert vault.read(spelling, 1, 1).endswith(nfd("]\n# Brûlée\nSugar\n"))
    assert vault.search("BRÛLÉE", "café") == nfd(f"{name}:1: # Brûlée")
    with pytest.raises(ToolError, match=r"any of: a/Twin\.md, b/twin\.md"):
        vault.read("twin", 1, 1)

    vault.edit("café/crème 1.2", "Brûlée\nSugar", "Flan\nEggs")
    vault.edit("café/crème 1.2", "", "Milk")
    assert notes_in(tmp_path)[name] == "\ufeff# Flan\r\nEggs\r\nMilk\r\n"
    vault.write("café/crème 1.2", "A\nB\n", version_of(vault, name))
    vault.write(nfd("CAFÉ/Thé"), "Tea", "")
    assert notes_in(tmp_path / nfd("Café")) == {
        nfd("Crème 1.2.md"): "\ufeffA\r\nB\r\n",
        "Thé.md": "Tea",
    }


def test_a_note_is_only_replaced_as_it_was_read(tmp_path):
    save(tmp_path, {"a.md": "one"})
    vault = Vault(tmp_path)
    version = version_of(vault, "a")
    with pytest.raises(ToolError, match=r"a\.md exists"):
        vault.write("A", "mine", "")
    save(tmp_path, {"a.md": "two"})
    with pytest.raises(ToolError, match="has changed since"):
        vault.write("a", "mine", version)
    version = version_of(vault, "a")
    with pytest.raises(ToolError, match="hidden from you"):
        vault.write("a", "My key is [REDACTED]", version)
    assert vault.write("a", "mine", version) == vault.write("a", "mine", version)  # after a crash
    save(tmp_path, {"a.md": None})
    with pytest.raises(ToolError, match="moved or deleted"):
        vault.write("a", "mine", version)


def test_settings_and_what_lies_outside_are_out_of_reach(tmp_path):
    root = tmp_path / "vault"
    save(tmp_path, {"vault/.git/x.md": "key", "vault/.obsidian/x.md": "key", "outside.md": "key"})
    save(root, {"run.sh": "", "note.md": ""})
    (root / "link").symlink_to(".git")
    (root / "link.md").symlink_to(".obsidian/x.md")
    (root / "out.md").symlink_to("../outside.md")
    vault, before = Vault(root), sorted(tmp_path.rglob("*"))
    hidden = [".git/x.md", ".GIT/hooks/a.md", "a/../.obsidian/x.md", "a/.git/b.md", "\u200c.git/a"]
    hidden += [".gitattributes", "link/x.md", "LINK.md", "out.md", "../outside.md", "~/.git/x.md"]
    for path in hidden:
        with pytest.raises(FileProblem, match=r"hidden|outside"):
            vault.read(path, 1, 1)
    for path in [*hidden, "run.sh", "What? No.md", "git~1/a.md", "nul", "", "note.md/a.md"]:
        with pytest.raises((FileProblem, ToolError)):
            vault.edit(path, "", "text")
    assert "key" not in vault.search("key", ".")
    assert ".git" not in vault.listing(".")
    assert sorted(tmp_path.rglob("*")) == before


def test_every_kind_of_conflict_keeps_both_sides(tmp_path):
    start = {"apart.md": LIST, "é.md": "old\n", "gone.md": "a\n", "left.md": "b\n"}
    devices = Devices(tmp_path, start | {"moved.md": LIST.upper()})
    devices.phone_saves(
        {"apart.md": f"top\n{LIST}", "é.md": "phone\n", "new.md": "phone's\n", "gone.md": None}
        | {"left.md": "edited there\n", "moved.md": None, "to.md": LIST.upper(), "x.md/in.md": "in"}
    )
    save(
        devices.vault,
        {"apart.md": f"{LIST}end\n", "é.md": "bot\n", "new.md": "bot's\n", "left.md": None}
        | {"gone.md": "edited here\n", "moved.md": f"{LIST.upper()}more\n", "x.md": "file"},
    )
    report = sync(devices)
    git(devices.phone, "pull")
    files = git(devices.phone, "ls-files").splitlines()
    assert {re.sub(r" \w{8}\)", ")", n): (devices.phone / n).read_text() for n in files} == {
        "apart.md": f"top\n{LIST}end\n",
        "é.md": "phone\n",
        "é (conflict).md": "bot\n",
        "new.md": "phone's\n",
        "new (conflict).md": "bot's\n",
        "gone.md": "edited here\n",
        "left.md": "edited there\n",
        "to.md": f"{LIST.upper()}more\n",
        "x.md/in.md": "in",
        "x.md~HEAD": "file",
    }
    assert report.count("Conflict: ") == 5
    assert git(devices.vault, "status", "--short", "--branch") == "## main...origin/main\n"


def test_an_empty_remote_then_offline_then_back_and_no_hook_runs(tmp_path):
    devices = Devices(tmp_path)
    for hook in ("pre-commit", "pre-push", "reference-transaction", "post-index-change"):
        save(devices.vault, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
        (devices.vault / ".git/hooks" / hook).chmod(0o755)
    save(devices.vault, {"a.md": "a", ".git/info/exclude": "own.md\n", "own.md": "only here"})
    assert sync(devices) == ""
    devices.remote.rename(tmp_path / "away")
    save(devices.vault, {"b.md": "b"})
    assert sync(devices).startswith("Not synced (git fetch: ")
    (tmp_path / "away").rename(devices.remote)
    devices.phone_saves({"own.md": "the phone's"})
    assert "own.md is ignored here" in sync(devices)
    (devices.vault / "own.md").rename(devices.vault / "kept.md")
    assert sync(devices) == ""
    expected = {"a.md": "a", "b.md": "b", "own.md": "the phone's", "kept.md": "only here"}
    assert devices.on_phone() == notes_in(devices.vault) == expected
    assert not (tmp_path / "ran").exists()

    git(devices.vault, "config", "remote.origin.uploadpack", "sleep 30 #")
    assert "git fetch took over 0.2 s" in sync(devices, 0.2)


def test_a_kill_at_any_step_loses_nothing(tmp_path, monkeypatch):
    """A `git` that dies at its nth change, leaving its lock, and in a checkout half of a note."""
    (first := tmp_path / "0").mkdir()
    devices = Devices(first, {"a.md": LIST, "b.md": "old\n", "c.md": LIST})
    devices.phone_saves({"a.md": f"top\n{LIST}", "b.md": "phone\n", "c.md": f"top\n{LIST}"})
    save(devices.vault, {"a.md": f"{LIST}end\n", "b.md": "bot\n"})
    git(devices.vault, "remote", "set-url", "origin", "../remote")
    dying = f"""#!/bin/sh
        case "$*" in *"$DIES_AT"*)
            case "$*" in *" -m -u "*) {shutil.which("git")} "$@"; echo top > c.md; rm a.md;; esac
            touch .git/index.lock .git/refs/heads/main.lock; kill -9 $$;;
        esac
        exec {shutil.which("git")} "$@"
    """
    save(tmp_path, {"bin/git": dying})
    (tmp_path / "bin/git").chmod(0o755)
    steps = [" commit -", " write-tree", " -m -u ", "peergate: sync", "update-ref -d", " push -"]
    for number, step in enumerate(steps, 1):
        folder = shutil.copytree(first, tmp_path / str(number))
        devices.vault, devices.remote = folder / "vault", folder / "remote"
        with monkeypatch.context() as patch:
            patch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
            patch.setenv("DIES_AT", step)
            assert "Not synced" in sync(devices), step
        assert "Not synced" not in sync(devices), step
        notes = notes_in(devices.vault)
        assert (notes["a.md"], notes["c.md"]) == (f"top\n{LIST}end\n", f"top\n{LIST}"), step
        assert {"phone\n", "bot\n"} <= set(notes.values()), step
        assert git(devices.remote, "rev-parse", "main") == git(devices.vault, "rev-parse", "HEAD")


def test_no_line_written_on_either_side_is_ever_lost(tmp_path):
    chance, written = random.Random(1), set()
    devices = Devices(tmp_path, {"a.md": LIST})

    def edited(notes):
        name = chance.choice(["a.md", "a.md", "b.md"])
        lines = notes.get(name, "").splitlines(keepends=True)
        lines.insert(chance.choice([0, len(lines)]), line := f"edit {len(written)}\n")
        written.add(line)
        return {name: "".join(lines)}

    for _ in range(5):
        devices.phone_saves(edited(devices.on_phone()))
        save(devices.vault, edited(notes_in(devices.vault)))
        assert "Not synced" not in sync(devices)
    everything = "".join(devices.on_phone().values())
    assert written <= set(everything.splitlines(keepends=True))
    assert "<<<<" not in everything
