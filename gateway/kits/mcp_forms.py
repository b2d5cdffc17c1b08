"""An MCP server's request for input as a form, and the answers as the values that it wants."""

import contextlib
import math
import re
from datetime import date
from typing import Any

import msgspec
from msgspec import Struct

from channels.catalogue import Voice, shorten
from channels.forms.fields import Field, FieldType, Form, Value
from gateway.cards.view import visible
from gateway.chat_tools import MAX_FIELDS, MAX_OPTIONS
from runtime.mcp.calls import Reply

_Scalar = str | int | float | bool


class _Titled(Struct):
    const: _Scalar
    title: str = ""


class _Wanted(Struct, rename="camel"):
    type: str = "string"
    title: str = ""
    description: str = ""
    format: str = ""
    default: Any = None
    enum: list[_Scalar] = []
    enum_names: list[str] = []
    one_of: list[_Titled] = []
    any_of: list[_Titled] = []
    items: "_Wanted | None" = None
    minimum: float | None = None
    maximum: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None

    @property
    def choices(self) -> dict[str, _Scalar]:
        """By the label that a person sees."""
        source = self.items or self
        titles = source.enum_names + [""] * len(source.enum)
        listed = source.one_of or source.any_of or list(map(_Titled, source.enum, titles))
        if len(listed) > MAX_OPTIONS:
            raise ValueError(f"a field has over {MAX_OPTIONS} options")
        labels = [_line(each.title or str(each.const), 140) or "—" for each in listed]
        if len({label.casefold() for label in labels}) < len(labels):
            labels = [f"{label} ({number})" for number, label in enumerate(labels, 1)]
        return {label: each.const for label, each in zip(labels, listed, strict=True)}

    @property
    def limits(self) -> tuple[float | None, float | None]:
        if self.type == "array":
            return self.min_items, self.max_items
        if self.type == "string":
            return self.min_length, self.max_length
        return self.minimum, self.maximum


class _Request(Struct):
    properties: dict[str, dict[str, Any]] = {}
    required: list[str] = []


def _without_null(given: dict[str, Any]) -> _Wanted:
    """Servers write an optional field as one that may be null. Skipping it leaves it out."""
    plain = {key: value for key, value in given.items() if value is not None}
    if isinstance(kinds := plain.get("type"), list):
        plain["type"] = next((kind for kind in kinds if kind != "null"), "null")
    if isinstance(branches := plain.get("anyOf"), list):
        plain["anyOf"] = rest = [branch for branch in branches if branch != {"type": "null"}]
        if len(rest) == 1 and isinstance(rest[0], dict) and "const" not in rest[0]:
            plain = rest[0] | {key: value for key, value in plain.items() if key != "anyOf"}
    return msgspec.convert(plain, _Wanted)


class Inquiry:
    def __init__(self, server: str, message: str, schema: dict[str, Any], voice: Voice) -> None:
        """Raises `ValueError` for what no form can ask."""
        request = msgspec.convert(schema, _Request)
        if len(request.properties) > MAX_FIELDS:
            raise ValueError(f"it has over {MAX_FIELDS} fields")
        self._server, self._voice = shorten(server, 60), voice
        self._wanted = {name: _without_null(given) for name, given in request.properties.items()}
        self._content: dict[str, Any] = {}
        fields = [self._field(name, name in request.required) for name in self._wanted]
        confirm = Field("confirm", voice.text("mcp.confirm"), "confirm")
        title = voice.text("mcp.asks", server=self._server, message=_line(message, 600))
        self.form = Form(title, tuple(fields or [confirm]))

    def take(self, answers: dict[str, Any] | None) -> Reply | None:
        """None if some do not fit. `form` then asks for those again."""
        if answers is None:
            return "cancel", None
        if not self._wanted:
            return ("accept", {}) if answers["confirm"] else ("decline", None)
        again, causes = [], []
        for field in self.form.fields:
            wanted, answer = self._wanted[field.name], answers.get(field.name)
            try:
                if answer is not None and (answer != [] or field.required):
                    self._content[field.name] = _value(wanted, answer)
            except ValueError:
                again.append(field)
                label, expected = _line(wanted.title or field.name, 60), self._expected(wanted)
                causes.append(self._voice.text("mcp.expected", label=label, wanted=expected))
        if not again:
            return "accept", self._content
        title = self._voice.text("mcp.again", server=self._server, causes=" ".join(causes[:3]))
        self.form = Form(title, tuple(again))
        return None

    def _field(self, name: str, required: bool) -> Field:
        wanted = self._wanted[name]
        choices = wanted.choices
        kind: FieldType
        if not 0 < len(name) <= 100:
            raise ValueError("a field's name is empty or too long")
        if choices:
            kind = "checkbox_group" if wanted.type == "array" else "select"
        elif wanted.type == "boolean":
            kind = "checkbox"
        elif wanted.type in ("string", "number", "integer"):
            kind = "date" if wanted.format == "date" else "text"
        else:
            raise ValueError("a field is not text, a number, a yes or no, or a choice")
        label = _line(": ".join(filter(None, [wanted.title or name, wanted.description])), 300)
        if expected := self._expected(wanted):
            label += f" ({expected})"
        return Field(name, label or "—", kind, tuple(choices), required, _default(wanted, kind))

    def _expected(self, wanted: _Wanted) -> str:
        kinds = [k for k in (wanted.type, wanted.format) if k in ("number", "integer", "email")]
        keys = ("shortest", "longest") if wanted.type == "string" else ("least", "most")
        parts = [self._voice.text(f"mcp.{kind}") for kind in kinds]
        for key, limit in zip(keys, wanted.limits, strict=True):
            if limit is not None and abs(limit) < 1e15:
                parts.append(self._voice.text(f"mcp.{key}", limit=f"{limit:.15g}"))
        return ", ".join(parts)


def _line(text: str, size: int) -> str:
    return shorten(visible(shorten(text, size)), size)


def _default(wanted: _Wanted, kind: FieldType) -> Value:
    given = wanted.default
    several = given if isinstance(given, list) else [given]
    chosen = [label for label, value in wanted.choices.items() if value in several]
    match kind:
        case "checkbox_group":
            return chosen or None
        case "select":
            return chosen[0] if chosen else None
        case "checkbox":
            return given if isinstance(given, bool) else None
        case "date":
            with contextlib.suppress(ValueError):
                return date.fromisoformat(str(given)).isoformat()
            return None
    text = str(given) if type(given) in (str, int, float) else ""
    return text if 0 < len(text) <= 500 else None


def _value(wanted: _Wanted, answer: Any) -> Any:
    if isinstance(answer, bool):
        return answer
    if choices := wanted.choices:
        if not isinstance(answer, list):
            return choices[answer]
        value: Any = [str(choices[label]) for label in answer]
    elif wanted.type == "string":
        value = answer
        if wanted.format == "email" and not re.fullmatch(r"[^@\s]+@[^@\s]+", answer):
            raise ValueError
    else:
        whole = wanted.type == "integer" or answer.lstrip("+-").isdecimal()
        value = int(answer) if whole else float(answer)
        if not abs(value) < 2**63:
            raise ValueError
    size, (least, most) = len(value) if isinstance(value, str | list) else value, wanted.limits
    if not (-math.inf if least is None else least) <= size <= (math.inf if most is None else most):
        raise ValueError
    return value
