"""Reads the JSON that a model was asked for."""

import itertools
import json
import re
from collections.abc import Mapping
from typing import Any

_FENCED = re.compile(r"^```(?:json)?[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_OPENING = re.compile(r'\{\s*"|\[\s*\{')


def asking_for(schema: Mapping[str, Any]) -> str:
    written = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"Your final answer must be JSON alone that meets this JSON Schema: {written}"


def read(answer: str, schema: Mapping[str, Any] | None = None) -> Any:
    """Raises `ValueError` with what the model must mend. Blocks, on first use for an import."""
    # Models fence it whatever they are told. In bare JSON, a fence is part of a string.
    is_bare = answer.lstrip()[:1] + answer.rstrip()[-1:] in ("{}", "[]")
    fenced = [] if is_bare else _FENCED.findall(answer)
    try:
        value = json.loads(fenced[0] if len(fenced) == 1 else answer, strict=False)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
    if schema is not None and (found := _faults(schema, value)):
        raise ValueError("; ".join(found))
    return value


def among_prose(answer: str) -> Any:
    """Like `read`, but words may stand around the JSON, if there is just one whole piece of it."""
    try:
        return read(answer)
    except ValueError:
        if not (opening := _OPENING.search(answer)):
            raise
        try:
            _, end = json.JSONDecoder(strict=False).raw_decode(answer, opening.start())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({error})") from None
        if _OPENING.search(answer, end):
            raise
        return read(answer[opening.start() : end])


def _faults(schema: Mapping[str, Any], value: Any) -> list[str]:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # With a registry of its own, it fetches no reference.
    errors = Draft202012Validator(schema, registry=Registry()).iter_errors(value)
    return [f"{each.json_path}: {each.message[-300:]}" for each in itertools.islice(errors, 10)]
