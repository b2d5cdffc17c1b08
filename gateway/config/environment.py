"""Fills in from the usual variables whatever the file leaves out."""

import urllib.request
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from channels.registry import PLATFORMS

DEFAULT_MODELS = {"anthropic": "claude-sonnet-4-6", "openai": "gpt-5.4"}

_COMMON = ("allow", "owners", "proxy", "api_base")


def complete(data: dict[str, Any], environment: Mapping[str, str]) -> None:
    """`data` has the right outline already: its sections are tables or lists of tables."""
    variables = {name: value.strip() for name, value in environment.items() if value.strip()}
    _providers(data, variables)
    if data["providers"]:
        _model(data, variables.get("PEERGATE_MODEL"))
    channels = data.setdefault("channels", {})
    for platform, settings in PLATFORMS.items():
        names = settings.variables | {key: f"{platform}_{key}".upper() for key in _COMMON}
        given = {key: variables[name] for key, name in names.items() if name in variables}
        named_otherwise = any(table.get("platform") == platform for table in channels.values())
        if platform in channels:
            channels[platform] = given | channels[platform]
        elif given.keys() & settings.variables.keys() and not named_otherwise:
            channels[platform] = given
    if isinstance(web := data.setdefault("web", {}), dict):
        data["web"] = _web(variables, with_proxy="proxy" not in web) | web
    if listen := variables.get("PEERGATE_LISTEN"):
        data.setdefault("server", {}).setdefault("listen", listen)


def system_proxy(origin: str, environment: Mapping[str, str]) -> tuple[str, str]:
    """The variable that sets a proxy for this address, and its value."""
    given = {name.lower(): (name, value) for name, value in sorted(environment.items()) if value}
    host = urlsplit(origin).hostname or ""
    exempt = {"no": given.get("no_proxy", ("", ""))[1] + ",localhost,127.0.0.1"}
    if exempt["no"].startswith("*,") or urllib.request.proxy_bypass_environment(host, exempt):  # type: ignore[attr-defined]
        return "", ""
    return given.get(f"{urlsplit(origin).scheme}_proxy") or given.get("all_proxy") or ("", "")


def _web(variables: Mapping[str, str], with_proxy: bool) -> dict[str, str]:
    names = ("BRAVE_API_KEY", "TAVILY_API_KEY", "SEARXNG_URL")
    given = {name.lower(): variables[name] for name in names if name in variables}
    if with_proxy and (proxy := system_proxy("https://anywhere.invalid", variables)[1]):
        exempt = variables.get("no_proxy") or variables.get("NO_PROXY", "")
        given |= {"proxy": proxy, "no_proxy": f"{exempt},localhost,127.0.0.1"}
    return given


def _providers(data: dict[str, Any], variables: Mapping[str, str]) -> None:
    found = {}
    for kind in DEFAULT_MODELS:
        names = {"api_key": f"{kind.upper()}_API_KEY", "base_url": f"{kind.upper()}_BASE_URL"}
        if given := {key: variables[name] for key, name in names.items() if name in variables}:
            found[kind] = given
    if not data.get("providers"):
        data["providers"] = [
            {"id": kind, "provider": kind} | given for kind, given in found.items()
        ]
        data["providers"].sort(key=lambda provider: "api_key" not in provider)
    for provider in data["providers"]:
        # A key is only ever sent to the address that it was given with.
        if not provider.keys() & {"api_key", "base_url"}:
            provider |= found.get(str(provider.get("provider")), {})


def _model(data: dict[str, Any], chosen: str | None) -> None:
    first = data["providers"][0]
    if not chosen:
        listed = first.get("models")
        default = DEFAULT_MODELS.get(str(first.get("provider")), "unknown")
        name = listed[0] if listed and isinstance(listed, list) else listed or default
        chosen = f"{first.get('id')}/{name}"
    elif not any(chosen.startswith(f"{provider.get('id')}/") for provider in data["providers"]):
        chosen = f"{first.get('id')}/{chosen}"
    data.setdefault("defaults", {}).setdefault("chat_model", chosen)
