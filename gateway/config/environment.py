"""Fills in from the usual variables whatever the file leaves out."""

import urllib.request
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from channels.registry import PLATFORMS
from runtime.providers.presets import PRESETS, Preset

DEFAULT_MODELS = {name: preset.chat_model for name, preset in PRESETS.items()}

_FORMATS = ("anthropic", "openai")  # these presets also stand for any server of their format
_SWITCH = dict.fromkeys(("on", "1", "true", "yes"), True)
_SWITCH |= dict.fromkeys(("off", "0", "false", "no"), False)
_COMMON = ("allow", "owners", "proxy", "api_base")


def complete(data: dict[str, Any], environment: Mapping[str, str], last_vendor: str) -> None:
    """`data` has the right outline already: its sections are tables or lists of tables."""
    variables = _Set(environment)
    _providers(data, variables, last_vendor)
    if data["providers"]:
        _model(data, variables.get("PEERGATE_MODEL"))
    complete_channels(data, environment)
    complete_cluster(data, environment)
    if isinstance(web := data.setdefault("web", {}), dict):
        data["web"] = _web(variables, with_proxy="proxy" not in web) | web
    if listen := variables.get("PEERGATE_LISTEN"):
        data.setdefault("server", {}).setdefault("listen", listen)


def complete_cluster(data: dict[str, Any], environment: Mapping[str, str]) -> None:
    variables, table = _Set(environment), data.get("cluster", {})
    names = {key: f"PEERGATE_{key.upper()}" for key in ("database_url", "redis_url")}
    names = {key: name for key, name in names.items() if key not in table}
    if "cluster" in data or any(name in variables for name in names.values()):
        for key, name in names.items():
            if name not in variables:
                raise ValueError(f"cluster.{key}: is missing; set it, or {name}")
        data["cluster"] = table | {key: variables[name] for key, name in names.items()}


def complete_channels(data: dict[str, Any], environment: Mapping[str, str]) -> None:
    variables = _Set(environment)
    channels = data.setdefault("channels", {})
    for platform, settings in PLATFORMS.items():
        names = settings.variables | {key: f"{platform}_{key}".upper() for key in _COMMON}
        names = {key: name for key, name in names.items() if key not in channels.get(platform, ())}
        given = {key: variables[name] for key, name in names.items() if name in variables}
        named_otherwise = any(platform_of(*each) == platform for each in channels.items())
        switch = variables.get(settings.switch, "off").lower() if settings.switch else "off"
        if switch not in _SWITCH:
            raise ValueError(f"{settings.switch}: must be on or off")
        if platform in channels:
            channels[platform] = given | channels[platform]
        elif (_SWITCH[switch] or given.keys() & settings.variables.keys()) and not named_otherwise:
            channels[platform] = given


def platform_of(name: str, table: dict[str, Any]) -> str:
    return str(table["platform"]).strip().lower() if "platform" in table else name


def system_proxy(origin: str, environment: Mapping[str, str]) -> tuple[str, str]:
    """The variable that sets a proxy for this address, and its value."""

    def given(name: str) -> tuple[str, str] | None:
        names = (name, name.upper())
        return next(((each, environment[each]) for each in names if environment.get(each)), None)

    try:
        parts = urlsplit(origin)
    except ValueError:  # the check of its key says so, without quoting it
        return "", ""
    host = parts.hostname or ""
    exempt = {"no": (given("no_proxy") or ("", ""))[1] + ",localhost,127.0.0.1"}
    if exempt["no"].startswith("*,") or urllib.request.proxy_bypass_environment(host, exempt):  # type: ignore[attr-defined]
        return "", ""
    return given(f"{parts.scheme}_proxy") or given("all_proxy") or ("", "")


class _Set(Mapping[str, str]):
    """Those that are not blank. Each is looked up by name, since that may read a `_FILE`."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def __getitem__(self, name: str) -> str:
        if not (value := self._environment[name].strip()):
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._environment if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _web(variables: Mapping[str, str], with_proxy: bool) -> dict[str, str]:
    names = ("BRAVE_API_KEY", "TAVILY_API_KEY", "SEARXNG_URL")
    given = {name.lower(): variables[name] for name in names if name in variables}
    if with_proxy and (proxy := system_proxy("https://anywhere.invalid", variables)[1]):
        exempt = variables.get("no_proxy") or variables.get("NO_PROXY", "")
        given |= {"proxy": proxy, "no_proxy": f"{exempt},localhost,127.0.0.1"}
    return given


def _providers(data: dict[str, Any], variables: Mapping[str, str], last_vendor: str) -> None:
    if not data.get("providers"):
        names = _meant(variables, last_vendor)
        data["providers"] = [{"id": name, "provider": name} for name in names]
    for number, provider in enumerate(data["providers"], 1):
        if not (preset := PRESETS.get(name := _preset_name(provider))):
            continue
        provider.setdefault("id", name)
        # A key is only ever sent to the address that it was given with.
        if not provider.keys() & {"api_key", "base_url"}:
            provider |= _given(preset, variables)
        regions = [variables[each] for each in preset.region_variables if each in variables]
        if regions and not provider.get("base_url"):
            provider.setdefault("region", regions[0])
        if preset.needs_key and name not in _FORMATS and not provider.get("api_key"):
            variable = preset.key_variable
            raise ValueError(
                f"providers[{number}]: {preset.title} needs a key. Write "
                f'api_key = "${{{variable}}}"; {variable} alone is enough where the file gives no '
                "api_key and no base_url"
            )


def _preset_name(provider: dict[str, Any]) -> str:
    return str(provider.get("provider")).strip().lower()


def _given(preset: Preset, variables: Mapping[str, str]) -> dict[str, str]:
    names = {"api_key": preset.key_variable, "base_url": preset.url_variable}
    return {key: variables[name] for key, name in names.items() if name in variables}


def _meant(variables: Mapping[str, str], last_vendor: str) -> list[str]:
    """The presets to use when the file names none. Other programs' variables are about, too."""
    if named := variables.get("PEERGATE_PROVIDER", "").lower():
        if named not in PRESETS:
            raise ValueError(f"PEERGATE_PROVIDER must be one of {', '.join(PRESETS)}")
        return [named]
    given = {name: _given(preset, variables) for name, preset in PRESETS.items()}
    found: dict[str, str] = {}  # by the variable that speaks for it, which presets can share
    for name, preset in PRESETS.items():
        if "api_key" in given[name]:
            found.setdefault(preset.key_variable, name)
        elif given[name] and not preset.needs_key and "PEERGATE_MODEL" in variables:
            found[preset.url_variable] = name
    if last_vendor in found.values() and last_vendor not in _FORMATS:
        return [last_vendor]  # a key that has appeared since must not take conversations elsewhere
    if formats := [name for name in _FORMATS if given[name]]:
        return sorted(formats, key=lambda name: "api_key" not in given[name])
    if len(found) > 1:
        raise ValueError(
            f"{' and '.join(found)} are set. Choose with PEERGATE_PROVIDER: "
            + " or ".join(found.values())
        )
    return list(found.values())


def _model(data: dict[str, Any], chosen: str | None) -> None:
    first, defaults = data["providers"][0], data.setdefault("defaults", {})
    if "chat_model" in defaults:
        return
    if not chosen:
        listed = first.get("models")
        default = DEFAULT_MODELS.get(_preset_name(first), "unknown")
        name = listed[0] if listed and isinstance(listed, list) else listed or default
        if not name:
            raise ValueError(
                f"providers: {PRESETS[_preset_name(first)].title} has no default model. Name "
                'yours in PEERGATE_MODEL, or with models = ["..."]'
            )
        chosen = f"{first.get('id')}/{name}"
    elif not any(chosen.startswith(f"{provider.get('id')}/") for provider in data["providers"]):
        chosen = f"{first.get('id')}/{chosen}"
    defaults["chat_model"] = chosen
