"""The questions about the model."""

import argparse
import contextlib
import copy
import functools
import itertools
from collections.abc import Callable

import tomlkit

from channels.registry import PLATFORMS
from gateway.checkup.models import check_model
from gateway.checkup.running import Check
from gateway.cli.setup.answers import (
    Answers,
    Skipped,
    chosen_from,
    print_menu,
)
from gateway.cli.setup.draft import Draft, Table
from gateway.config.environment import complete
from gateway.config.load import load
from gateway.config.variables import Variables
from gateway.home import Fatal, Home
from runtime.providers.presets import PRESETS

OTHER = "other"
_TITLES = {name: preset.title for name, preset in PRESETS.items()} | {
    OTHER: "Another OpenAI-compatible server"
}
_FLAGS = ("provider", "base_url", "region", "api_key", "model")


class ModelStep:
    def __init__(
        self, home: Home, draft: Draft, answers: Answers, options: argparse.Namespace
    ) -> None:
        self._home, self._draft, self._answers = home, draft, answers
        self.given = {key: value for key in _FLAGS if (value := getattr(options, key)) is not None}
        self._tables: list[Table] = draft.data.get("providers", [])
        # As the gateway would see them now, with what the variables add.
        data: Table = copy.deepcopy(
            {"providers": self._tables, "defaults": draft.data.get("defaults", {})}
        )

        with contextlib.suppress(ValueError):
            complete(data, self._answers.variables, home.last_vendor)
        self._known: list[Table] = data["providers"]
        self.current = self._answers.expanded(str(data["defaults"].get("chat_model", "")))
        provider_id = self.current.partition("/")[0]
        self._last: dict[str, str] = {}  # a failed try's answers, which the next one offers
        self._in_use = next((t for t in self._known if _id(t) == provider_id), None)

    def run(self) -> None:
        kind = self._kind()
        while True:
            with contextlib.suppress(Skipped):
                while (verdict := self._attempt(kind)) == "retry":
                    self.given = {}
                if verdict == "keep":
                    return
            if self._in_use:
                print(f"The model stays {self.current}.")
                return
            if not self._answers.interactive:
                raise Fatal("Peergate needs a model, so nothing was changed.")
            print("Peergate needs a model. Choose again, or stop with Ctrl-C.")
            self.given, self._last = {}, {}
            kind = self._kind()

    def _kind(self) -> str:
        default = self._in_use and _kind(self._in_use)
        if "provider" in self.given:
            default = chosen_from(_TITLES, self.given["provider"])
            if not default:
                raise Fatal(f"--provider must be one of: {', '.join(_TITLES)}.")
        if default and (self.given or not self._answers.interactive):
            return OTHER if default == "openai" and "base_url" in self.given else default
        if not self._answers.interactive:
            raise Fatal(f"No model is configured. Give --provider, one of: {', '.join(_TITLES)}.")
        print("\nWho provides the model?")
        print_menu(list(_TITLES.values()))
        enter = f" (Enter for {_TITLES[default]})" if default else ""
        while True:
            typed = self._answers.line(f"Provider{enter}: ") or default or ""
            if kind := chosen_from(_TITLES, typed):
                return kind
            print(f"Type a number from 1 to {len(_TITLES)}, or a name.")

    def _attempt(self, kind: str) -> str:
        name = "openai" if kind == OTHER else kind
        preset, given = PRESETS[name], self.given
        ours = [
            t for t, seen in zip(self._tables, self._known, strict=False) if _kind(seen) == kind
        ]
        table = next((t for t in ours if _id(t) == _id(self._in_use or {})), next(iter(ours), {}))

        def get(key: str, question: str, default: str | None) -> str:
            answer = self._answers.get(
                question,
                f"--{key.replace('_', '-')}",
                given.get(key),
                self._last.get(key) or default,
                secret=key == "api_key",
                brief=bool(given.keys() - {"provider"}),
            )
            if key == "base_url" and answer != self._last.get(key):
                self._last.pop("api_key", None)
            self._last[key] = answer
            return answer

        # Like the gateway, this offers a key only for the address that it was given with.
        pinned = bool(table.keys() & {"api_key", "base_url"})
        old = {
            "base_url": table.get("base_url", "")
            if pinned
            else self._answers.from_variable(preset.url_variable),
            "api_key": table.get("api_key", "")
            if pinned
            else self._answers.from_variable(preset.key_variable),
            "region": table.get("region")
            or next(filter(None, map(self._answers.from_variable, preset.region_variables)), ""),
        }
        old = {key: str(value or "") for key, value in old.items()}
        new = dict(old)
        if (
            kind == OTHER
            or preset.port
            or not preset.origin
            or old["base_url"]
            or "base_url" in given
        ):
            usual = preset.origin if preset.port else None
            new["base_url"] = get("base_url", "Its address", old["base_url"] or usual)
            if table and not old["base_url"] and new["base_url"] == usual:
                new["base_url"] = ""  # as it is already
        if (preset.region_variables and not new["base_url"]) or "region" in given:
            new["region"] = get("region", "Its region, such as us-east-1", old["region"] or None)
        moved = new["base_url"] not in (old["base_url"], "" if old["base_url"] else preset.origin)
        if moved and kind == OTHER:
            table = {}  # another server, and other settings may still name the first
        no_key = (
            ""
            if kind == OTHER or not preset.needs_key or (new["base_url"] and name == "anthropic")
            else None
        )
        new["api_key"] = get("api_key", "API key", (not moved and old["api_key"]) or no_key)

        provider_id = _id(table) if table else self._free_id(name)
        model = get("model", "Model", self._usual_model(kind, provider_id, table))
        ref = f"{provider_id}/{model}"
        changes: Table = {} if table else {"id": provider_id, "provider": name}
        if not table or new != old:
            changes |= {key: value for key, value in new.items() if value or key in table}
        trial = functools.partial(self._trial, table | changes, ref)
        verdict = self._answers.judge(f"model {ref}", (table | changes, ref), trial)
        if verdict == "keep":
            self._write(table, changes, ref)
        return verdict

    def _usual_model(self, kind: str, provider_id: str, table: Table) -> str | None:
        if self._in_use and (_id(self._in_use), _kind(self._in_use)) == (provider_id, kind):
            return self.current.partition("/")[2]
        listed = table.get("models")
        if listed:
            return str(listed[0] if isinstance(listed, list) else listed)
        return None if kind == OTHER else PRESETS[kind].chat_model or None

    def _free_id(self, name: str) -> str:
        """The first is the one that variables alone give it, so chats keep their chosen models."""
        taken = set(map(_id, self._tables))
        ids = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        return next(each for each in ids if each not in taken)

    def _trial(self, table: Table, ref: str) -> tuple[Callable[[], Check], Callable[[str], str]]:
        """Alone, so that a fault elsewhere is not taken for the model's."""
        others = {name for each in PLATFORMS.values() for name in each.variables.values()}
        environment = Variables(self._home, hidden=others)
        text = tomlkit.dumps({"providers": [table], "defaults": {"chat_model": ref}})
        with self._home.trying(text) as home:
            config = load(home, environment)
        return lambda: check_model(config, config.defaults.chat_model), config.redact

    def _write(self, table: Table, changes: Table, ref: str) -> None:
        number = self._tables.index(table) if table else len(self._tables)
        self._draft.set(("providers", number), changes)
        if not self._tables:  # from now on variables add no provider, but the file may name one
            for known in self._known:
                if _id(known) != changes["id"] and f"{_id(known)}/" in self._named_elsewhere():
                    place = ("providers", len(self._draft.data["providers"]))
                    self._draft.set(place, {"id": _id(known), "provider": known["provider"]})
        if ref != self.current or not (
            self._tables or "chat_model" in self._draft.data.get("defaults", {})
        ):
            self._draft.set(("defaults",), {"chat_model": ref})

    def _named_elsewhere(self) -> str:
        data = self._draft.data
        return str(
            data | {"providers": [], "defaults": data.get("defaults", {}) | {"chat_model": ""}}
        )


def _id(table: Table) -> str:
    return str(table.get("id", table.get("provider", ""))).strip()


def _kind(table: Table) -> str:
    name = str(table.get("provider", "")).strip().lower()
    return OTHER if name == "openai" and table.get("base_url") else name * (name in PRESETS)
