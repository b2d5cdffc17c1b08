"""What an ended run owes. All of it goes into the outbox, in the transaction that ends the run."""

import re
from datetime import UTC, datetime
from typing import Any

from msgspec import json

from channels.catalogue import shorten, voice
from channels.events import Chat
from channels.markdown.blocks import CODE, Span, plain
from gateway import queueing
from gateway.access import language_of_chat, resume_seat
from gateway.automation.workflows import places, template
from gateway.config.model import Config
from gateway.config.workflow_outcomes import FileOutcome, LogOutcome, MessageOutcome
from gateway.config.workflow_triggers import RedisTrigger
from gateway.config.workflows import WORKFLOW, Workflow
from gateway.store import chats, limits, outbox
from gateway.store import workflows as store
from gateway.store.chats import ChatRow
from gateway.store.database import Tx
from gateway.store.outbox import File, Post
from gateway.store.workflows import Run
from runtime.redact import Redactor

DEAD_LETTERS, FAILURES = "dead letters", "failures"  # lanes that no outcome declares

_MAX_MESSAGE = 20_000  # characters
_IN_HISTORY = 4000
_FAILURES_AN_HOUR = 10
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&!=+-]")


def describe(run: Run) -> dict[str, Any]:
    """A run as HTTP clients, webhooks, streams and files get it."""
    told: dict[str, Any] = {"id": run.id, "workflow": run.workflow, "status": run.state}
    if run.state == "done":
        told["result"] = json.decode(run.result)
    elif run.state == "failed":
        told["error"] = run.error
    if run.is_over and (left_out := json.decode(run.left_out or "[]")):
        told["left_out"] = left_out
    return told


def facts(config: Config, run: Run) -> dict[str, str]:
    """The fields under `run`."""
    zone = getattr(config.workflows[run.workflow].trigger, "timezone", None)
    began = datetime.fromtimestamp(run.created_at, UTC).astimezone(config.zone(zone))
    when = {"date": f"{began:%Y-%m-%d}", "time": f"{began:%H%M%S}"}
    return {"id": run.id, "workflow": run.workflow} | when


def post(tx: Tx, config: Config, flow: Workflow, run: Run) -> None:
    told, failed, given = describe(run), run.state == "failed", store.given(tx, run)
    values = json.decode(given or "{}") | told
    values |= {"run": facts(config, run), "steps": json.decode(run.steps or "{}")}
    whole, key = json.encode(told).decode(), f"{run.id}-{run.tries}"

    def written(text: str | None) -> str:
        return template.fill(text, lambda f: template.as_text(_find(f, values))) if text else whole

    def send(lane: str, name: str, text: str) -> None:
        chat = chats.ensure(tx, WORKFLOW, Chat(run.workflow, thread=lane))
        outbox.add(tx, chat.id, Post(file=File(name, "en", text=config.redact(text))))

    unwanted = "success" if failed else "failure"
    wanted = {lane: outcome for lane, outcome in flow.lanes.items() if outcome.on != unwanted}
    for lane, outcome in wanted.items():
        match outcome:
            case MessageOutcome():
                to = outcome if outcome.chat else flow
                chat = places.chat_named(tx, config, to.chat or "", to.group)
                if chat is None:
                    continue
                if failed and not outcome.text:
                    _tell_failure(tx, config, chat, run)
                else:
                    _tell(
                        tx, config, chat, run, _markdown(flow, outcome.text, values, config.redact)
                    )
            case FileOutcome():
                send(lane, written(outcome.name), written(outcome.text))
            case LogOutcome():
                send(lane, key, written(outcome.text))
            case _:
                send(lane, key, whole)
    if not failed:
        return
    send(FAILURES, key, f"run {run.id} failed: {run.error}")
    if isinstance(flow.trigger, RedisTrigger):
        letter = told | {"tries": run.tries, "payload": values.get("payload")}
        send(DEAD_LETTERS, key, json.encode(letter).decode())
    unsaid = flow.chat and not any(each.type == "message" for each in wanted.values())
    chat = places.chat_named(tx, config, flow.chat or "", flow.group) if unsaid else None
    if chat and limits.take(tx, f"failures {run.workflow}", _FAILURES_AN_HOUR, 3600):
        _tell_failure(tx, config, chat, run)


def _find(field: template.Field, values: dict[str, Any]) -> Any:
    """The work is done by now, so a field that is missing must not lose the rest."""
    return field._replace(optional=True).find(values)


def _markdown(flow: Workflow, text: str | None, values: dict[str, Any], redact: Redactor) -> str:
    """The operator's words and a step's prose are Markdown. Any other value stays text."""
    prose: set[tuple[str, ...]] = {("steps", step.name) for step in flow.steps if not step.shape}
    if any(("steps", name) in prose for name in flow.final_steps):
        prose.add(("result",))

    def show(field: template.Field) -> str:
        value = _find(field, values)
        if isinstance(value, dict | list):
            shown = redact(json.format(json.encode(value)).decode())[:_MAX_MESSAGE]
            return f"\n```json\n{shown}\n```\n"  # no line of JSON starts with a fence
        # Redacted first: once it is cut or escaped, a secret is no longer recognised.
        shown = redact(template.as_text(value))[:_MAX_MESSAGE]
        return shown if field.path in prose else _MARKUP.sub(r"\\\g<0>", shown)

    whole = template.fill(text or "{{result}}", show).strip()
    return whole if len(whole) <= _MAX_MESSAGE else whole[:_MAX_MESSAGE] + "…"


def _tell(tx: Tx, config: Config, chat: ChatRow, run: Run, markdown: str) -> None:
    if markdown:
        outbox.add(tx, chat.id, Post(markdown=markdown))
        _note(tx, config, chat, run, markdown)


def _tell_failure(tx: Tx, config: Config, chat: ChatRow, run: Run) -> None:
    words = voice(language_of_chat(tx, config, chat))
    cause = Span(shorten(run.error, 500), CODE)
    line = words.line("workflow.failed", name=run.workflow, id=Span(run.id, CODE), cause=cause)
    outbox.add(tx, chat.id, Post(blocks=[line]))
    _note(tx, config, chat, run, plain(line.spans))


def _note(tx: Tx, config: Config, chat: ChatRow, run: Run, text: str) -> None:
    """So that the chat's model knows what people there are replying to."""
    accounts = store.speakers(tx, chat.conversation_id) if chat.is_group else [chat.address]
    seats = (resume_seat(tx, config, chat, account) for account in accounts)
    if seat := next(filter(None, seats), None):
        shown = template.fenced(config.redact(text)[:_IN_HISTORY])
        said = f"The workflow {run.workflow} posted this here: {shown}\n{template.ABOUT_FENCES}"
        queueing.note(tx, seat, said)
