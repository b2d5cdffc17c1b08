"""A tool's schema in OpenAPI's subset of JSON Schema, for a vendor that refuses the rest."""

import json
from typing import Any

_KEPT = {
    *("type", "description", "required", "default", "nullable", "pattern"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}
_TOLD = ("enum", "const", "exclusiveMinimum", "exclusiveMaximum", "format")


def plain(schema: Any) -> dict[str, Any]:
    """What cannot be said is put in words. Calls are still checked against the whole schema."""
    if not isinstance(schema, dict):
        return {}
    left = dict(schema)
    if "const" in left:
        left["enum"] = [left.pop("const")]
    node = {key: value for key, value in left.items() if key in _KEPT and value is not None}
    if "enum" in left and all(isinstance(choice, str) for choice in left["enum"]):
        node |= {"type": "string", "enum": left.pop("enum")}
    told = [f"({key}: {json.dumps(left[key], ensure_ascii=False)})" for key in _TOLD if key in left]
    if told:
        node["description"] = " ".join([node.get("description", ""), *told]).strip()
    if "properties" in left:
        node["properties"] = {name: plain(each) for name, each in left["properties"].items()}
    if "required" in node:
        node["required"] = [name for name in node["required"] if name in left.get("properties", ())]
    if node.get("type") == "array":
        node["items"] = plain(left.get("items"))
    branches = left.get("anyOf") or left.get("oneOf") or []
    if isinstance(node.get("type"), list):
        branches, node = [schema | {"type": kind} for kind in node["type"]], {}
    others = [plain(branch) for branch in branches if branch.get("type") != "null"]
    if len(others) < len(branches):
        node["nullable"] = True
    return others[0] | node if len(others) == 1 else node | ({"anyOf": others} if others else {})
