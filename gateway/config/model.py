"""The shape of the configuration."""

import functools
import zoneinfo
from collections import Counter
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from channels.settings import AnyCase, ChannelSettings, Ids, Section
from gateway.config.budgets import BudgetSettings, ModelSettings, check_references
from gateway.config.connections import ConnectionSettings
from gateway.config.conversations import ConversationSettings
from gateway.config.delegation import DelegationSettings
from gateway.config.mcp import McpServer
from gateway.config.memory import MemorySettings
from gateway.config.observing import ObservabilitySettings
from gateway.config.permissions import BUILT_IN, OWNERS, Audience, Profile
from gateway.config.sandbox import SandboxSettings
from gateway.config.schedules import ScheduleSettings
from gateway.config.scripts import ScriptSettings
from gateway.config.server import Server
from gateway.config.web import WebSettings
from gateway.config.workflows import WORKFLOW, Loaded, Name
from runtime.providers.endpoint import Endpoint
from runtime.redact import Redactor
from runtime.tools.executor import Mode


def zone_name(name: str) -> str:
    try:
        return name if name == "UTC" else zoneinfo.ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
        if name.lower() not in known:
            raise ValueError("must be a time zone's name, such as Europe/Paris") from None
        return known[name.lower()]


class Defaults(Section):
    chat_model: str
    flash_model: str | None = None  # a quick one, for side calls
    transcription_model: str | None = None
    whisper_model: str = "base"
    fallback_models: tuple[str, ...] = ()
    approval: Annotated[Mode, AnyCase] = "sandbox"
    approvers: Annotated[Literal["person", "owners"], AnyCase] = "person"
    timezone: Annotated[str, AfterValidator(zone_name)] = "UTC"
    language: Annotated[Literal["auto", "en", "zh"], AnyCase] = "auto"
    max_steps: Annotated[int, Field(ge=1)] = 60
    retries: Annotated[int, Field(ge=0, le=20)] = 4


class SharedWorkspace(Section):
    name: Annotated[str, Field(min_length=1, max_length=60)]
    path: Path  # real and absolute once loaded
    allow: Ids = frozenset()


class ToolSettings(Section):
    allow: Audience = OWNERS
    effect: Literal["read", "workspace", "outside"] = "outside"
    timeout: Annotated[float, Field(gt=0)] = 120


class Config(Section):
    providers: tuple[Endpoint, ...]
    defaults: Defaults
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    workspaces: tuple[SharedWorkspace, ...] = ()
    profiles: dict[str, Profile] = Field(default_factory=dict)
    permissions: dict[str, str] = Field(default_factory=dict)  # a trust level or an id: a profile
    sandbox: SandboxSettings = SandboxSettings()
    web: WebSettings = WebSettings()
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    budgets: BudgetSettings = BudgetSettings()
    conversations: ConversationSettings = ConversationSettings()
    memory: MemorySettings = MemorySettings()
    delegation: DelegationSettings = DelegationSettings()
    schedules: ScheduleSettings = ScheduleSettings()
    workflows: dict[Name, Loaded] = Field(default_factory=dict)
    scripts: ScriptSettings = ScriptSettings()
    connections: ConnectionSettings = ConnectionSettings()
    server: Server = Server()
    observability: ObservabilitySettings = ObservabilitySettings()

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        ids = [provider.id for provider in self.providers]
        names = [workspace.name.casefold() for workspace in self.workspaces]
        for key, taken in (("providers", ids), ("workspaces", [*names, "default"])):
            if twice := [name for name, count in Counter(taken).items() if count > 1]:
                raise ValueError(f"{key}: the name {twice[0]!r} is already taken")
        if self.workflows and WORKFLOW in self.channels:
            raise ValueError(f"channels.{WORKFLOW}: choose another name; this is the workflows'")
        defaults = self.defaults
        for key, ref in (
            ("chat_model", defaults.chat_model),
            ("flash_model", defaults.flash_model),
            ("transcription_model", defaults.transcription_model),
            *(("fallback_models", ref) for ref in defaults.fallback_models),
        ):
            if ref is not None and not self.knows(ref):
                raise ValueError(
                    f"defaults.{key}: {ref!r} must be a provider's id ({', '.join(ids)}), a "
                    "slash and a model's name"
                )
        check_references(self.budgets, self.models, self.channels, self.knows)
        for workspace in self.workspaces:
            for who in workspace.allow - {"*"}:
                channel, _, address = who.partition(":")
                if not (channel and address):
                    raise ValueError(f"workspaces: write {who!r} with its channel: telegram:1234")
        for who, name in self.permissions.items():
            if who not in ("owner", "member", "guest") and not all(who.partition(":")):
                raise ValueError(
                    f"permissions: {who!r} must be owner, member, guest or like telegram:1234"
                )
            if name not in (known := BUILT_IN | self.profiles):
                raise ValueError(f"permissions.{who}: choose a profile from: {', '.join(known)}")
        return self

    def profile(self, *names: str) -> Profile:
        """For the first of these that `[permissions]` has."""
        name = next((self.permissions[n] for n in names if n in self.permissions), "workspace")
        return self.profiles.get(name) or BUILT_IN[name]

    def zone(self, chosen: str | None = None) -> tzinfo:
        name = chosen or self.defaults.timezone
        return UTC if name == "UTC" else zoneinfo.ZoneInfo(name)

    def knows(self, ref: str) -> bool:
        provider, _, name = ref.partition("/")
        return bool(name) and any(provider == endpoint.id for endpoint in self.providers)

    @functools.cached_property
    def offered_models(self) -> list[str]:
        listed = [
            f"{provider.id}/{name}" for provider in self.providers for name in provider.models
        ]
        default = [] if self.defaults.chat_model in listed else [self.defaults.chat_model]
        return list(dict.fromkeys([*default, *listed]))

    def share_secrets_with(self, before: "Config") -> None:
        """One `Redactor` serves both: a key that has been replaced may still work."""
        before.redact.learn(self.redact)
        vars(self)["redact"] = before.redact

    @functools.cached_property
    def redact(self) -> Redactor:
        secrets = [secret for channel in self.channels.values() for secret in channel.secrets()]
        secrets += [*self.web.secrets(), *self.scripts.secret_values(), *self.connections.secrets()]
        secrets += [secret for flow in self.workflows.values() for secret in flow.secrets()]
        secrets += [secret for server in self.mcp.values() for secret in server.secrets()]
        secrets += self.observability.secrets()
        secrets += self.server.secrets()
        for provider in self.providers:
            secrets += [
                provider.api_key,
                *(urlsplit(url).password or "" for url in (provider.base_url, provider.proxy)),
            ]
        return Redactor(secrets)
