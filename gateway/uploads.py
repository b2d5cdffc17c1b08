"""Brings the files that people send into their workspace."""

import asyncio
import hashlib
import itertools
import unicodedata
from pathlib import Path, PurePosixPath

from channels.errors import RateLimited, Unavailable
from channels.events import Attachment
from channels.outgoing import FileKind
from channels.protocol import Channel
from runtime.workspace import Missing, Workspace

_TRIES = 4
# What chat apps show or play by themselves.
_KINDS: dict[str, FileKind] = {
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".webp"], "image"),
    **dict.fromkeys([".mp3", ".m4a", ".ogg", ".opus", ".wav"], "audio"),
    **dict.fromkeys([".mp4", ".mov"], "video"),
}


async def download(channel: Channel, attachment: Attachment) -> bytes:
    for failures in range(_TRIES - 1):
        try:
            return await channel.download(attachment)
        except RateLimited as error:
            await asyncio.sleep(error.seconds)
        except Unavailable:
            await asyncio.sleep(2**failures / 2)
    return await channel.download(attachment)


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
    Workspace(folder).write(f"attachments/{hashlib.sha256(data).hexdigest()}", data)
    return path


def kind_of(name: str) -> FileKind:
    return _KINDS.get(PurePosixPath(name).suffix.lower(), "document")


def safe_name(name: str) -> str:
    """One visible file name, with nothing in it that a path or a prompt would read as syntax."""
    name = unicodedata.normalize("NFC", name.replace("\\", "/").rpartition("/")[2])
    name = "".join(c if c.isprintable() and c not in '<>:"|?*[]' else "_" for c in name)
    path = PurePosixPath(name.strip(" .") or "file")
    suffix = path.suffix if len(path.suffix) <= 12 else ""
    return path.name.removesuffix(suffix).encode()[:180].decode(errors="ignore") + suffix
