"""File access confined to a peer's folders. Everything here blocks: call it off the event loop.

A path is resolved, checked to lie inside its root, and then opened one folder at a time without
following links. So a link that is swapped in after the check fails instead of leading outside.
"""

import contextlib
import errno
import itertools
import os
import stat
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from runtime import locks
from runtime.sandbox import usage

MAX_FILE = 50 << 20
MEMORY = "memory/MEMORY.md"  # beside the private workspace, which holds a link to it

Stamp = tuple[int, ...]

_PERSONAL = ("user.md", "memory.md")  # stay private while a shared workspace is selected
_NOT_BY_HAND = (
    "MEMORY.md can only be read. Use memory_write. Only the person writes its [User] zone, "
    "with /memory pin."
)
_INSTRUCTIONS = ("SOUL.md", "AGENTS.md", ".agents", ".git")
_GUARDED = frozenset(name.casefold() for name in _INSTRUCTIONS)
_FOLDER = os.O_RDONLY | os.O_DIRECTORY
SCRATCH = ".peergate-tmp-"
_MAX_DEPTH = 64
_MAX_LINKS = 40


class FileProblem(Exception):
    """Worded for the model."""


class Missing(FileProblem):
    pass


class Full(FileProblem):
    pass


@dataclass(frozen=True, slots=True)
class Item:
    path: str
    is_folder: bool
    size: int


@dataclass(frozen=True, slots=True)
class Mount:
    """A further folder, reached by its real and absolute path."""

    path: Path
    writable: bool


@dataclass(frozen=True, slots=True)
class Workspace:
    private: Path
    shared: Path | None = None
    owner: bool = False  # may change a shared workspace's instruction files
    writable: bool = True
    mounts: tuple[Mount, ...] = ()  # a folder before those inside it
    private_limit: int | None = None  # bytes
    shared_limit: int | None = None
    instructs: bool = True  # the private folder's instruction files and skills are heeded

    @property
    def root(self) -> Path:
        return self.shared or self.private

    @property
    def memory(self) -> Path:
        """Tools and commands can read it, and only the gateway writes it."""
        return self.private.parent / MEMORY

    @property
    def limits(self) -> dict[Path, int]:
        pairs = ((self.private, self.private_limit), (self.shared, self.shared_limit))
        return {root: limit for root, limit in pairs if root and limit}

    def guards(self, real: Path) -> bool:
        """Whether the file is one that only owners may change, and this is not an owner."""
        if self.owner or not self.shared or not real.is_relative_to(self.shared):
            return False
        if _is_guarded(real.relative_to(self.shared).parts):
            return True
        for name in _INSTRUCTIONS:  # it may be a link, and then all that it depends on is guarded
            *steps, end = _steps(self.shared, name)
            if real in steps or real.is_relative_to(end):
                return True
        return False

    def read(self, path: str, limit: int = MAX_FILE) -> bytes:
        with _explained(path):
            root, parts = self.locate(path)
            with open_folder(root, parts[:-1]) as folder:
                return _read(folder, parts[-1] if parts else ".", path, limit)

    def write(self, path: str, data: bytes) -> None:
        """All or nothing, and on disk before it returns."""
        with _explained(path):
            root, parts = self.locate(path, writing=True)
            if not parts or path.endswith("/"):
                raise IsADirectoryError(errno.EISDIR, "Is a directory")
            if root == self.private:
                root.mkdir(parents=True, exist_ok=True)
            with self.locked(path), open_folder(root, parts[:-1], create=True) as folder:
                if limit := self.limits.get(root):
                    _make_room(root, folder, parts[-1], len(data), limit)
                _replace(folder, parts[-1], data)

    @contextlib.contextmanager
    def locked(self, path: str) -> Iterator[None]:
        """Keeps other conversations out of the file's workspace between a read and a write."""
        with contextlib.ExitStack() as stack:
            with _explained(path):
                stack.enter_context(locks.lock(self.locate(path)[0]))
            yield

    def items(self, path: str) -> list[Item]:
        """What a folder holds, by name; for a file, that file. Links are listed as files."""
        with _explained(path):
            root, parts = self.locate(path)
            if not parts and root == self.private and not root.exists():
                return []  # it is made on the first write
            home = "~/" if self.shared and root == self.private else ""
            home = f"{root}/" if path.startswith("/") else home
            prefix = home + "".join(f"{part}/" for part in parts)
            with open_folder(root, parts[:-1]) as parent:
                found = os.stat(parts[-1] if parts else ".", dir_fd=parent, follow_symlinks=False)
            if not stat.S_ISDIR(found.st_mode):
                return [Item(prefix[:-1], False, found.st_size)]
            with open_folder(root, parts) as folder, os.scandir(folder) as entries:
                listed = [_item(prefix, e) for e in entries if not e.name.startswith(SCRATCH)]
            return sorted(filter(None, listed), key=lambda item: item.path)

    def stamps(self, path: str, name: str, limit: int) -> dict[str, Stamp | None]:
        """For each folder or link in `path`, a value that changes when its file `name` does.

        It is None where only a read can tell. A folder of over `limit` entries is refused.
        """
        with (
            _explained(path),
            open_folder(*self.locate(path)) as folder,
            os.scandir(folder) as scan,
        ):
            entries = list(itertools.islice(scan, limit + 1))
            if len(entries) > limit:
                raise FileProblem(f"{path} holds more than {limit:,} items.")
            return {
                entry.name: None if entry.is_symlink() else _stamp(folder, f"{entry.name}/{name}")
                for entry in entries
                if entry.is_symlink() or entry.is_dir(follow_symlinks=False)
            }

    def may_change(self, root: Path, parts: tuple[str, ...]) -> bool:
        """For the very item at this place. If that is a link, it is not followed."""
        path = root.joinpath(*parts)
        return self._is_writable(root, path) and not self.guards(path)

    def _is_writable(self, root: Path, real: Path) -> bool:
        mounts = () if root in (self.private, self.shared) else self.mounts[::-1]
        return next((m.writable for m in mounts if real.is_relative_to(m.path)), self.writable)

    def locate(self, path: str, writing: bool = False) -> tuple[Path, tuple[str, ...]]:
        root, relative = self.root, os.path.normpath(path or ".")
        if relative.startswith("/"):  # as a shell prints them
            folders = (self.private, self.root, *(mount.path for mount in self.mounts[::-1]))
            if found := next((f for f in folders if f"{relative}/".startswith(f"{f}/")), None):
                root, relative = found, os.path.relpath(relative, found)
        elif path == "~" or path.startswith("~/"):
            root, relative = self.private, os.path.normpath(path[2:] or ".")
        elif relative.lower() in _PERSONAL:
            root = self.private
        if "\0" in path or relative.count("/") >= _MAX_DEPTH or len(path) > 4096:
            raise FileProblem("That is not a usable path.")
        if relative.startswith("/") or relative.partition("/")[0] == "..":
            raise FileProblem(f"{path} is outside the workspace. Give a path relative to it.")
        if root == self.shared and not root.is_dir():  # as when a drive is not mounted
            raise FileProblem(
                "The shared workspace's folder is missing. The operator must restore it."
            )
        real = _resolved(root, relative, path)
        if root == self.private and real.endswith(MEMORY) and real == str(self.memory):
            if writing:
                raise FileProblem(_NOT_BY_HAND)
            return self.memory.parent, (self.memory.name,)
        if not f"{real}/".startswith(inside := f"{root}/"):
            raise FileProblem(f"{path} leads outside the workspace.")
        parts = tuple(f"{real}/"[len(inside) :].split("/")[:-1])
        if writing and root == self.private and "/".join(parts).casefold() == "memory.md":
            raise FileProblem(_NOT_BY_HAND)
        if writing and not self._is_writable(root, root.joinpath(*parts)):
            raise FileProblem(f"Not permitted: {path} can only be read.")
        named = root == self.shared and not self.owner and _is_guarded(relative.split("/"))
        if writing and (named or self.guards(root.joinpath(*parts))):
            raise FileProblem(f"Only an owner can change {path} in a shared workspace.")
        return root, parts


def _resolved(root: Path, relative: str, path: str) -> str:
    """Roots are real paths already. Not `realpath`, which follows any number of links."""
    real, ahead, links = "", f"{root}/{relative}".split("/")[::-1], 0
    while ahead:
        if links > _MAX_LINKS or len(real) > 8192:
            raise FileProblem(f"{path} leads through too many links.")
        if (part := ahead.pop()) == "..":
            real = real.rpartition("/")[0]
        elif part not in ("", "."):
            try:
                target = os.readlink(f"{real}/{part}")  # noqa: PTH115 - every turn pays for this
            except OSError:
                real += f"/{part}"
            else:
                ahead += target.split("/")[::-1]
                real, links = "" if target.startswith("/") else real, links + 1
    return real


def _is_guarded(names: Iterable[str]) -> bool:
    # Folded, because some file systems ignore case and width.
    return any(unicodedata.normalize("NFKC", name).casefold() in _GUARDED for name in names)


def _steps(folder: Path, name: str) -> list[Path]:
    """Each entry that is looked up on the way to a file, and then the file."""
    steps: list[Path] = []
    ahead, links = [name], 0
    while ahead and links <= _MAX_LINKS:
        part = ahead.pop(0)
        steps.append(entry := folder.parent if part == ".." else folder / part)
        try:
            ahead[:0] = entry.readlink().parts
            links += 1
        except OSError:
            folder = entry
    return [*steps, steps[-1] if ahead else folder]


def _make_room(root: Path, folder: int, name: str, size: int, limit: int) -> None:
    try:
        growth = size - os.stat(name, dir_fd=folder, follow_symlinks=False).st_size
    except FileNotFoundError:
        growth = max(size, usage.LEAST)
    if growth > 0 and not usage.claim(root, growth, limit):
        raise Full(f"The workspace is full: its limit is {limit >> 20} MB. Delete some files.")


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    """An `OSError` would name the host's own folders."""
    try:
        yield
    except FileNotFoundError:
        raise Missing(f"{path} does not exist.") from None
    except OSError as error:
        raise FileProblem(f"{path}: {error.strerror}.") from None


@contextlib.contextmanager
def open_folder(root: Path, parts: tuple[str, ...], create: bool = False) -> Iterator[int]:
    folder = os.open(root, _FOLDER)
    try:
        # A root can lie in a folder that some shell may change. There is no shell without /proc.
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(f"/proc/self/fd/{folder}").lower() != str(root).lower():  # noqa: PTH115
                raise OSError(errno.ELOOP, "Its folder has been replaced by a link")
        for part in parts:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
                    os.fsync(folder)
            parent, folder = folder, os.open(part, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def _read(folder: int, name: str, path: str, limit: int) -> bytes:
    # Without O_NONBLOCK, opening a pipe would wait for ever.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            kind = "a folder" if stat.S_ISDIR(found.st_mode) else "not a regular file"
            raise FileProblem(f"{path} is {kind}.")
        if found.st_size > limit:
            raise FileProblem(f"{path} has {found.st_size:,} bytes; the limit is {limit:,}.")
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            return file.read(found.st_size)
    finally:
        os.close(descriptor)


def _replace(folder: int, name: str, data: bytes) -> None:
    # A fixed name, so that the next try clears away what a crash left.
    scratch = f"{SCRATCH}{zlib.crc32(os.fsencode(name)):x}"
    with contextlib.suppress(FileNotFoundError):
        os.unlink(scratch, dir_fd=folder)
    descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                old = os.stat(name, dir_fd=folder, follow_symlinks=False)
                os.fchmod(descriptor, old.st_mode & 0o777)
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.rename(scratch, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(scratch, dir_fd=folder)
        raise
    os.fsync(folder)


def _item(prefix: str, entry: os.DirEntry[str]) -> Item | None:
    try:
        found = entry.stat(follow_symlinks=False)
    except FileNotFoundError:  # a running command has deleted it
        return None
    return Item(prefix + entry.name, stat.S_ISDIR(found.st_mode), found.st_size)


def _stamp(folder: int, path: str) -> Stamp | None:
    try:
        found = os.stat(path, dir_fd=folder, follow_symlinks=False)
    except OSError:
        return None
    return (found.st_ino, found.st_size, found.st_ctime_ns) if stat.S_ISREG(found.st_mode) else None
