"""The questions about channels."""

import contextlib
import functools
import re
import unicodedata
from collections.abc import Callable
from importlib.util import find_spec

import tomlkit

from channels.findings import Finding
from channels.registry import PLATFORMS, find_platform
from channels.settings import ChannelSettings
from gateway.checkup.channels import check_channel
from gateway.checkup.running import Check, listed
from gateway.cli.setup.answers import Answers, Skipped, chosen_from, print_menu
from gateway.cli.setup.draft import Draft, Table
from gateway.config.environment import complete_channels
from gateway.config.load import load_channel
from gateway.home import Fatal, Home


class ChannelStep:
    def __init__(self, home: Home, draft: Draft, answers: Answers, flags: list[list[str]]) -> None:
        self._home, self._draft, self._answers = home, draft, answers
        self.given: dict[str, dict[str, str]] = {}
        self.kept: dict[str, type[ChannelSettings]] = {}
        self._last: dict[tuple[str, str], str] = {}  # answers that a retry offers again
        for name, *pairs in flags:
            if not re.fullmatch(r"[\w-]{1,40}", name) or not all("=" in pair for pair in pairs):
                raise Fatal(
                    "Write --channel NAME KEY=VALUE..., as in --channel telegram token=stdin."
                )
            self.given.setdefault(name, {}).update(pair.partition("=")[::2] for pair in pairs)
        for name, given in self.given.items():  # before anyone answers a question in vain
            if given.keys() - {"platform", *(keys := self._platform(name).model_fields)}:
                raise Fatal(f"--channel {name} takes these keys: platform, {', '.join(keys)}.")

    def choose(self) -> None:
        present = dict(self._draft.data.get("channels", {}))
        complete_channels({"channels": present}, self._answers.variables)
        titles = {name: kind.title or name.capitalize() for name, kind in PLATFORMS.items()}
        titles |= {name: name for name in present if name not in titles}
        print("\nWhere will people chat with it?")
        print_menu([title + " (set up)" * (name in present) for name, title in titles.items()])
        enter = "to leave them as they are" if present else "for none, to chat in this terminal"
        while True:
            typed = self._answers.line(f"Channels, such as 1 3 (Enter {enter}): ")
            names = _named(titles, typed)
            try:
                if None in names:
                    raise Fatal(f"Type numbers from 1 to {len(titles)}, or names.")
                self.given = {name: {} for name in names if name and self._platform(name)}
                return
            except Fatal as error:
                print(error)

    def run(self) -> None:
        for name, given in self.given.items():
            kind = self._platform(name)
            fixed = {key: value for key, value in given.items() if key not in kind.questions}
            values = {key: self._value(name, kind, key, value) for key, value in fixed.items()}
            asked = {key: value for key, value in given.items() if key not in fixed}
            if self._answers.interactive and kind.guide and not given:
                print(f"\n{kind.title}\n{kind.guide}")
            with contextlib.suppress(Skipped):
                brief = bool(given)
                while self._attempt(name, kind, values, asked, brief) == "retry":
                    asked, brief = {}, False
            if name not in self.kept:
                print(f"Skipped {name}.")

    def _table(self, name: str) -> Table:
        table: Table = self._draft.data.get("channels", {}).get(name, {})
        return table

    def _platform_name(self, name: str) -> str:
        return str(
            self.given.get(name, {}).get("platform") or self._table(name).get("platform", name)
        )

    def _platform(self, name: str) -> type[ChannelSettings]:
        kind = find_platform(platform := self._platform_name(name))
        if kind is None:
            raise Fatal(
                f"A channel is one of {', '.join(PLATFORMS)}. "
                "For a second bot, give it any name and platform=PLATFORM."
            )
        if kind.needs and not find_spec(kind.needs):
            raise Fatal(f"For {name}, install Peergate with its `{platform}` or `all` extra.")
        return kind

    def _value(self, name: str, kind: type[ChannelSettings], key: str, given: str) -> object:
        secret = key == "proxy" and "@" in given
        value = self._answers.flagged(f"--channel {name} {key}=", given, secret)
        if key in ("allow", "owners") and "${" not in value:
            return value.replace(",", " ").split()
        if key != "platform" and kind.model_fields[key].annotation is bool:
            return {"true": True, "false": False}.get(value.lower(), value)
        return value

    def _attempt(
        self,
        name: str,
        kind: type[ChannelSettings],
        fixed: Table,
        given: dict[str, str],
        brief: bool,
    ) -> str:
        table, values = self._table(name), dict(fixed)
        for key, question in kind.questions.items():
            field = kind.model_fields[key]
            usual = None if field.is_required() else str(field.default)
            # Variables fill in only the channel that is named after its platform.
            variable = kind.variables.get(key, "") if name == self._platform_name(name) else ""
            default = (
                str(table[key]) if key in table else self._answers.from_variable(variable) or usual
            )
            flag = f"--channel {name} {key}="
            offered = self._last.get((name, key), default)
            answer = self._last[name, key] = self._answers.get(
                question.text, flag, given.get(key), offered, secret=question.secret, brief=brief
            )
            if answer != default or not (table or answer == usual):
                values[key] = answer
        trial = functools.partial(self._trial, name, table | values)
        verdict = self._answers.judge(f"channel {name}", table | values, trial)
        if verdict == "keep":
            self._draft.set(("channels", name), values)
            self.kept[name] = kind
        return verdict

    def _trial(self, name: str, table: Table) -> tuple[Callable[[], Check], Callable[[str], str]]:
        with self._home.trying(tomlkit.dumps({"channels": {name: table}})) as home:
            settings, config, _ = load_channel(home, name)
        if not settings.questions:  # its sign-in comes afterwards
            fine = [Finding("ok", "It needs no credential here.")]
            return lambda: Check(f"channel {name}", listed(fine)), str
        return lambda: check_channel(self._home, name, settings), config.redact


def _named(titles: dict[str, str], typed: str) -> list[str | None]:
    """Such as "1 3" or "Lark and web chat". None stands for a word that names nothing."""
    typed = unicodedata.normalize("NFKC", typed).lower()
    for name, title in titles.items():
        brief = title.lower().partition(" (")[0]
        for phrase in (title.lower(), brief, *brief.split(" or ")):
            typed = re.sub(rf"(?<![\w-]){re.escape(phrase)}(?![\w-])", name, typed)
    words = re.findall(r"[\w-]+", typed)
    return [chosen_from(titles, word) for word in words or typed.split() if word != "and"]
