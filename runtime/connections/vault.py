"""An Obsidian vault, behind the file tools. Everything here blocks."""

import codecs
import contextlib
import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from runtime.connections.text import folded
from runtime.tools import files
from runtime.tools.tool import Context, ToolError
from runtime.workspace import FileProblem, Item, Missing, Workspace

_WRITABLE = (".md", ".canvas", ".base", ".txt", ".csv")
# One such name would stop the vault from syncing to Windows or a phone.
_UNPORTABLE = re.compile(
    r'[\\:*?"<>|\x00-\x1f]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d|git~\d)(\.|$)', re.IGNORECASE
)


class _Visible(Workspace):
    """Without what starts with a dot: git's and Obsidian's settings run code, and hold keys."""

    def locate(self, path: str, writing: bool = False) -> tuple[Path, tuple[str, ...]]:
        root, parts = super().locate(path, writing)  # so links are resolved
        if any(map(_is_hidden, parts)):
            raise FileProblem(f"Not permitted: {path} is hidden, and no part of the notes.")
        if writing and not "".join(parts).lower().endswith(_WRITABLE):
            raise FileProblem(f"Not permitted: only {', '.join(_WRITABLE)} files can be written.")
        return root, parts

    def items(self, path: str) -> list[Item]:
        return [item for item in super().items(path) if not _is_hidden(_name(item))]


class Vault:
    def __init__(self, root: Path) -> None:
        self._files = _Visible(root)
        self._context = Context(self._files)

    def read(self, path: str, line: int, column: int) -> str:
        path = self._note(path, anywhere=True)
        version = _version(self._files.read(path))  # first, so that it is never newer than the text
        text = files.read_file.function(self._context, path, line, column)
        # A later page may be of a later version, which must not vouch for the first.
        return f"[{path}{f', version {version}' * (max(line, column) <= 1)}]\n{text}"

    def write(self, path: str, content: str, version: str) -> str:
        path = self._note(path)
        if (old := self._existing(path)) is None:
            if version:
                raise ToolError(f"Not written: {path} was moved or deleted since you read it.")
            data = content.encode()
        else:
            data = codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + _ended_like(old, content)
            if data != old and version.strip() != _version(old):
                cause = "has changed since you read it" if version else "exists"
                raise ToolError(
                    f"Not written: {path} {cause}. Read it, keep what it holds, and give the "
                    "`version` that you are shown."
                )
            if b"[REDACTED]" in data and b"[REDACTED]" not in old:
                raise ToolError(
                    f"Not written: a secret in {path} is hidden from you, and would be lost. "
                    "Use vault_edit on the text around it."
                )
        self._files.write(path, data)
        return f"Wrote {path}, version {_version(data)}."

    def edit(self, path: str, old: str, new: str) -> str:
        """It gives no version: the model has not seen what else may have changed."""
        path = self._note(path)
        if old:
            text = self._files.read(path).decode(errors="replace")
            forms = (old, *(unicodedata.normalize(form, old) for form in ("NFC", "NFD")))
            old = next((form for form in forms if form in text.replace("\r\n", "\n")), old)
            return str(files.edit_file.function(self._context, path, old, new))
        if data := self._existing(path) or b"":
            files.read_file.function(self._context, path)  # which refuses other encodings
        gap = "\n" if data and not data.endswith(b"\n") else ""
        self._files.write(path, data + _ended_like(data, gap + new.removesuffix("\n") + "\n"))
        return f"Added to the end of {path}." if data else f"Created {path}."

    def listing(self, path: str) -> str:
        return str(files.list_files.function(self._context, self._spelt(path)))

    def search(self, pattern: str, path: str) -> str:
        forms = dict.fromkeys(unicodedata.normalize(form, pattern) for form in ("NFC", "NFD"))
        either = pattern if pattern.isascii() else "|".join(f"(?:{form})" for form in forms)
        return str(files.search_files.function(self._context, either, self._spelt(path)))

    def _existing(self, path: str) -> bytes | None:
        """None for a name that is free, and fit for a new note."""
        with contextlib.suppress(Missing):
            return self._files.read(path)
        parts = path.split("/")
        for count, part in enumerate(parts, 1):
            if _UNPORTABLE.search(part) and not self._exists("/".join(parts[:count])):
                raise ToolError(
                    f'Other devices cannot hold the name {part!r}. Avoid \\ : * ? " < > |, '
                    "a dot or a space at the end, and names that Windows reserves."
                )
        return None

    def _note(self, given: str, anywhere: bool = False) -> str:
        """As in a link, `.md` may be left out, and with `anywhere` the folder too."""
        if link := re.fullmatch(r"!?\[\[([^#|]+).*\]\]", given.strip()):
            given = link[1]
        path = self._spelt(given)
        if path == ".":
            raise ToolError("Give a note's path.")
        self._files.locate(path)
        if not path.lower().endswith(_WRITABLE) and not self._is_file(path):
            path = self._spelt(f"{path}.md")
        if anywhere and "/" not in path and not self._exists(path):
            found = [each for each in self._all(".") if folded(_name(each)) == folded(path)]
            return _only(found, given) or path
        return path

    def _spelt(self, given: str) -> str:
        """The path as the vault spells it, so that no twin of a note or a folder is made."""
        if not self._files.root.is_dir():
            raise ToolError("The vault's folder is missing. The operator must restore it.")
        path = os.path.normpath(given.strip().lstrip("/") or ".")
        self._files.locate(path)
        spelt = "."
        for part in path.split("/"):
            try:
                alike = [i for i in self._files.items(spelt) if folded(_name(i)) == folded(part)]
            except Missing:
                alike = []
            exact = [item for item in alike if _name(item) == part]
            new = os.path.normpath(f"{spelt}/{unicodedata.normalize('NFC', part)}")
            spelt = _only(exact or alike, given) or new
        return spelt

    def _exists(self, path: str) -> bool:
        with contextlib.suppress(Missing):
            self._files.items(path)
            return True
        return False

    def _is_file(self, path: str) -> bool:
        return self._exists(path) and self._files.root.joinpath(path).is_file()

    def _all(self, folder: str) -> Iterator[Item]:
        with contextlib.suppress(FileProblem):
            for item in self._files.items(folder):
                yield from self._all(item.path) if item.is_folder else [item]


def _only(items: list[Item], given: str) -> str | None:
    if len(items) > 1:
        raise ToolError(f"{given} could be any of: {', '.join(item.path for item in items[:10])}")
    return items[0].path if items else None


def _name(item: Item) -> str:
    return item.path.rpartition("/")[2]


def _is_hidden(name: str) -> bool:
    # Some file systems ignore invisible characters.
    return next((c for c in name if unicodedata.category(c) != "Cf"), "") == "."


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


def _ended_like(old: bytes, text: str) -> bytes:
    """A note keeps its line ends, or git would see every line as changed."""
    return (re.sub(r"\r?\n", "\r\n", text) if b"\r\n" in old else text).encode()
