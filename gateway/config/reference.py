"""The reference page: a section for each table of the file, and a row for each key."""

import json
from collections.abc import Iterator

from channels.settings import ChannelSettings
from gateway.config.schema import Schema, resolved, strict

_HEAD = """\
# Configuration reference

Every key of `config.toml`, as `peergate config reference` prints it from the gateway's own model.
[Configuration](configuration.md) says how the file is read."""
_COMMON = ("platform", *ChannelSettings.model_fields)
_TYPES = {"string": "text", "integer": "whole number", "boolean": "`true`, `false`"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}


def page() -> str:
    root = strict()
    tables: dict[int, tuple[list[str], str, Schema]] = {}  # by identity: some are used twice
    for header, about, table in _tables(root, "", root, ""):
        tables.setdefault(id(table), ([], about, table))[0].append(header)
    parts = [_HEAD]
    for headers, about, table in tables.values():
        parts += [f"## {', '.join(headers)}", about if len(headers) == 1 else ""]
        parts.append(_rows(root, table))
    return "\n\n".join(filter(None, parts))


def _tables(
    root: Schema, path: str, schema: Schema, about: str
) -> Iterator[tuple[str, str, Schema]]:
    """Each one at or under this path, with its header and what it is for."""
    about, schema = schema.get("description", about), resolved(root, schema)
    header = f"`[[{path.removesuffix('[]')}]]`" if path.endswith("[]") else f"`[{path}]`"
    header = header.replace("[].", ".")
    if path == "channels":
        yield from _channels(root, schema, about)
    elif "oneOf" in schema:
        for kind in (resolved(root, each) for each in schema["oneOf"]):
            yield f"{header} of type `{kind['properties']['type']['const']}`", "", kind
    elif "properties" in schema:
        if path:
            yield header, about, schema
        for key, inner in schema["properties"].items():
            found = list(_tables(root, f"{path}.{key}".lstrip("."), inner, ""))
            yield from found if found or path else [(f"`[{key}]`", inner["description"], inner)]
    elif isinstance(items := schema.get("items"), dict):
        yield from _tables(root, f"{path}[]", items, about)
    elif named := _named(schema):
        yield from _tables(root, f"{path}.NAME", named, about)


def _channels(root: Schema, channels: Schema, about: str) -> Iterator[tuple[str, str, Schema]]:
    keys = {name: resolved(root, at)["properties"] for name, at in channels["properties"].items()}
    first = next(iter(keys.values()))
    common = {key: first[key] for key in _COMMON}
    platform = {"enum": list(keys), "description": first["platform"]["description"]}
    yield "`[channels.NAME]`", about, {"properties": common | {"platform": platform}}
    for name, all_keys in keys.items():
        own = {key: each for key, each in all_keys.items() if each != common.get(key)}
        own.pop("platform", None)
        yield f"`[channels.{name}]`", "", {"properties": own}


def _named(schema: Schema) -> Schema | None:
    """What a table holds whose keys are the operator's own names."""
    found = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")]
    return found[0] if isinstance(found[0], dict) else None


def _rows(root: Schema, table: Schema) -> str:
    rows = ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    for key, schema in table.get("properties", {}).items():
        default = schema.get("default", "")
        default = "" if default in ("", [], {}) else f"`{json.dumps(default)}`"
        default = "required" if key in table.get("required", ()) else default
        value = _value(resolved(root, schema))
        rows.append(f"| `{key}` | {value} | {default} | {schema.get('description', '')} |")
    return "\n".join(rows) if rows[2:] else ""


def _value(schema: Schema) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(_value, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{choice}`" for choice in schema.get("enum") or [schema["const"]])
    kind: str = schema.get("type", "object")
    bounds = [f"{word} {schema[key]:,}" for key, word in _BOUNDS.items() if key in schema]
    return " ".join([(_TYPES | {"array": "list", "object": "table"}).get(kind, kind), *bounds])
