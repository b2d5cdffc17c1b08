"""Reads what a trigger brings, within limits."""

import codecs
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from gateway.automation.workflows import template
from gateway.config.workflows import Step, Workflow

MAX_DEPTH = 32
_TOO_DEEP = f"the payload is nested more than {MAX_DEPTH} deep"


class BadPayload(ValueError):
    pass


def read(data: bytes, media_type: str = "application/json") -> Any:
    data = data.removeprefix(codecs.BOM_UTF8)
    # `curl -d` calls everything a form, and `fetch` calls it text.
    looks_like_json = data.lstrip()[:1] in (b"{", b"[")
    try:
        if not data.strip():
            return {}
        if media_type == "application/x-www-form-urlencoded" and not looks_like_json:
            form = dict(parse_qsl(data.decode(), keep_blank_values=True, max_num_fields=1000))
            if form.keys() != {"payload"}:
                return form
            data = form["payload"].encode()  # as GitHub sends it unless told otherwise
        value = msgspec.json.decode(data)
    except RecursionError:
        raise BadPayload(_TOO_DEEP) from None
    except ValueError as error:
        if (
            media_type.startswith("text/")
            and (text := data.decode(errors="ignore")).encode() == data
        ):
            return text
        raise BadPayload(f"the payload cannot be read: {error}") from None
    if is_too_deep(value):
        raise BadPayload(_TOO_DEEP)
    return value


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        level = [each for values in inner for each in values if type(each) in (dict, list)]
    return bool(level)


def check(flow: Workflow, given: dict[str, Any]) -> None:
    """Refuse at once, and at no cost, what a step would stumble on."""
    try:
        for step in flow.steps:
            for field in step.reads:
                if field.path[0] in ("payload", "params"):
                    field.find(given)
            if step.each and template.field(step.each).path[0] == "payload":
                items(step, given)
    except ValueError as error:
        raise BadPayload(str(error)) from None


def items(step: Step, values: dict[str, Any]) -> list[Any]:
    field = template.field(step.each)
    found = field.find(values)
    if found is None and field.optional:
        return []
    if not isinstance(found, list):
        raise ValueError(f"{field} is not a list")
    if len(found) > step.max_items:
        raise ValueError(f"{field} has {len(found)} items, and the limit is {step.max_items}")
    return found
