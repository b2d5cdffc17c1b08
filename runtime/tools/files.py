"""The file tools."""

import codecs
import time
from collections import deque
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from runtime.tools.tool import MAX_OUTPUT, Context, ToolError, tool
from runtime.workspace import FileProblem, Item, Workspace

Position = Annotated[int, Field(ge=0)]

_PAGE = MAX_OUTPUT - 500  # leaves room to say how to go on
_MAX_LISTED = 300
_MAX_MATCHES = 100
_MATCH_WIDTH = 240
_SEARCH_SECONDS = 10
_UNENTERED = (".git", "node_modules", "__pycache__", ".venv")  # unless asked for by name
_FOR_HOST_NAMES = ("punycode", "idna")  # they would keep a thread for hours on a large file


@tool("read", repeatable=True)
def read_file(
    context: Context, path: str, line: Position = 1, column: Position = 1, encoding: str = "utf-8"
) -> str:
    """Read a text file in the workspace. A long file comes in pages."""
    text = _decoded(context.workspace.read(path), path, encoding).removeprefix("\ufeff")
    text = text.replace("\r\n", "\n")
    start = 0
    for _ in range(line - 1):
        start = text.find("\n", start) + 1
        if not 0 < start < len(text):
            raise ToolError(f"{path} ends before line {line}.")
    start += max(column, 1) - 1
    end = start + _PAGE
    if end >= len(text):
        return text[start:]
    end = text.rfind("\n", start, end) + 1 or end
    line, column = text.count("\n", 0, end) + 1, end - text.rfind("\n", 0, end)
    position = f"line={line}" + (f", column={column}" if column > 1 else "")
    return f"{text[start:end]}\n[The file goes on: read it again with {position}]"


@tool("workspace", repeatable=True)
def write_file(context: Context, path: str, content: str) -> str:
    """Create or replace a file in the workspace, with its folders."""
    data = content.encode()
    context.workspace.write(path, data)
    return f"Wrote {len(data):,} bytes to {path}."


@tool("workspace", repeatable=False)
def edit_file(context: Context, path: str, old: str, new: str, everywhere: bool = False) -> str:
    """Replace the exact text `old`, which must occur once unless `everywhere` is set."""
    if not old:
        raise ToolError("`old` is empty. To create or replace a file, use write_file.")
    with context.workspace.locked(path):
        text = _decoded(context.workspace.read(path), path, "utf-8")
        # read_file shows "\n" for a Windows line end, and the file keeps the ends that it has.
        if "\r\n" in text and not ("\n" in old and old in text and "\r" not in old):
            old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
        count = text.count(old)
        if count == 0:
            raise ToolError(f"`old` is not in {path}. Read the file and copy the text exactly.")
        if count > 1 and not everywhere:
            raise ToolError(
                f"`old` is in {path} {count} times. Include more of the text around it."
            )
        if count * (len(new) - len(old)) > 10 << 20:
            raise ToolError("That would grow the file by more than 10 MB.")
        context.workspace.write(path, text.replace(old, new).encode())
    return f"Replaced {count} place(s) in {path}."


@tool("read", repeatable=True)
def list_files(context: Context, path: str = ".") -> str:
    """List the files under a folder of the workspace, with their sizes."""
    lines: list[str] = []
    for item in _walk(context.workspace, path):
        if len(lines) == _MAX_LISTED:
            return "\n".join([*sorted(lines), "[There are more: list a subfolder, or search]"])
        lines.append(f"{item.path}/" if item.is_folder else f"{item.path} ({item.size:,} bytes)")
    return "\n".join(sorted(lines)) or "The folder is empty."


@tool("read", repeatable=True)
def search_files(context: Context, pattern: str, path: str = ".") -> str:
    """Find a regular expression (RE2, any case) in the workspace's file names and text."""
    import re2  # its time is linear in the text, whatever the pattern

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_nl = False, False, True
    try:
        expression = re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error as error:
        raise ToolError(f"`pattern` is not a valid regular expression: {error}") from None
    found: list[str] = []
    unread = 0
    deadline = time.monotonic() + _SEARCH_SECONDS
    for item in _walk(context.workspace, path):
        if expression.search(item.path.encode(errors="replace")):
            found.append(item.path + "/" * item.is_folder)
        data = b"" if item.is_folder else _searchable(context.workspace, item)
        unread += data is None
        start, line = 0, 1
        while data and start < len(data) and len(found) < _MAX_MATCHES:
            if not (match := expression.search(data, start)):
                break
            line += data.count(b"\n", start, match.start())
            first = max(data.rfind(b"\n", 0, match.start()) + 1, match.start() - _MATCH_WIDTH // 2)
            start = data.find(b"\n", match.start()) + 1 or len(data)
            excerpt = data[first : min(start, first + _MATCH_WIDTH)].decode(errors="ignore")
            found.append(f"{item.path}:{line}: {excerpt.strip()}")
            line += 1
        if len(found) >= _MAX_MATCHES or time.monotonic() > deadline:
            return "\n".join([*found, "[Stopped early: narrow the pattern or the path]"])
    note = [f"[{unread} file(s) were not searched: not UTF-8 text, or too large]"] if unread else []
    return "\n".join([*(found or ["No matches."]), *note])


FILE_TOOLS = (read_file, write_file, edit_file, list_files, search_files)


def _decoded(data: bytes, path: str, encoding: str) -> str:
    try:
        if codecs.lookup(encoding).name in _FOR_HOST_NAMES:
            raise LookupError
        text = data.decode(encoding)
    except LookupError:
        raise ToolError(f"There is no text encoding called {encoding}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ToolError(
            f"{path} is not {encoding} text. If it is text, read it with its `encoding`, "
            "such as utf-16, gb18030 or cp1252."
        )
    return text


def _searchable(workspace: Workspace, item: Item) -> bytes | None:
    try:
        text = _decoded(workspace.read(item.path), item.path, "utf-8")
    except (FileProblem, ToolError):
        return None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").encode()


def _walk(workspace: Workspace, path: str) -> Iterator[Item]:
    """Shallow items first, so that a limit cuts off the deepest."""
    queue = deque(workspace.items(path))
    while queue:
        yield (item := queue.popleft())
        if item.is_folder and item.path.rpartition("/")[2] not in _UNENTERED:
            try:
                queue += workspace.items(item.path)
            except FileProblem:
                continue  # it is unreadable, or was just removed
