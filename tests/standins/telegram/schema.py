"""Checks a call against aiogram's own models, which follow the Bot API reference."""

from aiogram import methods, types
from pydantic import BaseModel

from .rules import require

_SPANS = {span.model_fields["type"].default: span for span in types.RichText.__subclasses__()}


def check(method, params):
    if "rich_message" in params:
        params = params | {"rich_message": _flatten(params["rich_message"])}
    _refuse_extras(getattr(methods, method[0].upper() + method[1:]).model_validate(params))


def _flatten(node):
    """Check rich text a span at a time: aiogram's union takes 20 times longer with each level."""
    if isinstance(node, list):
        return [_flatten(child) for child in node]
    if not isinstance(node, dict):
        return node
    return {key: (_check_span if key == "text" else _flatten)(value) for key, value in node.items()}


def _check_span(node):
    if isinstance(node, list):
        for child in node:
            _check_span(child)
    elif not isinstance(node, str):
        _refuse_extras(_SPANS[node["type"]].model_validate(_flatten(node)))
    return ""


def _refuse_extras(value):
    if isinstance(value, BaseModel):
        require(not value.model_extra, f"unknown {type(value).__name__} field {value.model_extra}")
        value = list(vars(value).values())
    if isinstance(value, list):
        for child in value:
            _refuse_extras(child)
