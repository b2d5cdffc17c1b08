"""A server's JSON Schema, rebuilt from the parts that every provider takes.

The result holds no reference and no pattern, so checking against it fetches nothing and cannot run
away. It only ever accepts more than the original: the server has the last word.
"""

import itertools
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_MAX_NODES = 400
_MAX_DEPTH = 10
_MAX_WORK = 20_000  # values in the schema times values in the arguments


def rebuilt(given: Schema) -> Schema:
    """Always a plain object at the top, where providers refuse anything else."""
    schema = _Builder(given).node(given, (), 0)
    properties = schema.get("properties", {})
    for branch in schema.get("anyOf", ()):
        for name, child in branch.get("properties", {}).items():
            properties[name] = child if properties.get(name, child) == child else {}
    required = {"required": schema["required"]} if "required" in schema else {}
    return {"type": "object", "properties": properties} | required


class _Builder:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._left = _MAX_NODES

    def node(self, given: object, within: tuple[str, ...], depth: int) -> Schema:
        self._left -= 1
        if not isinstance(given, dict) or self._left < 0 or depth > _MAX_DEPTH:
            return {}

        def child(value: object) -> Schema:
            return self.node(value, within, depth + 1)

        schema = _leaf(given)
        if isinstance(properties := given.get("properties"), dict):
            named = itertools.islice(properties.items(), _MAX_NODES)
            schema["properties"] = {name: child(item) for name, item in named if len(name) <= 200}
        if "items" in given and "prefixItems" not in given:
            schema["items"] = child(given["items"])
        others = given.get("additionalProperties")
        if isinstance(others, dict) and "patternProperties" not in given:
            schema["additionalProperties"] = child(others)
        if branches := _list(given.get("anyOf") or given.get("oneOf")):
            schema["anyOf"] = [child(branch) for branch in branches[: max(self._left, 0) + 1]]
        for part in _list(given.get("allOf"))[:20]:
            schema = _merged(schema, child(part))
        if isinstance(ref := given.get("$ref"), str) and ref not in within:
            schema = _merged(schema, self.node(self._find(ref), (*within, ref), depth + 1))
        if "array" in _list(schema.get("type")) or schema.get("type") == "array":
            schema.setdefault("items", {})
        return schema

    def _find(self, ref: str) -> object:
        found: Any = self._root if ref.startswith("#/") else None
        for step in unquote(ref[:500]).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            if isinstance(found, list):
                found = {str(number): item for number, item in enumerate(found[:_MAX_NODES])}
            found = found.get(key) if isinstance(found, dict) else None
        return found


def _leaf(given: Schema) -> Schema:
    schema: Schema = {}
    kinds = _list(given.get("type")) or [given.get("type")]
    if len(kinds) <= len(_TYPES) and all(kind in _TYPES for kind in kinds):
        kinds = list(dict.fromkeys(kinds + ["null"] * (given.get("nullable") is True)))
        schema["type"] = kinds if kinds[1:] else kinds[0]
    notes = [_text(given.get("description"), 1000)]
    notes += [
        f"({key}: {text})" for key in ("format", "pattern") if (text := _text(given.get(key)))
    ]
    if description := " ".join(filter(None, notes)):
        schema["description"] = description
    choices = [given["const"]] if "const" in given else _list(given.get("enum"))
    if 0 < len(choices) <= 250 and all(map(_is_small, choices)):
        schema["enum"] = list(dict.fromkeys(choices)) if _all_text(choices) else choices
    if given.get("default") is not None and _is_small(given["default"]):
        schema["default"] = given["default"]
    required = _list(given.get("required"))[:_MAX_NODES]
    if names := [name for name in required if isinstance(name, str) and len(name) <= 200]:
        schema["required"] = list(dict.fromkeys(names))
    for key in (*_COUNTS, *_BOUNDS):
        value = given.get(key)
        if type(value) is int and 0 <= value < 2**53 if key in _COUNTS else _is_number(value):
            schema[key] = value
    return schema


def _merged(own: Schema, part: Schema) -> Schema:
    merged = part | own
    if "properties" in own and "properties" in part:
        merged["properties"] = part["properties"] | own["properties"]
    if "required" in own and "required" in part:
        merged["required"] = list(dict.fromkeys(part["required"] + own["required"]))
    return merged


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: object, most: int = 200) -> str:
    return value[:most].strip() if isinstance(value, str) else ""


def _all_text(values: list[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**53  # which NaN is not


def _is_small(value: object) -> bool:
    if isinstance(value, str):
        return len(value) <= 200
    return value is None or isinstance(value, bool) or _is_number(value)


def faults(schema: Schema, value: object) -> list[str]:
    """Against a rebuilt schema. What would hold up the event loop is left to the server."""
    if _weight(schema) * _weight(value) > _MAX_WORK:
        return []
    from jsonschema import Draft202012Validator

    errors = itertools.islice(Draft202012Validator(schema).iter_errors(value), 10)
    return [": ".join([*map(str, error.absolute_path), error.message[-300:]]) for error in errors]


def _weight(value: object) -> int:
    """How many values it holds, as far as that matters."""
    count, left = 0, [value]
    while left and count <= _MAX_WORK:
        count, item = count + 1, left.pop()
        left += item.values() if isinstance(item, dict) else _list(item)
    return count
