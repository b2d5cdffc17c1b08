"""Names at start whatever in a workflow could never work."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Collection, Iterator
from typing import Any

from gateway.automation import graph, timing
from gateway.automation.workflows import payloads, places, template
from gateway.config.load import TERMINAL
from gateway.config.mistakes import Invalid, Mistake, read_text
from gateway.config.model import Config
from gateway.config.positions import lines_of
from gateway.config.workflow_fields import signing_key
from gateway.config.workflow_outcomes import (
    FileOutcome,
    LogOutcome,
    MessageOutcome,
    RedisOutcome,
    WebhookOutcome,
)
from gateway.config.workflow_triggers import CronTrigger, HttpTrigger, RedisTrigger, WebhookTrigger
from gateway.config.workflows import WORKFLOW, Step, Workflow
from gateway.kits.kit import Shop
from gateway.toolbox import Toolbox
from runtime.roles import RoleProblem, load_role
from runtime.workspace import Workspace

log = logging.getLogger(__name__)

_FACTS = ("id", "workflow", "date", "time")


def check(shop: Shop, withheld: Collection[str]) -> None:
    config = shop.config
    routes: dict[str, tuple[str, str]] = {"the status URLs": ("GET", "/runs/{workflow}/{id}")}
    for name, flow in config.workflows.items():
        with _at(shop, f"{name}.trigger"):
            _trigger(config, flow)
            if isinstance(flow.trigger, HttpTrigger | WebhookTrigger):
                route = flow.trigger.method, flow.trigger.path
                for other in (other for other, taken in routes.items() if _overlap(route, taken)):
                    raise ValueError(f"its path clashes with that of {other}")
                routes[name] = route
        for number, step in enumerate(flow.steps, 1):
            with _at(shop, f"{name}, step {step.name}", f"{name}.steps[{number}]"):
                _step(shop, flow, step, withheld)
        with _at(shop, name):
            _whole(config, name, flow)
        for number, outcome in enumerate(flow.outcomes, 1):
            with _at(shop, f"{name}.outcomes[{number}]"):
                _outcome(config, flow, outcome)


async def warn_of_missing_tools(toolbox: Toolbox) -> None:
    """A step can only narrow what its workflow is offered, which `allow` decides."""
    shop = toolbox.shop
    for name, flow in shop.config.workflows.items():
        listed = {tool for step in flow.steps for tool in step.tools or ()}
        if wanted := listed & shop.tool_names:
            seat = await shop.database.run(places.seat_of, shop.config, name)
            workspace = Workspace(shop.home.peer(seat.peer.id) / "workspace")
            offer = await asyncio.to_thread(toolbox.offer, seat, None, workspace)
            for tool in sorted(wanted - {tool.name for tool in offer.tools}):
                advice = f'Set it up, with "{WORKFLOW}:{name}" in its `allow`.'
                log.warning("Workflow %s lists %s, which it is not offered. %s", name, tool, advice)


@contextlib.contextmanager
def _at(shop: Shop, where: str, key: str = "") -> Iterator[None]:
    try:
        yield
    except (ValueError, RoleProblem) as error:
        key = f"workflows.{key or where}"
        line = lines_of(read_text(shop.home.config)).get(key)
        mistake = Mistake(f"workflows.{where}: {error}", key, line)
        raise Invalid(shop.home.config, [mistake]) from None


def _trigger(config: Config, flow: Workflow) -> None:
    trigger = flow.trigger
    if isinstance(trigger, HttpTrigger | WebhookTrigger) and not config.server.webhooks:
        raise ValueError('it needs a listener: under [server], set webhooks = "0.0.0.0:8081"')
    if isinstance(trigger, WebhookTrigger):
        if "{" in trigger.path:
            raise ValueError("a webhook's path takes no parameters, which no signature covers")
        if trigger.events and trigger.scheme != "github":
            raise ValueError("`events` is for GitHub's scheme; use `when`")
        if trigger.scheme == "standard":
            _secret(trigger.secret)
        for path, wanted in trigger.when.items():
            if isinstance(wanted, dict) or template.field(path).path[0] != "payload":
                raise ValueError('write `when` like { "payload.action" = "opened" }, with quotes')
    elif isinstance(trigger, CronTrigger):
        timing.cron_line(trigger.cron)
        payloads.check(flow, {"payload": {"time": ""}, "params": {}})
    elif isinstance(trigger, RedisTrigger):
        written = [
            o.stream for o in flow.outcomes if isinstance(o, RedisOutcome) and o.url == trigger.url
        ]
        if trigger.stream in (trigger.dead_letters, *written):
            raise ValueError("it writes to the stream that it reads, and would run for ever")


def _whole(config: Config, name: str, flow: Workflow) -> None:
    if not flow.steps or len(flow.needs) < len(flow.steps):
        raise ValueError("it needs steps, each with a name of its own")
    graph.in_order(flow.needs)
    if flow.result and flow.result not in flow.needs:
        raise ValueError(f"`result` names {flow.result}, which is not a step")
    _chat(config, flow.chat)
    names = {"*", f"{WORKFLOW}:{name}"}
    if flow.workspace not in (None, *(w.name for w in config.workspaces if names & w.allow)):
        raise ValueError(f'no workspace {flow.workspace} has "{WORKFLOW}:{name}" in its `allow`')


def _step(shop: Shop, flow: Workflow, step: Step, withheld: Collection[str]) -> None:
    config = shop.config
    role = load_role(shop.home.roles, step.role) if step.role else None
    for model in filter(None, [step.model, role and role.model]):
        if not config.knows(str(model)):
            raise ValueError(f"the model {model!r} must be a provider's id, a slash and a name")
    if role and (unknown := (role.tools or frozenset[str]()) - shop.tool_names):
        raise ValueError(f"its role lists {min(unknown)}, which is not a tool")
    for tool in step.tools or ():
        if tool == "send_file":
            raise ValueError("no step has send_file; use a `file` or `message` outcome")
        if tool in withheld:
            raise ValueError(f"no step has {tool}, by which a payload would outlive its run")
        if tool == "ask_user" and not flow.chat:
            raise ValueError("ask_user needs the workflow to have a `chat`")
        is_tool = tool in shop.tool_names
        if not (is_tool or tool in config.mcp or (shop.home.path / "skills" / tool).is_dir()):
            raise ValueError(f"{tool} is not a tool, a skill or an MCP server")
        if is_tool and role and role.tools is not None and tool not in role.tools:
            raise ValueError(f"its role does not have {tool}")
    if step.shape is not None:
        _schema(step.shape)
    _fields(flow, template.fields(step.prompt), ["item"] if step.each else [])
    _fields(flow, [template.field(step.each)] if step.each else [], [])


def _outcome(config: Config, flow: Workflow, outcome: object) -> None:
    if isinstance(outcome, MessageOutcome):
        if not (outcome.chat or flow.chat):
            raise ValueError("it needs a `chat`")
        _chat(config, outcome.chat)
    if isinstance(outcome, MessageOutcome | FileOutcome | LogOutcome):
        _fields(flow, template.fields(outcome.text or ""), ["result", "error", "status"])
    if isinstance(outcome, WebhookOutcome) and outcome.secret:
        _secret(outcome.secret)
    if isinstance(outcome, FileOutcome):
        named = template.fields(outcome.name)
        if any(field.path[0] != "run" for field in named):
            raise ValueError("a file's name takes only run.id, run.workflow, run.date and run.time")
        if {"", ".", "..", "~"} & set(outcome.name.split("/")):
            raise ValueError("`name` must be a path within `folder`")
        _fields(flow, named, [])
        shared = [workspace.path for workspace in config.workspaces]
        shared += [folder for profile in config.profiles.values() for folder in profile.write]
        for root in (root for root in shared if root in outcome.folder.parents):
            raise ValueError(f"tools can move that folder; use {root}, with the rest in `name`")


def _fields(flow: Workflow, fields: list[template.Field], more: list[str]) -> None:
    path = flow.trigger.path if isinstance(flow.trigger, HttpTrigger) else ""
    steps = {step.name: step for step in flow.steps}
    params = [part[1:-1] for part in path.split("/") if part.startswith("{")]
    under: dict[str, Collection[str]] = {"params": params, "run": _FACTS, "steps": steps}
    roots = ["payload", *under, *more]
    for field in fields:
        root, name, inner, *_ = *field.path, "", ""
        if root not in roots:
            raise ValueError(f"the field {field} must start with one of: {', '.join(roots)}")
        if root in under and name not in under[root]:
            known = ", ".join(under[root]) or "nothing"
            raise ValueError(f"the field {field} does not exist; {root} has: {known}")
        if root == "steps" and inner and not steps[name].each:
            if (shape := steps[name].shape) is None:
                raise ValueError(f"the field {field} needs the step {name} to have a `schema`")
            if inner not in shape.get("properties", [inner]) and not field.optional:
                raise ValueError(f"the field {field} is not in the schema of the step {name}")


def _schema(schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, SchemaError
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    def follow(resource: Resource[Any], resolver: Any) -> None:
        if isinstance(resource.contents, dict) and "$ref" in resource.contents:
            resolver.lookup(resource.contents["$ref"])
        for inner in resource.subresources():
            follow(inner, resolver.in_subresource(inner))

    try:
        Draft202012Validator.check_schema(schema)
        follow(root := DRAFT202012.create_resource(schema), Registry().resolver_with_root(root))
    except SchemaError as error:
        raise ValueError(f"its schema is wrong at {error.json_path}: {error.message}") from None
    except Unresolvable as error:
        raise ValueError(f"its schema refers to {error.ref}, which is not in it") from None


def _chat(config: Config, chat: str | None) -> None:
    if chat:
        channel, _, address = chat.partition(":")
        if channel not in config.channels.keys() - {TERMINAL, WORKFLOW}:
            raise ValueError(f"the chat {chat} names no channel")
        config.channels[channel].check_ids(frozenset({address}))


def _secret(secret: str) -> None:
    with contextlib.suppress(ValueError):
        if len(signing_key(secret)) >= 12:
            return
    raise ValueError("a secret that starts with whsec_ must go on with 12 bytes or more in base64")


def _overlap(one: tuple[str, str], other: tuple[str, str]) -> bool:
    pairs = itertools.zip_longest(one[1].split("/"), other[1].split("/"))
    return one[0] == other[0] and all(a == b or (a and b and "{" in a + b) for a, b in pairs)
