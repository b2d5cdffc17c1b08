"""The originals of uploads, which no quota on a workspace covers."""

import os

from gateway import uploads


def test_the_newest_originals_outlast_their_copies_and_take_bounded_room(tmp_path, monkeypatch):
    def originals_after(name, data):
        (tmp_path / "workspace" / uploads.save(tmp_path, name, data, 400_000)).unlink()
        kept = list((tmp_path / "attachments").iterdir())
        for file in kept:  # a file system's clock can be coarse
            os.utime(file, (0, file.stat().st_mtime - 1))
        return {file.name.partition("-")[2]: file.read_bytes() for file in kept}

    for name in "abcde":
        kept = originals_after(f"{name}.txt", name.encode() * 40_000)
    assert kept == {"d.txt": b"d" * 40_000, "e.txt": b"e" * 40_000}
    assert originals_after("huge.txt", bytes(200_000)) == kept
    monkeypatch.setattr(uploads, "_ORIGINALS", 2)
    assert originals_after("f.txt", b"f").keys() == {"e.txt", "f.txt"}
