"""Reads the configuration, or says exactly what is wrong with it."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

from channels.catalogue import LANGUAGES
from channels.registry import PLATFORMS, find_platform
from channels.settings import Admitted, ChannelSettings
from gateway.config.cluster import ClusterSettings
from gateway.config.environment import (
    complete,
    complete_channels,
    complete_cluster,
    platform_of,
    system_proxy,
)
from gateway.config.mistakes import located, read_text
from gateway.config.model import Config, Defaults, zone_name
from gateway.config.server import Server
from gateway.config.sharing import check_secrets, check_sharing, shared_folder
from gateway.config.validation import check_keys, suggestion, validated
from gateway.config.variables import Variables
from gateway.config.workflows import WORKFLOW, Workflow
from gateway.home import Fatal, Home
from runtime.providers.endpoint import Endpoint

TERMINAL = "terminal"

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_MISTYPED = re.compile(r"\$[A-Z_]+|\$\{\w*[^\w}][^}]*\}")


class NoModel(Fatal):
    def __init__(self, home: Home) -> None:
        super().__init__(
            "No model is configured. Run `peergate setup`, or set ANTHROPIC_API_KEY, "
            "OPENAI_API_KEY or another vendor's key (for any other server, OPENAI_BASE_URL and "
            f"PEERGATE_MODEL), or add [[providers]] to {home.config}."
        )


def load(
    home: Home, environment: Mapping[str, str] = os.environ, text: str | None = None
) -> Config:
    """With the home's `.env` behind the `environment`. `text` stands in for the file's."""
    environment = _variables(home, environment)
    with _reading(home, text) as data:
        _check_spelling(data)
        data = _expanded(data, environment, "")
        complete(data, environment, home.last_vendor)
        if not data["providers"]:
            raise NoModel(home)
        data["channels"] = {
            name: _channel(name, table, environment) for name, table in data["channels"].items()
        }
        for number, table in enumerate(data.get("workspaces", ()), 1):
            if isinstance(path := table.get("path"), str):
                table["path"] = shared_folder(home, path, f"workspaces[{number}].path")
        for table in data.get("mcp", {}).values():
            if isinstance(url := table.get("url"), str) and "proxy" not in table:
                table["proxy"] = system_proxy(url, environment)[1]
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
        config = validated(Config, data)
        _check_channels_named(config)
        check_sharing(config)
        check_secrets(home, config, environment.files)
        return config


def load_access(home: Home, environment: Mapping[str, str] = os.environ) -> Config:
    """Only who is admitted where, for a shell that lacks the secrets that the bot runs with."""
    environment = _variables(home, environment)
    with _reading(home) as data:
        complete_channels(data, environment)
        channels = {}
        for name, table in (data["channels"] or {name: {} for name in PLATFORMS}).items():
            given = {key: table[key] for key in Admitted.model_fields if key in table}
            given = _expanded(given, environment, f".channels.{name}")
            admitted = validated(Admitted, given, "channels", name)
            kind = _platform(name, table)
            channels[name] = (
                validated(kind, given, "channels", name)
                if kind.switch and name in data["channels"]  # it has no keys to miss
                else kind.model_construct(**dict(admitted))
            )
        language = data.get("defaults", {}).get("language")
        defaults = Defaults(chat_model="", language=language if language in LANGUAGES else "auto")
        cluster = _cluster(data, environment)
        return Config.model_construct(
            providers=(), defaults=defaults, channels=channels, cluster=cluster
        )


def load_cluster(home: Home, environment: Mapping[str, str] = os.environ) -> ClusterSettings | None:
    """Only where the data is, for a shell that lacks the other secrets."""
    environment = _variables(home, environment)
    with _reading(home) as data:
        return _cluster(data, environment)


def load_channel(
    home: Home, name: str, environment: Mapping[str, str] = os.environ
) -> tuple[ChannelSettings, Config, bool]:
    """One channel's settings, who is admitted there, and whether it is yet to be configured."""
    environment = _variables(home, environment)
    access = load_access(home, environment)
    with _reading(home) as data:
        tables = data.setdefault("channels", {})
        is_new = name not in tables
        tables.setdefault(name, {})
        complete_channels(data, environment)
        table = _expanded(tables[name], environment, f".channels.{name}")
        settings = _channel(name, table, environment)
    return settings, access.model_copy(update={"channels": {name: settings}}), is_new


def load_server(home: Home, environment: Mapping[str, str] = os.environ) -> Server:
    """Only where browsers find the gateway, for a shell that lacks its secrets."""
    environment = _variables(home, environment)
    with _reading(home) as data:
        table = data.get("server", {})
        given = {key: table[key] for key in ("listen", "public_url") if key in table}
        if listen := environment.get("PEERGATE_LISTEN", "").strip():
            given.setdefault("listen", listen)
        return validated(Server, _expanded(given, environment, ".server"), "server")


@contextlib.contextmanager
def _reading(home: Home, text: str | None = None) -> Iterator[dict[str, Any]]:
    text = read_text(home.config) if text is None else text
    with located(home.config, text):
        try:
            data = tomllib.loads(text)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        check_outline(data)
        yield data


def _variables(home: Home, environment: Mapping[str, str]) -> Variables:
    return environment if isinstance(environment, Variables) else Variables(home, environment)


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
        return [_expanded(item, environment, f"{key}[{n}]") for n, item in enumerate(value, 1)]
    if isinstance(value, str) and _MISTYPED.fullmatch(value.strip()):
        raise ValueError(f"{key[1:]}: write a variable as ${{NAME}}")
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def check_outline(data: dict[str, Any]) -> None:
    for key in ("providers", "workspaces"):
        tables = data.get(key, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise ValueError(f"{key}: write each one under [[{key}]], with double brackets")
    for key in ("defaults", "server", "channels", "profiles", "workflows", "mcp", "cluster"):
        if not isinstance(data.get(key, {}), dict):
            raise ValueError(f"{key}: must be a table, under [{key}]")
    if not all(isinstance(table, dict) for table in data.get("channels", {}).values()):
        raise ValueError("channels: write each one under its name, such as [channels.telegram]")
    if not all(isinstance(table, dict) for table in data.get("profiles", {}).values()):
        raise ValueError("profiles: write each one under its name, such as [profiles.builder]")
    if not all(isinstance(table, dict) for table in data.get("mcp", {}).values()):
        raise ValueError("mcp: write each server under its name, such as [mcp.time]")
    if not all(isinstance(table, dict) for table in data.get("workflows", {}).values()):
        raise ValueError("workflows: write each one under its name, such as [workflows.triage]")


def _check_spelling(data: dict[str, Any]) -> None:
    check_keys(Config.model_fields, data)
    check_keys(Defaults.model_fields, data.get("defaults", {}), "defaults")
    check_keys(ClusterSettings.model_fields, data.get("cluster", {}), "cluster")
    for number, table in enumerate(data.get("providers", ())):
        check_keys(Endpoint.model_fields, table, "providers", number)


def _cluster(data: dict[str, Any], environment: Mapping[str, str]) -> ClusterSettings | None:
    own = _expanded({key: data[key] for key in data.keys() & {"cluster"}}, environment, "")
    check_keys(ClusterSettings.model_fields, own.get("cluster", {}), "cluster")
    complete_cluster(own, environment)
    return validated(ClusterSettings, own["cluster"], "cluster") if own else None


def _platform(name: str, table: dict[str, Any]) -> type[ChannelSettings]:
    platform = platform_of(name, table)
    if (settings := find_platform(platform)) is None:
        for key in table:
            if suggestion(key, ["platform"]):
                check_keys(["platform"], [key], "channels", name)
        key = f"channels.{name}" + ".platform" * ("platform" in table)
        close = suggestion(platform, PLATFORMS)
        raise ValueError(f"{key}: set `platform` to one of: {', '.join(PLATFORMS)}{close}")
    if name == TERMINAL or not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"channels.{name}: choose another name, of letters, digits, - and _")
    return settings


def _channel(name: str, table: dict[str, Any], environment: Mapping[str, str]) -> ChannelSettings:
    kind, table = _platform(name, table), dict(table)
    platform = platform_of(name, table)
    table.pop("platform", None)
    check_keys([*kind.model_fields, "platform"], table, "channels", name)
    if kind.needs and not find_spec(kind.needs):
        raise ValueError(f"channels.{name}: install Peergate with its `{platform}` or `all` extra")
    for key in kind.variables.keys() - table.keys():
        if name == platform and kind.model_fields[key].is_required():
            raise ValueError(f"channels.{name}.{key}: is missing; set it, or {kind.variables[key]}")
    settings = validated(kind, table, "channels", name)
    variable, proxy = system_proxy(settings.api_origin, environment)
    if proxy and "proxy" not in table:
        settings = validated(kind, table | {"proxy": proxy}, f"{variable}, as channels", name)
    if "*" in settings.owners:
        raise ValueError(f'channels.{name}.owners: "*" would give everyone control; list ids')
    return settings


def _provider(number: int, table: dict[str, Any], environment: Mapping[str, str]) -> Endpoint:
    endpoint = validated(Endpoint, table, "providers", number)
    variable, proxy = system_proxy(endpoint.url, environment)
    if proxy and "proxy" not in table:
        return validated(Endpoint, table | {"proxy": proxy}, f"{variable}, as providers", number)
    return endpoint


def _workflow(
    home: Home, name: str, given: dict[str, Any], environment: Mapping[str, str]
) -> Workflow:
    outcomes = given["outcomes"] if isinstance(given.get("outcomes"), list) else ()
    for number, table in enumerate(outcomes, 1):
        match table:
            case {"type": "file", "folder": str(folder)}:
                key = f"workflows.{name}.outcomes[{number}].folder"
                table["folder"] = shared_folder(home, folder, key)
            case {"type": "webhook", "url": str(url)} if "proxy" not in table:
                table["proxy"] = system_proxy(url, environment)[1]
    if isinstance(trigger := given.get("trigger"), dict) and "timezone" in trigger:
        try:
            trigger["timezone"] = zone_name(str(trigger["timezone"]).strip())
        except ValueError as error:
            raise ValueError(f"workflows.{name}.trigger.timezone: {error}") from None
    return validated(Workflow, given, "workflows", name)


def _check_channels_named(config: Config) -> None:
    known = {*config.channels, *PLATFORMS, TERMINAL, WORKFLOW}
    named = {
        "workspaces": [who for workspace in config.workspaces for who in workspace.allow],
        "permissions": list(config.permissions),
    }
    for key, ids in named.items():
        if stray := [who for who in ids if ":" in who and who.partition(":")[0] not in known]:
            raise ValueError(f"{key}: {stray[0]!r} names no channel")
