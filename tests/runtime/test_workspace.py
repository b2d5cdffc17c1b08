"""The file tools, in folders where a shell is at work."""

import os

import pytest

from runtime import workspace as module
from runtime.workspace import FileProblem, Mount, Workspace


def test_a_link_does_not_unseal_a_read_only_folder_inside_a_writable_one(tmp_path):
    site, sealed = tmp_path / "site", tmp_path / "site/sealed"
    sealed.mkdir(parents=True)
    (sealed / "file").write_text("kept")
    (site / "link").symlink_to("sealed")
    workspace = Workspace(tmp_path / "own", mounts=(Mount(site, True), Mount(sealed, False)))
    with pytest.raises(FileProblem, match="can only be read"):
        workspace.write(f"{site}/link/file", b"changed")
    assert workspace.read(f"{site}/link/file") == b"kept"


def test_a_granted_folder_swapped_for_a_link_leads_nowhere(tmp_path, monkeypatch):
    granted, other = tmp_path / "granted", tmp_path / "other"
    for folder in (granted, other):
        folder.mkdir()
    (other / "diary").write_text("hush")
    locate = Workspace.locate

    def swapping(*arguments):
        found = locate(*arguments)
        granted.rmdir()
        granted.symlink_to(other)
        return found

    monkeypatch.setattr(Workspace, "locate", swapping)
    with pytest.raises(FileProblem, match="replaced by a link"):
        Workspace(tmp_path / "own", mounts=(Mount(granted, False),)).read(f"{granted}/diary")


def test_a_long_chain_of_links_is_refused(tmp_path):
    (tmp_path / "0").write_text("end")
    for n in range(1, 1200):
        (tmp_path / str(n)).symlink_to(str(n - 1))
    assert Workspace(tmp_path).read("40") == b"end"
    for path in ("41", "1199"):
        with pytest.raises(FileProblem, match="too many links"):
            Workspace(tmp_path).read(path)


def test_a_listing_survives_a_file_that_goes_meanwhile(tmp_path, monkeypatch):
    for name in ("going", "staying"):
        (tmp_path / name).touch()
    item = module._item

    def deleting(prefix, entry):
        if entry.name == "going":
            os.unlink(tmp_path / "going")  # noqa: PTH108
        return item(prefix, entry)

    monkeypatch.setattr(module, "_item", deleting)
    assert [each.path for each in Workspace(tmp_path).items(".")] == ["staying"]


def test_the_absolute_paths_that_a_shell_prints_are_understood(tmp_path):
    own, shared = tmp_path / "own", tmp_path / "shared"
    shared.mkdir()
    workspace = Workspace(own, shared)
    for root, name in ((own, "~/a"), (shared, "a")):
        workspace.write(f"{root}/a", name.encode())
        assert workspace.read(name) == name.encode()
    for path in (f"{shared}/AGENTS.md", f"{own}/../a", f"{own}2/a"):
        with pytest.raises(FileProblem, match=r"Only an owner|outside the workspace"):
            workspace.write(path, b"")
    with pytest.raises(FileProblem, match="can only be read"):
        Workspace(own, writable=False).write(f"{own}/a", b"")
