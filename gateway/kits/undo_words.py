"""How changed files are named, to the person and to the model."""

import json
from collections.abc import Sequence

from channels.markdown.blocks import Block, Code
from gateway.cards.view import visible
from gateway.kits.kit import ChatContext
from runtime.checkpoints.timeline import Line

_LISTED = 20
_LEFT = ("kept", "no_copy", "forbidden", "occupied", "failed")


def nothing(context: ChatContext, words: str) -> Block:
    if path := words.strip():
        return context.seat.voice.line("undo.nothing_at", path=shown(context, path, 200))
    return context.seat.voice.line("undo.nothing")


def report(context: ChatContext, lines: list[Line]) -> list[Block]:
    voice, blocks = context.seat.voice, list[Block]()
    if done := [line for line in lines if line.outcome == "reverted"]:
        blocks += [voice.line("undo.reverted"), listing(context, done, "-+")]
    for outcome in _LEFT:
        if names := [line.name for line in lines if line.outcome == outcome]:
            blocks.append(voice.line(f"undo.{outcome}", files=some_of(context, names)))
    return blocks


def listing(context: ChatContext, lines: list[Line], signs: str) -> Block:
    """The signs are for a file that the turn made, and for one that it deleted."""
    rows = []
    for name, _, change, _ in lines[:_LISTED]:
        sign = "~" if change.before and change.after else signs[change.after is None]
        rows.append(f"{sign} {shown(context, name, 120)}")
    if len(lines) > _LISTED:
        rows.append(context.seat.voice.text("undo.more", count=f"{len(lines) - _LISTED:,}"))
    return Code("\n".join(rows))


def some_of(context: ChatContext, names: Sequence[str]) -> str:
    listed = ", ".join(shown(context, name, 40) for name in names[:5])
    more = context.seat.voice.text("undo.more", count=f"{len(names) - 5:,}")
    return f"{listed} {more}" if len(names) > 5 else listed


def shown(context: ChatContext, name: str, size: int) -> str:
    name = visible(context.seat.config.redact(name)).replace("\n", "\\n").replace("\t", "\\t")
    return name if len(name) <= size else f"…{name[1 - size :]}"


def quoted(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return json.dumps([name[-200:] for name in names[:_LISTED]], ensure_ascii=False) + more
