"""What a tool is. Most are typed functions: the signature is the schema, the docstring the text."""

import asyncio
import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import to_json

from runtime.entries import Handout, Picture
from runtime.workspace import Workspace

Effect = Literal["talk", "read", "workspace", "outside"]

MAX_OUTPUT = 30_000  # characters

# Apart from the default pool, so that slow tools hold up nobody's prompt or delivery.
_THREADS = ThreadPoolExecutor(32, "tool")


class ToolError(Exception):
    """The call failed, and this tells the model why."""


class OutcomeUnknown(ToolError):
    """The call may or may not have taken effect."""


class Suspend(Exception):
    """The call needs a person. The runtime does not look into `question`.

    Their answer is the call's result. With `resumes`, the tool is run again instead, perhaps after
    a restart, and finds it in `Context.answers`.
    """

    def __init__(self, question: object, resumes: bool = False) -> None:
        super().__init__()
        self.question = question
        self.resumes = resumes


@dataclass(frozen=True, slots=True)
class Context:
    workspace: Workspace
    call: str = ""  # its id, unique in the conversation
    answers: Sequence[dict[str, Any] | None] = ()  # to each `Suspend` so far; None if dismissed


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    files: tuple[Handout, ...] = ()  # for the chat
    pictures: tuple[Picture, ...] = ()  # for the model
    posts: str = ""  # see `Result`


class Plan(NamedTuple):
    """What one call would do."""

    effect: Effect  # decides who may make it, and whether it needs approval
    repeatable: bool  # safe to run again when a crash hid its outcome
    writes: bool = False  # may change the workspace
    scope: str = ""  # what "allow for this conversation" is limited to, such as one site
    seconds: float = 120
    alongside: bool = False  # like a read, it may run with its neighbours, and any number of times


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def schema(self) -> dict[str, Any]: ...

    @property
    def blocks(self) -> bool:
        """Whether it takes a thread."""

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]: ...

    def plan(self, context: Context, arguments: dict[str, Any]) -> Plan:
        """On the event loop, and more than once. A `ToolError` refuses the call."""

    async def run(self, context: Context, arguments: dict[str, Any]) -> Output: ...


@dataclass(frozen=True, kw_only=True)
class FunctionTool:
    """A plain function runs in a thread, and a coroutine on the event loop.

    It is given the `Context` if it has a parameter called `context`.
    """

    function: Callable[..., Any]
    name: str
    effect: Effect
    repeatable: bool
    seconds: float = 120
    planner: Callable[[Any, dict[str, Any]], Plan] | None = None  # if it depends on the call

    @functools.cached_property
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
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @functools.cached_property
    def _model(self) -> type[BaseModel]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        if untyped := self._parameters.keys() - hints.keys() - {"context"}:
            raise TypeError(f"the parameter {min(untyped)} has no type")
        fields: dict[str, Any] = {
            name: (hints[name], ... if p.default is p.empty else p.default)
            for name, p in self._parameters.items()
            if name != "context"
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

    def plan(self, context: Context, arguments: dict[str, Any]) -> Plan:
        if self.planner:
            return self.planner(context, arguments)
        return Plan(self.effect, self.repeatable, self.effect == "workspace", seconds=self.seconds)

    async def run(self, context: Context, arguments: dict[str, Any]) -> Output:
        given = arguments | ({"context": context} if "context" in self._parameters else {})
        call = functools.partial(self.function, **given)
        output = await (in_thread(call) if self.blocks else call())
        if isinstance(output, Output):
            return output
        return Output(output if isinstance(output, str) else to_json(output, fallback=str).decode())


def tool(
    effect: Effect,
    *,
    repeatable: bool,
    planner: Callable[[Any, dict[str, Any]], Plan] | None = None,
) -> Callable[[Callable[..., Any]], FunctionTool]:
    return lambda function: FunctionTool(
        function=function,
        name=function.__name__,
        effect=effect,
        repeatable=repeatable,
        planner=planner,
    )


T = typing.TypeVar("T")


async def in_thread(call: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, call)


def _lean(node: Any, definitions: dict[str, Any]) -> Any:
    """Without titles, empty defaults and references, which cost tokens or trip some servers."""
    if isinstance(node, list):
        return [_lean(each, definitions) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        own = {key: value for key, value in node.items() if key != "$ref"}  # such as a description
        return _lean(definitions[node["$ref"].rpartition("/")[2]] | own, definitions)
    lean = {}
    for key, value in node.items():
        if key == "properties":
            lean[key] = {name: _lean(child, definitions) for name, child in value.items()}
        elif key not in ("title", "additionalProperties") and value not in (None, "", []):
            lean[key] = _lean(value, definitions)
    return lean
