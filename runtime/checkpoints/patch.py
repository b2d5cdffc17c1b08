"""Changes as a unified diff. It is made in a child process, as some texts take very long."""

import contextlib
import difflib
import io
import os
import resource
import signal
from pathlib import Path

import msgspec

from runtime.checkpoints.versions import Copies, Version
from runtime.child import Unworkable, in_child

MAX_TEXT = 1 << 20  # of one file, and of the whole diff

_SECONDS, _SECONDS_EACH = 20, 2  # of CPU


class Pair(msgspec.Struct):
    name: str
    copies: bytes  # the folder
    before: Version | None
    after: Version | None


class Patch(msgspec.Struct):
    text: str = ""
    left_out: list[str] = []  # names of what is not text, or is too long


async def make_patch(pairs: list[Pair]) -> Patch:
    try:
        return await in_child(_make, pairs, whose=__name__)
    except Unworkable:
        return Patch(left_out=[pair.name for pair in pairs])


def _lines(copies: Copies, version: Version | None) -> list[str]:
    if version is None or version.kind == "folder":
        return []
    if version.kind == "link":
        return [f"-> {version.content.decode(errors='replace')}\n"]
    data = copies.read(version.digest) if version.digest and version.size <= MAX_TEXT else None
    if data is None or b"\0" in data:
        raise ValueError("not text")
    return io.StringIO(data.decode(), newline="\n").readlines()


def _compare(pair: Pair) -> str:
    copies, before, after = Copies(Path(os.fsdecode(pair.copies))), pair.before, pair.after
    names = f"a/{pair.name}" if before else "/dev/null", f"b/{pair.name}" if after else "/dev/null"
    lines = difflib.unified_diff(_lines(copies, before), _lines(copies, after), *names)
    text = "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    if before and after and before.kind == after.kind and before.mode != after.mode:
        return f"mode {before.mode:o} => {after.mode:o} {pair.name}\n{text}"
    return text


def _give_up(*_: object) -> None:
    raise TimeoutError


def _make(pairs: list[Pair]) -> Patch:
    resource.setrlimit(resource.RLIMIT_CPU, (_SECONDS, _SECONDS))
    signal.signal(signal.SIGPROF, _give_up)
    texts, left_out, room = [], [], MAX_TEXT
    for pair in pairs:
        text = None
        with contextlib.suppress(ValueError, OSError):
            signal.setitimer(signal.ITIMER_PROF, _SECONDS_EACH)
            text = _compare(pair)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if text is None or len(text) > room:
            left_out.append(pair.name)
        else:
            texts.append(text)
            room -= len(text)
    return Patch("".join(texts), left_out)
