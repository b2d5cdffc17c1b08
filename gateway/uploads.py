"""Brings the files that people send into their workspace."""

import contextlib
import hashlib
import itertools
import unicodedata
from pathlib import Path, PurePosixPath

from channels.events import Attachment
from channels.outgoing import FileKind
from channels.patience import retried
from channels.protocol import Channel
from runtime.workspace import SCRATCH, Missing, Workspace

_TRIES = 4
_ORIGINALS = 500  # for each peer
# What chat apps show or play by themselves.
_KINDS: dict[str, FileKind] = {
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".webp"], "image"),
    **dict.fromkeys([".mp3", ".m4a", ".ogg", ".opus", ".wav"], "audio"),
    **dict.fromkeys([".mp4", ".mov"], "video"),
}


async def download(channel: Channel, attachment: Attachment) -> bytes:
    return await retried(lambda: channel.download(attachment), _TRIES, pause=0.5)


def save(folder: Path, name: str, data: bytes, limit: int) -> str:
    """The original stays out of the tools' reach. The copy never replaces a different file."""
    workspace, given = Workspace(folder / "workspace", private_limit=limit), PurePosixPath(name)
    path = f"uploads/{name}"
    with workspace.locked("uploads"):
        for number in itertools.count(2):
            try:
                sizes = [item.size for item in workspace.items(path) if item.path == path]
            except Missing:
                workspace.write(path, data)
                break
            if sizes == [len(data)] and workspace.read(path) == data:  # as after a crash
                break
            path = f"uploads/{given.stem}-{number}{given.suffix}"
    _keep_original(folder, name, data, limit // 4)
    return path


def _keep_original(folder: Path, name: str, data: bytes, room: int) -> None:
    """The oldest make way, or sending and deleting files in turn would fill the disk."""
    if len(data) > room:
        return
    Workspace(folder).write(f"attachments/{hashlib.sha256(data).hexdigest()[:16]}-{name}", data)
    kept = []
    for file in (folder / "attachments").iterdir():
        with contextlib.suppress(FileNotFoundError):  # another upload is doing the same
            kept.append(((found := file.stat()).st_mtime_ns, found.st_size, file))
    for count, (_, size, file) in enumerate(sorted(kept, reverse=True)):
        room -= size
        if (room < 0 or count >= _ORIGINALS) and not file.name.startswith(SCRATCH):
            file.unlink(missing_ok=True)


def kind_of(name: str) -> FileKind:
    return _KINDS.get(PurePosixPath(name).suffix.lower(), "document")


def safe_name(name: str) -> str:
    """One visible file name, with nothing in it that a path or a prompt would read as syntax."""
    name = unicodedata.normalize("NFC", name.replace("\\", "/").rpartition("/")[2])
    name = "".join(c if c.isprintable() and c not in '<>:"|?*[]' else "_" for c in name)
    path = PurePosixPath(name.strip(" .") or "file")
    suffix = path.suffix if len(path.suffix) <= 12 else ""
    return path.name.removesuffix(suffix).encode()[:180].decode(errors="ignore") + suffix
