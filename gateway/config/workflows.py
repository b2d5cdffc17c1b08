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
    path: Route
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    token: Credential
    reply: Reply = "json"
    wait: Annotated[float, Field(ge=0, le=3600)] = 120  # seconds, before `json` gives a status URL


class WebhookTrigger(_Table):
    type: Literal["webhook"]
    path: Route
    method: Literal["POST"] = "POST"
    scheme: Literal["github", "standard"]
    secret: Credential
    token: Credential | None = None  # for its status URLs, of which it has none otherwise
    events: Ids = frozenset()  # GitHub's names; all by default
    when: dict[str, Any] = Field(default_factory=dict)  # a field: its value, or a list of them
    reply: Reply = "accepted"
    wait: Annotated[float, Field(ge=0, le=3600)] = 120


class CronTrigger(_Table):
    type: Literal["cron"]
    cron: Words
    timezone: str | None = None


class RedisTrigger(_Table):
    type: Literal["redis"]
    url: RedisAddress
    stream: Words
    group: str = ""
    start: Literal["beginning", "new"] = "beginning"  # for a group that does not exist yet
    tries: Annotated[int, Field(ge=1, le=20)] = 3
    retry_after: Annotated[float, Field(ge=0, le=3600)] = 10  # seconds, doubled each time
    dead_letters: str = ""


class Step(_Table):
    name: Name
    prompt: Template
    role: str | None = None
    model: str = ""
    tools: Ids | None = None  # none by default; with a role, the role's
    shape: Annotated[dict[str, Any] | None, BeforeValidator(_table)] = Field(None, alias="schema")
    repairs: Annotated[int, Field(ge=0, le=10)] = 2
    needs: Ids | None = None  # the step before it by default
    each: str = ""  # a field that holds a list
    at_once: Annotated[int, Field(ge=1, le=64)] = 4
    max_items: Annotated[int, Field(ge=1, le=1000)] = 100
    partial: bool = False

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


class MessageOutcome(_Outcome):
    type: Literal["message"]
    chat: ChatName | None = None  # the workflow's by default
    group: bool = False
    text: Template | None = None


class WebhookOutcome(_Outcome):
    type: Literal["webhook"]
    url: WebAddress
    headers: dict[Name, Annotated[str, AfterValidator(_one_line)]] = Field(default_factory=dict)
    secret: Credential | None = None
    proxy: Proxy = None


class RedisOutcome(_Outcome):
    type: Literal["redis"]
    url: RedisAddress
    stream: Words
    max_length: Annotated[int, Field(ge=1)] | None = None


class FileOutcome(_Outcome):
    type: Literal["file"]
    folder: Path  # real and absolute once loaded
    name: Template = "{{run.id}}.json"
    text: Template | None = None


class LogOutcome(_Outcome):
    type: Literal["log"]
    text: Template | None = None


Trigger = HttpTrigger | WebhookTrigger | CronTrigger | RedisTrigger
Outcome = MessageOutcome | WebhookOutcome | RedisOutcome | FileOutcome | LogOutcome


class Workflow(_Table):
    trigger: Annotated[Trigger, Field(discriminator="type"), _AnyCase]
    steps: Annotated[tuple[Step, ...], Field(max_length=50)]
    outcomes: tuple[Annotated[Outcome, Field(discriminator="type"), _AnyCase], ...] = ()
    result: str = ""  # a step's name
    chat: ChatName | None = None  # for its cards
    group: bool = False
    workspace: str | None = None
    at_once: Annotated[int, Field(ge=1, le=256)] = 8
    max_queued: Annotated[int, Field(ge=0, le=10_000)] = 1000
    max_payload_kb: Annotated[int, Field(ge=1, le=4096)] = 512
    keep_days: Annotated[float, Field(gt=0)] = 7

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
