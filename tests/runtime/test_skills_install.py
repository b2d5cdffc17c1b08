"""Installing skills from folders and from repositories on this machine."""

import os
import subprocess
from pathlib import Path

import pytest

from runtime.skills.install import install
from runtime.skills.library import Library
from runtime.skills.skill import SkillProblem
from runtime.skills.source import opened
from tests.standins.skills import text, write_skill


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return tmp_path / "shelf"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def add(given, shelf, force=False):
    with opened(str(given)) as source:
        return install(source, shelf, force)


def files(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def commit(folder):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], [*who, "commit", "-m", "Add"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    return folder.as_uri()


def test_a_repository_that_is_one_skill(source, shelf):
    source.mkdir()
    (source / "SKILL.md").write_text(text("No Usable Name"))
    (source / "run.sh").write_text("true")
    (source / "run.sh").chmod(0o700)
    add(commit(source), shelf)
    assert sorted(files(shelf)) == ["source/SKILL.md", "source/run.sh"]
    assert (shelf / "source/run.sh").stat().st_mode & 0o7777 == 0o755


def test_a_repository_of_several_or_one_folder_of_it(source, shelf, tmp_path):
    write_skill(source / "skills/office", "pdf")
    write_skill(source / ".agents/skills", "tea")
    write_skill(source / "z/old/copies", "pdf")
    url = commit(source)
    page = "http://127.0.0.1:1/org/repo"
    (tmp_path / "gitconfig").write_text(f'[url "{url}"]\ninsteadOf = {page}\n')
    assert [skill.name for skill in add(f"{page}/tree/main/skills/office", shelf).skills] == ["pdf"]
    with pytest.raises(SkillProblem, match="no folder"):
        add(f"{page}/tree/main/../..", shelf)
    installed = add(url, shelf, force=True)
    assert names(shelf) == ["pdf", "tea"]
    assert [broken.where for broken in installed.skipped] == ["source/z/old/copies/pdf"]


def test_no_link_is_followed_out_of_the_source(source, shelf, tmp_path):
    outside = write_skill(tmp_path / "outside", "secret")
    (write_skill(source, "good") / "LICENSE").symlink_to("../LICENSE")
    (source / "LICENSE").write_text("MIT")
    (source / "elsewhere").symlink_to(outside)
    links = {"file": outside / "SKILL.md", "folder": outside, "git": "../.git/config"}
    for name, target in (links | {"circle": ".", "dangling": "gone", "self": "link"}).items():
        (write_skill(source, name) / "link").symlink_to(target)
    installed = add(commit(source), shelf)
    assert files(shelf) == {"good/SKILL.md": text("good"), "good/LICENSE": "MIT"}
    assert not (shelf / "good/LICENSE").is_symlink()
    out = {Path(b.where).name for b in installed.skipped if "leads out of the source" in b.cause}
    assert (out, len(installed.skipped)) == (links.keys(), 6)


def test_pipes_and_huge_skills_are_skipped(source, shelf):
    os.mkfifo(write_skill(source, "pipe") / "pipe")
    with (write_skill(source, "huge") / "data").open("wb") as file:
        file.truncate(101 << 20)
    huge, pipe = add(source, shelf).skipped
    assert "100 MB" in huge.cause
    assert "not a regular file" in pipe.cause
    assert names(shelf) == []


def test_a_clash_or_a_failure_changes_nothing(source, shelf, monkeypatch):
    write_skill(shelf, "a", "Old").rename(shelf / "renamed")
    (write_skill(shelf, "b", "Old") / "stale.txt").touch()
    for name in "abc":
        write_skill(source, name, "New")
    before = files(shelf)
    with pytest.raises(SkillProblem, match="already installed: b, renamed"):
        add(source, shelf)
    assert files(shelf) == before

    def rename(path, target):
        if target == shelf / "c":
            raise OSError("No space left")
        path.replace(target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "rename", rename)
        with pytest.raises(OSError, match="No space left"):
            add(source, shelf, force=True)
    assert files(shelf) == before
    add(source, shelf, force=True)
    assert files(shelf) == files(source)


def test_what_a_killed_install_moved_aside_comes_back(source, shelf):
    write_skill(shelf / ".adding/old", "kept")
    write_skill(shelf / ".adding/new", "half")
    assert not Library({"skills": shelf}).find(None).skills
    add(write_skill(source, "other"), shelf)
    assert names(shelf) == ["kept", "other"]


@pytest.mark.parametrize("given", ["--upload-pack=true", "ext::true", "ssh://-v/x", "nowhere", ""])
def test_a_source_is_never_an_option_or_a_command(given, shelf):
    with pytest.raises(SkillProblem, match="neither a folder nor a git URL"):
        add(given, shelf)


def test_a_failed_clone_says_why_without_the_password(shelf, tmp_path):
    site = "http://ann:hunter2@127.0.0.1:1/"
    (tmp_path / "gitconfig").write_text(f'[url "{tmp_path.as_uri()}/"]\ninsteadOf = {site}\n')
    with pytest.raises(SkillProblem, match="does not appear to be a git repository") as raised:
        add(f"{site}gone", shelf)
    assert "hunter2" not in str(raised.value)
    assert not shelf.exists()
