"""The shape of the configuration."""

import functools
import zoneinfo
from collections import Counter
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from channels.settings import AnyCase, ChannelSettings, Ids, Section, passwords_in
from gateway.config.budgets import BudgetSettings, ModelSettings, check_references
from gateway.config.cluster import ClusterSettings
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
from gateway.config.workflow_fields import Name
from gateway.config.workflows import WORKFLOW, Loaded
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
    """A provider's id, a slash and a model's name. Default: the first provider's first."""
    flash_model: str | None = None
    """A quick model for titles, memory and judging calls. Default: the chat's."""
    transcription_model: str | None = None
    """A provider's model for voice notes."""
    whisper_model: str = "base"
    """The local model for voice notes, used without `transcription_model`."""
    fallback_models: tuple[str, ...] = ()
    """Tried in order when the chosen model fails."""
    approval: Annotated[Mode, AnyCase] = "sandbox"
    """Which tool calls ask first."""
    approvers: Annotated[Literal["person", "owners"], AnyCase] = "person"
    """`owners` sends members' approvals to the owners."""
    timezone: Annotated[str, AfterValidator(zone_name)] = "UTC"
    """For the time that the model is told, for forms and for schedules."""
    language: Annotated[Literal["auto", "en", "zh"], AnyCase] = "auto"
    """Of the bot's own words. `auto` follows each person's app."""
    max_steps: Annotated[int, Field(ge=1)] = 60
    """Model calls in one turn."""
    retries: Annotated[int, Field(ge=0, le=20)] = 4
    """Further tries of a model call whose failure may pass."""


class SharedWorkspace(Section):
    name: Annotated[str, Field(min_length=1, max_length=60)]
    """What `/workspace` lists."""
    path: Path
    """The folder, absolute or relative to the home."""
    allow: Ids = frozenset()
    """Ids such as `telegram:1234`, or `"*"`. Owners have it in private anyway."""


class ToolSettings(Section):
    allow: Audience = OWNERS
    """Who has it: `owners`, `members`, `"*"` or ids such as `telegram:1234`."""
    effect: Literal["read", "workspace", "outside"] = "outside"
    """Decides approval. Only a `read` is run again after a crash."""
    timeout: Annotated[float, Field(gt=0)] = 120
    """Seconds for a call."""


class Config(Section):
    providers: tuple[Endpoint, ...]
    """Where models are called. Without any, the usual variables name one."""
    defaults: Defaults
    """What holds until a peer chooses otherwise."""
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    """The bot accounts, each under a name that its stored chats belong to."""
    workspaces: tuple[SharedWorkspace, ...] = ()
    """Folders that several peers share."""
    profiles: dict[str, Profile] = Field(default_factory=dict)
    """What tools can reach, under names for `permissions`."""
    permissions: dict[str, str] = Field(default_factory=dict)
    """A profile's name for `owner`, `member`, `guest` or an id such as `telegram:1234`."""
    sandbox: SandboxSettings = SandboxSettings()
    """The terminal's confinement and limits."""
    web: WebSettings = WebSettings()
    """Fetching and searching."""
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    """MCP servers, by name."""
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    """Tools that installed packages register, by name."""
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    """Windows and prices, by `provider/model`, in place of the price list's."""
    budgets: BudgetSettings = BudgetSettings()
    """Limits on spending."""
    conversations: ConversationSettings = ConversationSettings()
    """Summaries, titles and large results."""
    memory: MemorySettings = MemorySettings()
    """What the agent remembers between conversations."""
    delegation: DelegationSettings = DelegationSettings()
    """Limits on sub-agents, goals and graphs."""
    schedules: ScheduleSettings = ScheduleSettings()
    """Limits on scheduled jobs, and where messages can be sent."""
    workflows: dict[Name, Loaded] = Field(default_factory=dict)
    """Work that a trigger starts, by name."""
    scripts: ScriptSettings = ScriptSettings()
    """Starlark scripts."""
    connections: ConnectionSettings = ConnectionSettings()
    """Calendars, notes and issues."""
    server: Server = Server()
    """The listeners."""
    observability: ObservabilitySettings = ObservabilitySettings()
    """Logs, alerts, metrics and traces."""
    cluster: ClusterSettings | None = None
    """PostgreSQL and Redis, with which several processes serve one bot."""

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
            ("defaults.chat_model", defaults.chat_model),
            ("defaults.flash_model", defaults.flash_model),
            ("defaults.transcription_model", defaults.transcription_model),
            *(("defaults.fallback_models", ref) for ref in defaults.fallback_models),
            *(("models", ref) for ref in self.models),
        ):
            if ref is not None and not self.knows(ref):
                raise ValueError(
                    f"{key}: {ref!r} must be a provider's id ({', '.join(ids)}), a "
                    "slash and a model's name"
                )
        check_references(self.budgets, self.channels)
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
        secrets += self.cluster.secrets() if self.cluster else []
        for provider in self.providers:
            secrets += [provider.api_key, *passwords_in(provider.base_url, provider.proxy)]
        return Redactor(secrets)
