"""`[workflows.NAME]`: a trigger, steps and outcomes. What refers to others is checked at start."""

import base64
import functools
import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)
from pydantic_core.core_schema import is_instance_schema

from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Ids, Proxy, Section, WebAddress
from gateway.automation.workflows import template

WORKFLOW = "workflow"  # the channel on which each workflow is a member

_KEYWORDS = {"type", "scheme", "reply", "start", "on"}


def _route(path: str) -> str:
    names = re.findall(r"\{(\w+)\}", path)
    if not re.fullmatch(r"(/([\w.~-]+|\{[A-Za-z_]\w*\}))+/?|/", path, re.ASCII):
        raise ValueError("must look like /orders or /orders/{id}")
    if len(set(names)) < len(names):
        raise ValueError("has two parameters of the same name")
    return path


def _credential(text: str) -> str:
    if len(text) < 16:
        raise ValueError("must have at least 16 characters; `openssl rand -hex 24` makes one")
    return text


def signing_key(secret: str) -> bytes:
    """Standard Webhooks writes a key as `whsec_` and base64. Any other secret is its own key."""
    if not secret.startswith("whsec_"):
        return secret.encode()
    return base64.b64decode(secret.removeprefix("whsec_") + "==")


def _redis_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("redis", "rediss", "unix") or parts.port == 0:
        raise ValueError("must be an address that starts with redis://, rediss:// or unix://")
    return url


def _chat(name: str) -> str:
    if not re.fullmatch(r"[\w-]+:\S+", name):
        raise ValueError("must be a channel and an id, such as telegram:1234")
    return name


def _table(schema: object) -> object:
    try:
        return json.loads(schema) if isinstance(schema, str) else schema
    except ValueError as error:
        raise ValueError(f"must be a table, or JSON in a string ({error})") from None


def _template(text: str) -> str:
    template.fields(text)
    return text


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line")
    return text


def _in_any_case(table: object) -> object:
    if not isinstance(table, dict):
        return table
    words = {key: value.strip() for key, value in table.items() if isinstance(value, str)}
    lower = {key: words[key].lower() for key in words.keys() & _KEYWORDS}
    return table | lower | {key: words[key].upper() for key in words.keys() & {"method"}}


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,60}$")]
Words = Annotated[str, Field(min_length=1)]
Route = Annotated[str, AfterValidator(_route)]
Credential = Annotated[str, AfterValidator(_credential)]
RedisAddress = Annotated[str, AfterValidator(_redis_address)]
ChatName = Annotated[str, AfterValidator(_chat)]
Template = Annotated[Words, AfterValidator(_template)]
_AnyCase = BeforeValidator(_in_any_case)
Reply = Literal["json", "sse", "accepted"]


class _Table(Section):
    model_config = ConfigDict(defer_build=True)  # a gateway with no workflows starts no slower


class HttpTrigger(_Table):
    type: Literal["http"]
    """A request with a bearer token."""
    path: Route
    """Such as `/orders` or `/orders/{id}`."""
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    """Of the request."""
    token: Credential
    """The bearer token, of 16 characters or more."""
    reply: Reply = "json"
    """The result, a stream of events, or 202 at once."""
    wait: Annotated[float, Field(ge=0, le=3600)] = 120
    """Seconds before `json` answers with a status URL."""


class WebhookTrigger(_Table):
    type: Literal["webhook"]
    """A signed request."""
    path: Route
    """Such as `/github`."""
    method: Literal["POST"] = "POST"
    """Of the request."""
    scheme: Literal["github", "standard"]
    """How it is signed: as GitHub does, or as Standard Webhooks."""
    secret: Credential
    """The signing secret, of 16 characters or more."""
    token: Credential | None = None
    """A bearer token for its status URLs, of which it has none otherwise."""
    events: Ids = frozenset()
    """GitHub's names of events. Default: all."""
    when: dict[str, Any] = Field(default_factory=dict)
    """Fields of the payload, each with the value or values that it must have."""
    reply: Reply = "accepted"
    """The result, a stream of events, or 202 at once."""
    wait: Annotated[float, Field(ge=0, le=3600)] = 120
    """Seconds before `json` answers 202."""


class CronTrigger(_Table):
    type: Literal["cron"]
    """The clock."""
    cron: Words
    """Five fields, or a word such as `@daily`."""
    timezone: str | None = None
    """Default: `defaults.timezone`."""


class RedisTrigger(_Table):
    type: Literal["redis"]
    """An entry in a Redis stream."""
    url: RedisAddress
    """Starts with `redis://`, `rediss://` or `unix://`."""
    stream: Words
    """The stream's key."""
    group: str = ""
    """The consumer group. Default: `peergate-NAME`."""
    start: Literal["beginning", "new"] = "beginning"
    """Where a group that does not exist yet begins."""
    tries: Annotated[int, Field(ge=1, le=20)] = 3
    """For each entry."""
    retry_after: Annotated[float, Field(ge=0, le=3600)] = 10
    """Seconds before another try, doubled each time."""
    dead_letters: str = ""
    """The stream for entries that failed. Default: `STREAM:dead`."""


class Step(_Table):
    name: Name
    """By which other steps read its result."""
    prompt: Template
    """A template, with fields such as `{{payload.title}}`."""
    role: str | None = None
    """A file in `roles/`."""
    model: str = ""
    """`provider/model`. Default: the role's, or the default model."""
    tools: Ids | None = None
    """Tools, skills and MCP servers. Default: none, or the role's."""
    shape: Annotated[dict[str, Any] | None, BeforeValidator(_table)] = Field(None, alias="schema")
    """A JSON Schema for the result, as a table or as JSON in a string."""
    repairs: Annotated[int, Field(ge=0, le=10)] = 2
    """How often the model is told what is wrong with its JSON."""
    needs: Ids | None = None
    """Steps that must succeed first. Default: the one before."""
    each: str = ""
    """A field that holds a list. The step runs for every `{{item}}`."""
    at_once: Annotated[int, Field(ge=1, le=64)] = 4
    """With `each`, items under way."""
    max_items: Annotated[int, Field(ge=1, le=1000)] = 100
    """With `each`, the longest list."""
    partial: bool = False
    """With `each`, an item that fails becomes `null`."""

    @functools.cached_property
    def reads(self) -> list[template.Field]:
        return [*template.fields(self.prompt), *([template.field(self.each)] if self.each else [])]

    @model_validator(mode="after")
    def _check_mapping(self) -> Self:
        if self.each:
            template.field(self.each)
        elif given := self.model_fields_set & {"at_once", "max_items", "partial"}:
            raise ValueError(f"`{min(given)}` is for a step that has `each`")
        return self


class _Outcome(_Table):
    on: Literal["success", "failure", "always"] = "success"
    """After which runs."""


class MessageOutcome(_Outcome):
    type: Literal["message"]
    """A message in a chat."""
    chat: ChatName | None = None
    """Default: the workflow's."""
    group: bool = False
    """`chat` is a group, where the id does not show it."""
    text: Template | None = None
    """A template. Default: the result."""


class WebhookOutcome(_Outcome):
    type: Literal["webhook"]
    """A POST of the run as JSON."""
    url: WebAddress
    """Where to."""
    headers: dict[Name, Annotated[str, AfterValidator(_one_line)]] = Field(default_factory=dict)
    """Sent with it."""
    secret: Credential | None = None
    """Signs it as Standard Webhooks."""
    proxy: Proxy = None
    """Default: the system's. `""` for none."""


class RedisOutcome(_Outcome):
    type: Literal["redis"]
    """An entry in a Redis stream."""
    url: RedisAddress
    """Starts with `redis://`, `rediss://` or `unix://`."""
    stream: Words
    """The stream's key."""
    max_length: Annotated[int, Field(ge=1)] | None = None
    """Entries that the stream keeps."""


class FileOutcome(_Outcome):
    type: Literal["file"]
    """A file."""
    folder: Path
    """Absolute, or relative to the home."""
    name: Template = "{{run.id}}.json"
    """A template that takes the fields under `run`."""
    text: Template | None = None
    """A template for what it holds."""


class LogOutcome(_Outcome):
    type: Literal["log"]
    """A line in the log."""
    text: Template | None = None
    """A template for the line."""


Trigger = HttpTrigger | WebhookTrigger | CronTrigger | RedisTrigger
Outcome = MessageOutcome | WebhookOutcome | RedisOutcome | FileOutcome | LogOutcome


class Workflow(_Table):
    trigger: Annotated[Trigger, Field(discriminator="type"), _AnyCase]
    """What starts a run."""
    steps: Annotated[tuple[Step, ...], Field(max_length=50)]
    """Prompts, each run as soon as those that it needs are done."""
    outcomes: tuple[Annotated[Outcome, Field(discriminator="type"), _AnyCase], ...] = ()
    """What is done with a run's result."""
    result: str = ""
    """The step that gives the result. Default: each that no other needs."""
    chat: ChatName | None = None
    """Where its cards and failures go, such as `slack:C0123`."""
    group: bool = False
    """`chat` is a group, where the id does not show it."""
    workspace: str | None = None
    """A shared workspace that allows it. Default: its own."""
    at_once: Annotated[int, Field(ge=1, le=256)] = 8
    """Runs under way."""
    max_waiting: Annotated[int, Field(ge=0, le=500)] = 50  # on cards, besides `at_once`
    max_queued: Annotated[int, Field(ge=0, le=10_000)] = 1000
    """Runs waiting behind those."""
    max_payload_kb: Annotated[int, Field(ge=1, le=4096)] = 512
    """The largest payload."""
    keep_days: Annotated[float, Field(gt=0)] = 7
    """How long an ended run and its idempotency key are kept."""

    @functools.cached_property
    def needs(self) -> dict[str, set[str]]:
        """A step also needs each one that it reads."""
        needs, before = {}, set[str]()
        for step in self.steps:
            paths = [field.path for field in step.reads]
            read = {path[1] for path in paths if path[0] == "steps" and path[1:]}
            needs[step.name] = read | (before if step.needs is None else step.needs)
            before = {step.name}
        return needs

    @functools.cached_property
    def final_steps(self) -> list[str]:
        """Those that make up the result: the one named, or else each that no other needs."""
        needed = set[str]().union(*self.needs.values())
        return [self.result] if self.result else [name for name in self.needs if name not in needed]

    @functools.cached_property
    def lanes(self) -> dict[str, Outcome]:
        """Each outcome by the name that the outbox knows it by, such as "webhook 2"."""
        kinds = [outcome.type for outcome in self.outcomes]
        return {
            f"{outcome.type} {kinds[: n + 1].count(outcome.type)}": outcome
            for n, outcome in enumerate(self.outcomes)
        }

    def secrets(self) -> list[str]:
        found: list[str] = []
        for part in (dict(each) for each in (self.trigger, *self.outcomes)):
            found += [part.get("token") or "", part.get("secret") or ""]
            for value in part.get("headers", {}).values():
                # Such as after "Bearer". A media type is no secret.
                found += [] if value.startswith("application/") else value.split()[-1:]
            for url in (urlsplit(part.get(key) or "") for key in ("url", "proxy")):
                found += [url.password or "", unquote(url.password or "")]
        return found


# As a part of the whole configuration, which takes it ready-made so as not to build its schema.
Loaded = Annotated[Workflow, GetPydanticSchema(lambda *_: is_instance_schema(Workflow))]


class Membership(ChannelSettings):
    """Of the workflows' channel, which has no table in the file and no owners."""

    model_config = ConfigDict(defer_build=True)

    def open(self, notes: Notes) -> Channel:
        raise NotImplementedError("it is built with the kits, which it needs")
