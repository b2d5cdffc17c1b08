"""`[workflows.NAME]`: a trigger, steps and outcomes. What refers to others is checked at start."""

import functools
import json
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)
from pydantic_core.core_schema import is_instance_schema

from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Ids, passwords_in
from gateway.automation.workflows import template
from gateway.config.workflow_fields import ChatName, Name, Table, Template
from gateway.config.workflow_outcomes import Outcome
from gateway.config.workflow_triggers import Trigger

WORKFLOW = "workflow"  # the channel on which each workflow is a member

_KEYWORDS = {"type", "scheme", "reply", "start", "on"}


def _table(schema: object) -> object:
    try:
        return json.loads(schema) if isinstance(schema, str) else schema
    except ValueError as error:
        raise ValueError(f"must be a table, or JSON in a string ({error})") from None


def _in_any_case(table: object) -> object:
    if not isinstance(table, dict):
        return table
    words = {key: value.strip() for key, value in table.items() if isinstance(value, str)}
    lower = {key: words[key].lower() for key in words.keys() & _KEYWORDS}
    return table | lower | {key: words[key].upper() for key in words.keys() & {"method"}}


_AnyCase = BeforeValidator(_in_any_case)


class Step(Table):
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


class Workflow(Table):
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
    max_queued: Annotated[int, Field(ge=0, le=10_000)] = 1000
    """Runs waiting behind those."""
    max_waiting: Annotated[int, Field(ge=0, le=500)] = 50
    """Runs with an open card. Any more count towards `at_once`."""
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
            found += passwords_in(part.get("url"), part.get("proxy"))
        return found


# As a part of the whole configuration, which takes it ready-made so as not to build its schema.
Loaded = Annotated[Workflow, GetPydanticSchema(lambda *_: is_instance_schema(Workflow))]


class Membership(ChannelSettings):
    """Of the workflows' channel, which has no table in the file and no owners."""

    model_config = ConfigDict(defer_build=True)

    def open(self, notes: Notes) -> Channel:
        raise NotImplementedError("it is built with the kits, which it needs")
