"""Runs checks side by side, and shows what they find without secrets."""

import asyncio
import logging
import shutil
import sys
import textwrap
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import NamedTuple

from channels.findings import Finding
from gateway.cards.view import visible

_COLOURS = {"ok": 32, "note": 36, "warning": 33, "error": 31}


class Check(NamedTuple):
    """Whatever builds one does its slow imports, so that they count against no time limit."""

    subject: str
    findings: AsyncIterator[Finding]
    if_slow: str = "Try again, or allow longer with --timeout."
    seconds: float | None = None  # in place of the usual limit


async def listed(findings: Iterable[Finding]) -> AsyncIterator[Finding]:
    for finding in findings:
        yield finding


async def in_thread(find: Callable[[], Iterable[Finding]]) -> AsyncIterator[Finding]:
    for finding in await asyncio.to_thread(lambda: list(find())):
        yield finding


def run(
    checks: Sequence[Check],
    seconds: float,
    redact: Callable[[str], str],
    heard: Callable[[str, Finding], None],
) -> list[tuple[str, Finding]]:
    """`heard` gets each finding in the order of the checks, as soon as it can."""

    def safe(text: str) -> str:  # servers choose much of it
        return visible(" ".join(redact(text).split())).encode(errors="replace").decode()[:600]

    async def main() -> list[tuple[str, Finding]]:
        tasks = [asyncio.create_task(_collect(check, check.seconds or seconds)) for check in checks]
        found = []
        for check, task in zip(checks, tasks, strict=True):
            for level, *texts in await task:
                found.append((safe(check.subject), Finding(level, *map(safe, texts))))
                heard(*found[-1])
        return found

    logging.disable()  # it would say the same, with no redaction
    try:
        return asyncio.run(main())
    finally:
        logging.disable(logging.NOTSET)


async def _collect(check: Check, seconds: float) -> list[Finding]:
    found = []
    try:
        async with asyncio.timeout(seconds):
            async for finding in check.findings:
                found.append(finding)
    except TimeoutError:
        found.append(Finding("error", f"There was no answer in {seconds:g} s.", check.if_slow))
    except Exception as error:  # noqa: BLE001 - an odd answer must not hide the other checks
        text = f"The check broke off ({type(error).__name__}: {error})."
        found.append(Finding("error", text, "Check its address and proxy, and try again."))
    return found


def show(subject: str, finding: Finding) -> None:
    level = f"{finding.level:8}"
    if sys.stdout.isatty():
        level = f"\x1b[{_COLOURS[finding.level]}m{level}\x1b[0m"
    print(level, fitted(f"{subject}: {finding.text}", 9), flush=True)
    if finding.fix:
        print(" " * 8, fitted(f"Fix: {finding.fix}", 9), flush=True)


def fitted(text: str, indent: int) -> str:
    """To the terminal's width, with links and paths left whole."""
    if not sys.stdout.isatty():
        return text
    width = max(shutil.get_terminal_size().columns - indent, 30)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return f"\n{' ' * indent}".join(lines)


def refusal(error: Exception) -> Finding:
    """Of a message whose first sentence is the cause."""
    cause, _, fix = str(error).partition(". ")
    return Finding("error", sentence(cause), fix)


def sentence(text: object) -> str:
    said = str(text).strip().rstrip(".")
    return f"{said}." if said.startswith("http") else f"{said[:1].upper()}{said[1:]}."
