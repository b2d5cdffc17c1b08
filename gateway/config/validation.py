"""Checks a table against its model, and words what is wrong for the person who wrote it."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from gateway.config.model import Config
from gateway.config.positions import spelt

M = TypeVar("M", bound=BaseModel)

_WORDING = {
    "missing": "is missing",
    "union_tag_not_found": "needs a `type`",
    "tuple_type": "must be a list in [brackets]",
    "frozen_set_type": "must be a list in [brackets]",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "string_pattern_mismatch": "must be a name of letters, digits, - and _",
}


def validated(model: type[M], data: dict[str, Any], *prefix: str | int) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        causes: dict[str, str] = {}
        # A misspelt key first, since it is why another is missing.
        for fault in sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden"):
            steps, known = _followed(model, fault["loc"])
            # Never with the value, which may be a secret.
            cause = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
            cause = cause.replace("Input should be", "must be")
            if fault["type"] == "extra_forbidden":
                steps.append(fault["loc"][-1])
                cause = _unknown(str(steps[-1]), known)
            key = spelt([*prefix, *steps])
            causes[key] = f"{causes[key]}, or {cause}" if key in causes else cause
        lines = (f"{key}: {cause}" if key else cause for key, cause in causes.items())
        raise ValueError("\n  ".join(lines)) from None


def check_keys(known: Collection[str], table: Collection[str], *prefix: str | int) -> None:
    """Ahead of the checks that would only report what follows from a misspelling."""
    lines = [
        f"{spelt([*prefix, key])}: {_unknown(key, known)}" for key in table if key not in known
    ]
    if lines:
        raise ValueError("\n  ".join(lines))


def suggestion(word: str, known: Collection[str]) -> str:
    word = word.lower().replace("-", "_")
    close = difflib.get_close_matches(word, known, n=1, cutoff=0.7)
    close = close or [key for key in known if word in key.split("_") or key in word.split("_")]
    return f"; did you mean `{close[0]}`?" if close else ""


def _unknown(key: str, known: Collection[str]) -> str:
    # A line that is added at the end of a file lands in whichever table is last.
    homes = [
        name
        for name, field in Config.model_fields.items()
        if key in getattr(field.annotation, "model_fields", ())
    ]
    elsewhere = f"; it belongs under [{homes[0]}]" if len(homes) == 1 else ""
    return "is not a known key" + (suggestion(key, known) or elsewhere)


def _followed(kind: Any, path: Sequence[str | int]) -> tuple[list[str | int], list[str]]:
    """The steps that are the file's, without pydantic's own, and the last table's keys."""
    steps: list[str | int] = []
    fields: dict[str, Any] = {}
    for step in path:
        options = list(_options(kind))
        if len(options) > 1:  # the step names one of them
            tagged = [each for each in options if step in get_args(_fields(each).get("type"))]
            named = [each for each in options if getattr(each, "__name__", None) == step]
            if not (tagged or named):
                break
            kind = (tagged or named)[0]
            continue
        if fields := _fields(options[0]):
            if step not in fields:
                break
            kind = fields[str(step)]
        elif get_origin(options[0]) in (dict, tuple, list, frozenset):
            kind = get_args(options[0])[get_origin(options[0]) is dict]
        else:
            break
        steps.append(step)
    return steps, list(fields)


def _fields(kind: Any) -> dict[str, Any]:
    fields = getattr(kind, "model_fields", {})
    return {field.alias or name: field.annotation for name, field in fields.items()}


def _options(kind: Any) -> Iterator[Any]:
    if get_origin(kind) is Annotated:
        yield from _options(get_args(kind)[0])
    elif get_origin(kind) in (Union, UnionType):
        for each in get_args(kind):
            yield from _options(each)
    elif kind is not type(None):
        yield kind
