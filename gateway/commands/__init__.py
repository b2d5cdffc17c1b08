"""The one list of commands, which feeds parsing, `/help` and every platform's menu."""

import difflib
import re
import unicodedata
from collections.abc import Callable

from channels.catalogue import LANGUAGES, Problem, shorten, voice
from channels.events import Message
from channels.markdown.blocks import OWN, Paragraph, Span
from channels.protocol import Menu
from gateway.commands import answering, choosing, talking
from gateway.desk import Desk

# The message's text is what followed the command's name.
Command = Callable[[Desk, Message], None]

_COMMAND = re.compile(r"[/／](\w{1,32})(?:\s+|\Z)")


def _help(desk: Desk, message: Message) -> None:
    words = desk.seat.voice
    lines = [f"/{name} – {text}" for name, text in menu()[desk.seat.language].items()]
    desk.show([words.line("help.intro"), Paragraph([Span("\n".join(lines), OWN)])])


# Each has a description in the catalogue, under `command.NAME`.
COMMANDS: dict[str, Command] = {
    "new": talking.new,
    "stop": talking.stop,
    "status": talking.status,
    "model": choosing.command("model"),
    "role": choosing.command("role"),
    "workspace": choosing.command("workspace"),
    "approval": choosing.command("approval"),
    "answer": answering.answer,
    "approve": answering.approve,
    "deny": answering.deny,
    "cancel": answering.cancel,
    "whoami": talking.whoami,
    "help": _help,
}
PAIR = "pair"  # the router handles it, because strangers may send it
_ALIASES = {"start": "help"}


def menu() -> Menu:
    names = [*COMMANDS, PAIR]
    return {
        language: {name: voice(language).text(f"command.{name}") for name in names}
        for language in LANGUAGES
    }


def parse(text: str) -> tuple[str, str] | None:
    """A command's name and the words after it. "/etc/hosts is missing" is not a command."""
    found = _COMMAND.match(text)
    name = unicodedata.normalize("NFKC", found[1]).lower() if found else ""
    if not (found and name.isascii()):
        return None
    return _ALIASES.get(name, name), text[found.end() :].strip()


def unknown(name: str) -> Problem:
    if close := difflib.get_close_matches(name, [*COMMANDS, PAIR], n=1, cutoff=0.7):
        return Problem("help.misspelt", given=f"/{name}", meant=f"/{close[0]}")
    return Problem("help.unknown", given=f"/{shorten(name, 40)}")
