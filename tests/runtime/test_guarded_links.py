"""However an owner has linked an instruction file, nobody else can redirect it."""

import os
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from runtime.workspace import Workspace

NAMES = ["a", "b", "d/a", "d/b"]
targets = st.lists(st.sampled_from(["a", "b", "d", "d/.."]), min_size=1, max_size=3).map("/".join)


@given(targets, st.dictionaries(st.sampled_from(NAMES), targets), st.sampled_from(NAMES))
def test_no_permitted_change_redirects_it(target, links, changed):
    with tempfile.TemporaryDirectory() as folder:
        shared = Path(folder).resolve()
        (shared / "d").mkdir()
        for name, leads_to in {"SOUL.md": target, **links}.items():
            (shared / name).symlink_to(leads_to)
        workspace = Workspace(shared / "unused", shared)
        before = os.path.realpath(shared / "SOUL.md")
        assert not workspace.guards(shared / "notes.txt") or before == str(shared)
        if (shared / "SOUL.md").exists():
            assert workspace.guards(Path(before))
        if not workspace.guards(shared / changed):
            (shared / changed).unlink(missing_ok=True)
            (shared / changed).symlink_to(shared / "mine")
            assert os.path.realpath(shared / "SOUL.md") == before
