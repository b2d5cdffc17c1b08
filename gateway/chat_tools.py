"""The tools that talk to the chat."""

from datetime import date
from pathlib import PurePosixPath
from typing import Annotated, Any

from msgspec import structs
from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from channels.catalogue import Problem
from channels.forms.answers import choose, read_answer, several
from channels.forms.fields import Field, FieldType, Form, Value
from gateway.kits.arguments import lenient_list
from gateway.kits.kit import ChatContext
from gateway.uploads import safe_name
from runtime.tools.tool import Output, Suspend, ToolError, tool

MAX_FIELDS = 20
MAX_OPTIONS = 100

Text = Annotated[str, StringConstraints(strip_whitespace=True)]


class FieldSpec(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Text
    label: Text
    type: FieldType
    options: list[Text] = []
    required: bool = True
    default: Any = None

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given


@tool("talk", repeatable=True)
async def ask_user(
    context: ChatContext,
    title: Text,
    fields: Annotated[list[FieldSpec], lenient_list()],
) -> str:
    """Ask the person with a form and wait for their answers, which come back as JSON by `name`.
    Put related questions in one form. `select` and `checkbox_group` need `options`."""
    _check_length("The title", title, 300)
    if not 1 <= len(fields) <= MAX_FIELDS:
        raise ToolError(f"A form takes 1 to {MAX_FIELDS} fields.")
    if len({spec.name for spec in fields}) < len(fields):
        raise ToolError("Each field needs a `name` of its own.")
    raise Suspend(Form(title, tuple(_field(spec, context.today) for spec in fields)))


def _field(spec: FieldSpec, today: date) -> Field:
    _check_length("A field's name", spec.name, 100)
    _check_length(f"The label of {spec.name}", spec.label, 500)
    options: tuple[str, ...] = ()
    if spec.type in ("select", "checkbox_group"):
        options = tuple(dict.fromkeys(spec.options))
        if not 1 <= len(options) <= MAX_OPTIONS:
            raise ToolError(f"{spec.name} needs 1 to {MAX_OPTIONS} options.")
        for option in options:
            _check_length(f"An option of {spec.name}", option, 150)
    field = Field(spec.name, spec.label, spec.type, options, spec.required)
    try:
        return structs.replace(field, default=_default(field, spec.default, today))
    except Problem as problem:
        cause = problem.in_english
        raise ToolError(f"The default of {spec.name} does not fit: {cause}") from None


def _default(field: Field, given: object, today: date) -> Value:
    if given in (None, "", []):
        return None
    if isinstance(given, list) and field.type == "checkbox_group":
        return several(field, [choose(field.options, str(option)) for option in given])
    if isinstance(given, list | dict):
        raise ToolError(f"The default of {field.name} must be a single value.")
    return read_answer(field, str(given), today)


def _check_length(what: str, text: str, most: int) -> None:
    if not 1 <= len(text) <= most:
        raise ToolError(f"{what} must have 1 to {most} characters.")


@tool("read", repeatable=True)
def send_file(context: ChatContext, path: str) -> Output:
    """Send a file from the workspace to this chat."""
    if not context.max_upload:
        raise ToolError("This chat takes no files.")
    data = context.workspace.read(path, context.max_upload)
    if not data:
        raise ToolError(f"{path} is empty, and an empty file cannot be sent.")
    return Output(f"Sent {path}.", (context.hand_out(safe_name(PurePosixPath(path).name), data),))
