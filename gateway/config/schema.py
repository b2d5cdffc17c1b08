"""The file's JSON Schema, made from the model. The keys' docstrings are read only here."""

import ast
import functools
import inspect
import itertools
from typing import Any

from pydantic import BaseModel, create_model
from pydantic.json_schema import GenerateJsonSchema

from channels.registry import PLATFORMS
from channels.settings import ChannelSettings, Section
from gateway.config.model import Config, Defaults
from gateway.config.workflow_fields import Name
from gateway.config.workflows import Workflow
from runtime.providers.endpoint import Endpoint
from runtime.providers.presets import PRESETS

Schema = dict[str, Any]

# Keys that the model requires, and that loading fills in.
_FILLED_IN: dict[type, tuple[str, ...]] = {
    Config: ("providers", "defaults"),
    Defaults: ("chat_model",),
    Endpoint: ("id",),
}
_VARIABLE = {"type": "string", "pattern": r"\$\{\w+\}"}


def strict() -> Schema:
    """With each value in its plainest form."""
    return _file().model_json_schema(schema_generator=_Described)


def for_editors() -> Schema:
    """With the other forms that loading takes: numbers for ids, variables, a list as one item."""
    schema = _file().model_json_schema(schema_generator=_Lenient)
    channels = resolved(schema, schema["properties"]["channels"])
    others = {"properties": {"platform": {"not": {"enum": list(PLATFORMS)}}}}
    kinds = [*channels["properties"].values(), others]
    channels["additionalProperties"] = {"required": ["platform"], "anyOf": kinds}
    return {"$schema": _Lenient.schema_dialect, "title": "Peergate's config.toml"} | schema


def resolved(root: Schema, schema: Schema) -> Schema:
    return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _file() -> type[BaseModel]:
    """The model takes channels and workflows ready-made, where the file has their tables."""
    platforms: dict[str, Any] = {name: (kind, None) for name, kind in PLATFORMS.items()}
    return create_model(
        "File",
        __base__=Config,
        channels=(create_model("Channels", __base__=Section, **platforms), None),
        workflows=(dict[Name, Workflow], None),
    )


class _Described(GenerateJsonSchema):
    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])  # TOML has no null

    def default_schema(self, schema: Any) -> Schema:
        if schema.get("default") is None or isinstance(schema["default"], BaseModel):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def model_schema(self, schema: Any) -> Schema:
        model, table = schema["cls"], super().model_schema(schema)
        table.pop("title", None)
        table.pop("description", None)  # a class's docstring is for those who read the code
        keys, optional = table["properties"], set[str]()
        for base in reversed(model.__mro__):
            optional.update(_FILLED_IN.get(base, ()))
            for name, text in _docstrings(base).items():
                if field := model.model_fields.get(name):
                    keys[field.alias or name]["description"] = text
        if issubclass(model, ChannelSettings):
            optional.update(model.variables)
            for key, variable in model.variables.items():
                keys[key]["description"] += f" Default: `{variable}`."
            keys["platform"] = {
                "const": next(name for name, kind in PLATFORMS.items() if kind is model),
                "description": "Needed when the name is not the platform's, as for a second bot.",
            }
        if model is Endpoint:
            keys["provider"] = {"enum": [*PRESETS], "description": keys["provider"]["description"]}
        if required := [key for key in table.pop("required", ()) if key not in optional]:
            table["required"] = required
        return table


class _Lenient(_Described):
    def str_schema(self, schema: Any) -> Schema:
        text = super().str_schema(schema) | {"type": ["string", "number"]}
        return _or(text, _VARIABLE) if "pattern" in text else text

    def bool_schema(self, schema: Any) -> Schema:
        return _or(super().bool_schema(schema), _VARIABLE)

    def int_schema(self, schema: Any) -> Schema:
        return _or(super().int_schema(schema), _VARIABLE)

    def float_schema(self, schema: Any) -> Schema:
        return _or(super().float_schema(schema), _VARIABLE)

    def literal_schema(self, schema: Any) -> Schema:
        choices = super().literal_schema(schema)
        return _or(choices, _VARIABLE) if "enum" in choices else choices

    def frozenset_schema(self, schema: Any) -> Schema:
        items = super().frozenset_schema(schema)
        del items["uniqueItems"]
        return _or(items, {"type": "string"}) if items["items"].get("format") == "path" else items

    def function_before_schema(self, schema: Any) -> Schema:
        """Such a function reads a list, an amount or a table from a string."""
        inner = super().function_before_schema(schema)
        if inner.get("anyOf", [inner])[0].get("type") in ("array", "number", "object"):
            return _or(inner, {"type": ["string", "integer"]})
        return inner

    def dict_schema(self, schema: Any) -> Schema:
        values = self.generate_inner(schema["values_schema"]) if "values_schema" in schema else {}
        return {"type": "object", "additionalProperties": values or True}


def _or(schema: Schema, other: Schema) -> Schema:
    return {"anyOf": [schema, dict(other)]}


@functools.cache
def _docstrings(kind: type) -> dict[str, str]:
    if kind.__module__.partition(".")[0] not in ("channels", "gateway", "runtime"):
        return {}
    if kind.__module__ == __name__:  # made above, so it has no source
        return {}
    [definition] = ast.parse(inspect.getsource(kind)).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in itertools.pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found
