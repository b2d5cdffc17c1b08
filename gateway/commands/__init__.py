"""The one list of commands, which feeds parsing, `/help` and every platform's menu."""

import difflib
import re
import unicodedata
from collections.abc import Callable
from typing import get_args

from channels.catalogue import LANGUAGES, Problem, shorten, voice
from channels.events import Act, Message
from channels.forms.answers import fold
from channels.markdown.blocks import OWN, Paragraph, Span
from channels.protocol import Command
from gateway import admission, linking, scope
from gateway.cards.view import command
from gateway.commands import (
    answering,
    choosing,
    delegation,
    history,
    memory,
    schedules,
    spending,
    talking,
)
from gateway.config.model import Config
from gateway.desk import Desk, Handler
from gateway.store.database import Tx
from gateway.store.people import Setting

_COMMAND = re.compile(r"[/／](\w{1,32})(?:\s+|\Z)")


def _help(desk: Desk, message: Message) -> None:
    words = desk.seat.voice
    lines = [f"/{each.name} – {each.descriptions[desk.seat.language]}" for each in menu()]
    desk.show([words.line("help.intro"), Paragraph([Span("\n".join(lines), OWN)])])


# Each has a description in the catalogue, under `command.NAME`.
COMMANDS: dict[str, Handler] = {
    "new": talking.new,
    "stop": talking.stop,
    "status": talking.status,
    "model": choosing.command("model"),
    "role": choosing.command("role"),
    "workspace": choosing.command("workspace"),
    "approval": choosing.command("approval"),
    **history.COMMANDS,
    "compact": talking.order("compact"),
    **memory.COMMANDS,
    **delegation.COMMANDS,
    **schedules.COMMANDS,
    **spending.COMMANDS,
    "diff": talking.order("diff", for_guests=True),
    "undo": talking.order("undo"),
    "rewind": talking.order("rewind"),
    "skills": talking.order("skills", for_guests=True),
    "answer": answering.answer,
    "approve": answering.approve,
    "deny": answering.deny,
    "cancel": answering.cancel,
    "whoami": talking.whoami,
    "help": _help,
}
# These take no seat, because strangers may send them.
FOR_ANYONE: dict[str, Callable[[Tx, Config, str, Act, str], None]] = {
    "pair": admission.pair,
    "link": linking.link,
    "unlink": linking.unlink,
}
# Any other may change another chat, so in a cluster every node waits for it.
IN_ONE_CHAT = ("stop", "status", "whoami", "help")
_ALIASES = {"start": "help"}
_BARE = ("stop", "status", "whoami", "help", "unlink")
_SETTINGS: dict[str, Setting] = {setting: setting for setting in get_args(Setting)}


def menu() -> list[Command]:
    return [
        Command(
            name,
            {language: voice(language).text(f"command.{name}") for language in LANGUAGES},
            takes_text=name not in _BARE,
            suggests=name in _SETTINGS,
        )
        for name in (*COMMANDS, *FOR_ANYONE)
    ]


def suggest(desk: Desk, name: str, typed: str) -> list[str]:
    if name not in _SETTINGS or desk.seat.trust == "guest":
        return []
    return [value for value in scope.options(desk, _SETTINGS[name]) if fold(typed) in fold(value)]


def parse(text: str) -> tuple[str, str] | None:
    """A command's name and the words after it. "/etc/hosts is missing" is not a command."""
    found = _COMMAND.match(text)
    name = unicodedata.normalize("NFKC", found[1]).lower() if found else ""
    if not (found and name.isascii()):
        return None
    return _ALIASES.get(name, name), text[found.end() :].strip()


def unknown(name: str) -> Problem:
    if close := difflib.get_close_matches(name, [*COMMANDS, *FOR_ANYONE], n=1, cutoff=0.7):
        return Problem("help.misspelt", given=command(f"/{name}"), meant=Span(f"/{close[0]}", OWN))
    return Problem("help.unknown", given=command(f"/{shorten(name, 40)}"))
