"""A tool is a typed function: its signature is the schema, and its docstring is for the model."""

import asyncio
import functools
import inspect
import typing
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from runtime.entries import Handout
from runtime.workspace import Workspace

Effect = Literal["talk", "read", "workspace", "outside"]

MAX_OUTPUT = 30_000  # characters

# Apart from the default pool, so that slow tools hold up nobody's prompt or delivery.
_THREADS = ThreadPoolExecutor(32, "tool")


class ToolError(Exception):
    """The call failed, and this tells the model why."""


class Suspend(Exception):
    """The call's result has to come from a person. The runtime does not look into `question`."""

    def __init__(self, question: object) -> None:
        super().__init__()
        self.question = question


@dataclass(frozen=True, slots=True)
class Context:
    workspace: Workspace


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    files: tuple[Handout, ...] = ()


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    effect: Effect  # decides who may call it, and whether it needs approval
    repeatable: bool  # safe to run again when a crash hid its outcome

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def blocks(self) -> bool:
        return not inspect.iscoroutinefunction(self.function)

    @functools.cached_property
    def schema(self) -> dict[str, Any]:
        schema = self._model.model_json_schema()
        return typing.cast(dict[str, Any], _lean(schema, schema.pop("$defs", {})))

    @functools.cached_property
    def _model(self) -> type[BaseModel]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Models write null for what they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self._model.model_validate(given))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]]
            raise ToolError(f"Invalid arguments. {'; '.join(faults)}") from None

    async def run(self, context: Context, arguments: dict[str, Any]) -> Output:
        if not self.blocks:
            output = await self.function(context, **arguments)
        else:
            call = functools.partial(self.function, context, **arguments)
            output = await asyncio.get_running_loop().run_in_executor(_THREADS, call)
        return output if isinstance(output, Output) else Output(output)


def tool(effect: Effect, *, repeatable: bool) -> Callable[[Callable[..., Any]], Tool]:
    """A plain function runs in a thread; a coroutine runs on the event loop."""
    return lambda function: Tool(function, effect, repeatable)


def _lean(node: Any, definitions: dict[str, Any]) -> Any:
    """Without titles, empty defaults and references, which cost tokens or trip some servers."""
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _lean(definitions[node["$ref"].rpartition("/")[2]], definitions)
    lean = {}
    for key, value in node.items():
        if key == "properties":
            lean[key] = {name: _lean(child, definitions) for name, child in value.items()}
        elif key not in ("title", "additionalProperties") and value not in (None, "", []):
            lean[key] = _lean(value, definitions)
    return lean
