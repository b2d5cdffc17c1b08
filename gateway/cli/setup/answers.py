"""Gets answers from flags, or else from a person at a terminal, and tries them."""

import argparse
import getpass
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from channels.findings import Finding
from gateway.checkup.running import Check, run, show
from gateway.config.mistakes import Invalid
from gateway.config.variables import Variables
from gateway.home import Fatal
from runtime.saved import text_of

Verdict = Literal["keep", "skip", "retry"]
Trial = Callable[[], tuple[Callable[[], Check], Callable[[str], str]]]

VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)\}")
_MAX_SECRET = 16 << 10


class Skipped(Exception):
    """A person left a question empty that has no default."""


class Answers:
    def __init__(self, options: argparse.Namespace, variables: Variables) -> None:
        self.variables = variables
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty() and not options.no_input
        self.findings: list[tuple[str, Finding]] = []  # of what was kept
        self._options = options

    def expanded(self, text: str) -> str:
        """With the variables that are set."""
        return VARIABLE.sub(lambda found: self.variables.get(found[1], found[0]).strip(), text)

    def from_variable(self, name: str) -> str | None:
        return f"${{{name}}}" if self.variables.get(name, "").strip() else None

    def line(self, question: str, secret: bool = False) -> str:
        try:
            typed = (getpass.getpass if secret else input)(question)
        except EOFError:
            raise Fatal("\nThere was no answer, so nothing was changed.") from None
        except UnicodeDecodeError:
            return self.line(question, secret)
        return typed.strip()

    def get(
        self,
        question: str,
        flag: str,
        given: str | None,
        default: str | None,
        *,
        secret: bool = False,
        brief: bool = False,
    ) -> str:
        """As it is to be written. With no `default` it is required; `brief` asks only for such."""
        if given is not None:
            answer = self.flagged(flag, given, secret)
        elif self.interactive and (default is None or not brief):
            answer = self._ask(question, default, secret)
        elif default is None:
            sources = " with env:NAME, file:PATH or stdin" if secret else ""
            raise Fatal(
                f"{question} is missing, and there is no asking for it. Give {flag}{sources}."
            )
        else:
            return default
        # Someone who pastes a variable's value means the variable.
        return default if default and answer == self.expanded(default) else answer

    def flagged(self, flag: str, given: str, secret: bool) -> str:
        kind, _, source = given.partition(":")
        if kind == "env" and re.fullmatch(r"\w+", source):
            return f"${{{source}}}"
        if kind == "file" or given == "stdin":
            value = self._read(flag, source if kind == "file" else None).replace("${", "$${")
        elif secret and not VARIABLE.fullmatch(given):
            raise Fatal(
                f"Other users can read a command line, so {flag} takes no secret itself. "
                "Give it env:NAME, file:PATH or stdin."
            )
        else:
            value = given.strip()
        if not value.isprintable():
            raise Fatal(f"{flag} must be one line of text.")
        return value

    def _read(self, flag: str, path: str | None) -> str:
        try:
            if path is not None:
                with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111
                    value = text_of(file.read(4 * _MAX_SECRET))
            elif sys.stdin.isatty():
                value = self.line(f"{flag} (hidden): ", secret=True)
            else:
                value = sys.stdin.readline(_MAX_SECRET + 1).removeprefix("\ufeff")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise Fatal(f"Cannot read what {flag} names: {cause}.") from None
        if not value.strip() or len(value) > _MAX_SECRET:
            raise Fatal(f"What {flag} names is {'too long' if value.strip() else 'empty'}.")
        return value.strip()

    def _ask(self, question: str, default: str | None, secret: bool) -> str:
        if default is None:
            enter = "to skip"
        elif secret and default and not VARIABLE.fullmatch(default):
            enter = "for the same as before"
        else:
            enter = f"for {re.sub(r'//[^/]*@', '//', default) or 'none'}"
        while True:
            typed = self.line(f"{question} ({'hidden; ' * secret}Enter {enter}): ", secret)
            # As it may be copied from a shell's script, and pasted between a terminal's marks.
            typed = re.sub(r"\x1b\[20[01]~", "", typed).strip(" '\"")
            if typed.isprintable():
                break
            print("That holds a character that cannot be seen. Copy it again.")
        if not typed and default is None:
            raise Skipped
        return re.sub(r"^\$([A-Z_][A-Z0-9_]*)$", r"${\1}", typed) or default or ""

    def judge(self, subject: str, values: object, trial: Trial) -> Verdict:
        """`trial` loads the values, and gives what makes their check and hides their secrets."""
        found, keepable = [], True
        try:
            make_check, redact = trial()
        except Fatal as error:
            # Without their lines, which are those of a table that was tried by itself.
            mistakes = error.mistakes if isinstance(error, Invalid) else ()
            cause = " ".join(mistake.text for mistake in mistakes) or str(error)
            # The service that runs the bot may have variables that this shell lacks.
            keepable = "${" in self.expanded(str(values))
            excused = keepable and self._options.no_check
            found = [(subject, Finding("warning" if excused else "error", cause))]
            show(*found[0])
        else:
            if not self._options.no_check:
                print(f"Trying {subject}...", flush=True)
                found = run([make_check()], self._options.timeout, redact, show)
        verdict: Verdict = "keep"
        if any(finding.level == "error" for _, finding in found):
            verdict = self._on_failure(subject, keepable)
        if verdict == "keep":
            self.findings += found
        return verdict

    def _on_failure(self, subject: str, keepable: bool) -> Verdict:
        chosen: str | None = self._options.on_failure
        if chosen == "skip":
            return "skip"
        if chosen == "keep" and keepable:
            return "keep"
        if chosen or not self.interactive:
            hint = " To save it all the same, add --on-failure keep." * keepable
            raise Fatal(f"The {subject} does not work, so nothing was changed.{hint}")
        choices: list[Verdict] = ["retry", "keep", "skip"] if keepable else ["retry", "skip"]
        question = f"Retry{', keep it anyway' * keepable} or skip it? (Enter to retry): "
        while True:
            typed = self.line(question).lower()
            if verdict := next((each for each in choices if each.startswith(typed)), None):
                return verdict


def print_menu(entries: list[str]) -> None:
    rows = -(-len(entries) // 2)
    numbered = [f"{number:4}. {entry:34}" for number, entry in enumerate(entries, 1)]
    for row in range(rows):
        print("".join(numbered[row::rows]).rstrip())


def chosen_from(titles: dict[str, str], typed: str) -> str | None:
    """By its number, its name or its title."""
    for number, (name, title) in enumerate(titles.items(), 1):
        if typed.strip(" .").lower() in (str(number), name.lower(), title.lower()):
            return name
    return None
