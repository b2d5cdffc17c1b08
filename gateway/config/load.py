"""Reads the configuration, or says exactly what is wrong with it."""

import contextlib
import itertools
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from channels.catalogue import LANGUAGES
from channels.registry import PLATFORMS, find_platform
from channels.settings import Admitted, ChannelSettings
from gateway.config.environment import complete, complete_channels, system_proxy
from gateway.config.model import Config, Defaults, zone_name
from gateway.config.workflows import WORKFLOW, Workflow
from gateway.home import Fatal, Home
from runtime.providers.endpoint import Endpoint

M = TypeVar("M", bound=BaseModel)

TERMINAL = "terminal"

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_MISTYPED = re.compile(r"\$[A-Z_]+|\$\{\w*[^\w}][^}]*\}")
_WORDING = {
    "extra_forbidden": "is not a known key",
    "missing": "is missing",
    "union_tag_not_found": "needs a `type`",
    "tuple_type": "must be a list in [brackets]",
    "string_pattern_mismatch": "must be a name of letters, digits, - and _",
}


class NoModel(Fatal):
    def __init__(self, home: Home) -> None:
        super().__init__(
            "No model is configured. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or another vendor's key "
            "(for any other server, OPENAI_BASE_URL "
            f"and PEERGATE_MODEL), or add [[providers]] to {home.config}."
        )


def load(home: Home, environment: Mapping[str, str] = os.environ) -> Config:
    with _explained(home):
        data = _expanded(_read(home.config), environment, "")
        _check_outline(data)
        complete(data, environment)
        if not data["providers"]:
            raise NoModel(home)
        data["channels"] = {
            name: _channel(name, table, environment) for name, table in data["channels"].items()
        }
        for table in data.get("workspaces", ()):
            if isinstance(table.get("path"), str):
                table["path"] = shared_folder(home, table["path"], "workspaces")
        for name, table in data.get("profiles", {}).items():
            for key in table.keys() & {"read", "write"}:
                paths = table[key] if isinstance(table[key], list) else [table[key]]
                table[key] = [shared_folder(home, str(p), f"profiles.{name}.{key}") for p in paths]
        data["workflows"] = {
            name: _workflow(home, name, table, environment)
            for name, table in data.get("workflows", {}).items()
        }
        data["providers"] = [
            _provider(n, table, environment) for n, table in enumerate(data["providers"])
        ]
        config = _validated(Config, data)
        _check_sharing(config)
        return config


def load_access(home: Home, environment: Mapping[str, str] = os.environ) -> Config:
    """Only who is admitted where, for a shell that lacks the secrets that the bot runs with."""
    with _explained(home):
        data = _read(home.config)
        _check_outline(data)
        complete_channels(data, environment)
        channels = {}
        for name, table in (data["channels"] or {name: {} for name in PLATFORMS}).items():
            given = {key: table[key] for key in Admitted.model_fields if key in table}
            given = _expanded(given, environment, f".channels.{name}")
            admitted = _validated(Admitted, given, "channels", name)
            channels[name] = _platform(name, table).model_construct(**dict(admitted))
        language = data.get("defaults", {}).get("language")
        defaults = Defaults(chat_model="", language=language if language in LANGUAGES else "auto")
        return Config.model_construct(providers=(), defaults=defaults, channels=channels)


def load_channel(
    home: Home, name: str, environment: Mapping[str, str] = os.environ
) -> tuple[ChannelSettings, Config, bool]:
    """One channel's settings, who is admitted there, and whether it is yet to be configured."""
    access = load_access(home, environment)
    with _explained(home):
        data = _read(home.config)
        tables = data.setdefault("channels", {})
        is_new = name not in tables
        tables.setdefault(name, {})
        complete_channels(data, environment)
        table = _expanded(tables[name], environment, f".channels.{name}")
        settings = _channel(name, table, environment)
    return settings, access.model_copy(update={"channels": {name: settings}}), is_new


@contextlib.contextmanager
def _explained(home: Home) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        source = home.config if home.config.exists() else "the environment's settings"
        raise Fatal(f"Cannot use {source}:\n  {error}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise ValueError("save it as UTF-8") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except OSError as error:
        raise ValueError(error.strerror) from None


def _expanded(value: Any, environment: Mapping[str, str], key: str) -> Any:
    def variable(found: re.Match[str]) -> str:
        if found[1]:  # $${NAME} stands for itself
            return found[0][1:]
        if found[2] not in environment:
            raise ValueError(f"{key[1:]}: the variable {found[2]} is not set")
        return environment[found[2]]

    if isinstance(value, dict):
        return {name: _expanded(item, environment, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, environment, key) for item in value]
    if isinstance(value, str) and _MISTYPED.fullmatch(value.strip()):
        raise ValueError(f"{key[1:]}: write a variable as ${{NAME}}")
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def _check_outline(data: dict[str, Any]) -> None:
    for key in ("providers", "workspaces"):
        tables = data.get(key, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise ValueError(f"{key}: write each one under [[{key}]], with double brackets")
    for key in ("defaults", "server", "channels", "profiles", "workflows"):
        if not isinstance(data.get(key, {}), dict):
            raise ValueError(f"{key}: must be a table, under [{key}]")
    if not all(isinstance(table, dict) for table in data.get("channels", {}).values()):
        raise ValueError("channels: write each one under its name, such as [channels.telegram]")
    if not all(isinstance(table, dict) for table in data.get("profiles", {}).values()):
        raise ValueError("profiles: write each one under its name, such as [profiles.builder]")
    if not all(isinstance(table, dict) for table in data.get("workflows", {}).values()):
        raise ValueError("workflows: write each one under its name, such as [workflows.triage]")


def _platform(name: str, table: dict[str, Any]) -> type[ChannelSettings]:
    platform = str(table.get("platform", name))
    if (settings := find_platform(platform)) is None:
        raise ValueError(f"channels.{name}: set `platform` to one of: {', '.join(PLATFORMS)}")
    if name == TERMINAL or not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"channels.{name}: choose another name, of letters, digits, - and _")
    return settings


def _channel(name: str, table: dict[str, Any], environment: Mapping[str, str]) -> ChannelSettings:
    kind, table = _platform(name, table), dict(table)
    platform = table.pop("platform", name)
    if kind.needs and not find_spec(kind.needs):
        raise ValueError(f"channels.{name}: install Peergate with its `{platform}` or `all` extra")
    for key in kind.variables.keys() - table.keys():
        if name == platform and kind.model_fields[key].is_required():
            raise ValueError(f"channels.{name}.{key}: is missing; set it, or {kind.variables[key]}")
    settings = _validated(kind, table, "channels", name)
    variable, proxy = system_proxy(settings.api_origin, environment)
    if proxy and "proxy" not in table:
        settings = _validated(kind, table | {"proxy": proxy}, f"{variable}, as channels", name)
    if "*" in settings.owners:
        raise ValueError(f'channels.{name}.owners: "*" would give everyone control; list ids')
    return settings


def _provider(number: int, table: dict[str, Any], environment: Mapping[str, str]) -> Endpoint:
    endpoint = _validated(Endpoint, table, "providers", number)
    variable, proxy = system_proxy(endpoint.url, environment)
    if proxy and "proxy" not in table:
        return _validated(Endpoint, table | {"proxy": proxy}, f"{variable}, as providers", number)
    return endpoint


def _workflow(
    home: Home, name: str, given: dict[str, Any], environment: Mapping[str, str]
) -> Workflow:
    for table in given["outcomes"] if isinstance(given.get("outcomes"), list) else ():
        match table:
            case {"type": "file", "folder": str(folder)}:
                table["folder"] = shared_folder(home, folder, f"workflows.{name}.outcomes")
            case {"type": "webhook", "url": str(url)} if "proxy" not in table:
                table["proxy"] = system_proxy(url, environment)[1]
    if isinstance(trigger := given.get("trigger"), dict) and "timezone" in trigger:
        try:
            trigger["timezone"] = zone_name(str(trigger["timezone"]).strip())
        except ValueError as error:
            raise ValueError(f"workflows.{name}.trigger.timezone: {error}") from None
    return _validated(Workflow, given, "workflows", name)


def _check_sharing(config: Config) -> None:
    known = {*config.channels, *PLATFORMS, TERMINAL, WORKFLOW}
    named = {
        "workspaces": [who for workspace in config.workspaces for who in workspace.allow],
        "permissions": list(config.permissions),
    }
    for key, ids in named.items():
        if stray := [who for who in ids if ":" in who and who.partition(":")[0] not in known]:
            raise ValueError(f"{key}: {stray[0]!r} names no channel")
    writable = {folder for profile in config.profiles.values() for folder in profile.write}
    for inner, outer in itertools.permutations(writable, 2):
        if inner.is_relative_to(outer):  # each has its own checkpoints, which would disagree
            raise ValueError(f"profiles: the `write` folder {inner} is inside another, {outer}")
    for name, profile in config.profiles.items():
        for folder, shared in itertools.product(profile.read | profile.write, config.workspaces):
            if folder.is_relative_to(shared.path) or shared.path.is_relative_to(folder):
                raise ValueError(
                    f"profiles.{name}: {folder} overlaps the workspace {shared.name}, "
                    "and would get round its `allow` and its owners-only files"
                )


def shared_folder(home: Home, given: str, key: str) -> Path:
    path = (home.path / os.path.expanduser(given)).resolve()  # noqa: PTH111 - "~nobody" stays a name
    private = (
        home.path / "peers",
        home.roles,
        home.config.resolve(),
        (home.path / "scripts").resolve(),
    )
    if any(path.is_relative_to(folder) or folder.is_relative_to(path) for folder in private):
        raise ValueError(f"{key}: sharing {path} would expose the gateway's own data")
    if not path.is_dir():
        raise ValueError(f"{key}: {path} is not a folder")
    return path


def _validated(model: type[M], data: dict[str, Any], *prefix: str | int) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for fault in error.errors():  # never with the value, which may be a secret
            steps = (*prefix, *fault["loc"])
            key = "".join(f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in steps)
            text = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
            lines.append(f"{key[1:]}: {text}" if key else text)
        raise ValueError("\n  ".join(lines)) from None
