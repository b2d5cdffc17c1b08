"""A form and how far it is filled in."""

from typing import Literal

from msgspec import Struct, structs

FieldType = Literal["text", "textarea", "select", "checkbox", "checkbox_group", "date", "confirm"]
Value = str | bool | list[str] | None


class Field(Struct, frozen=True, omit_defaults=True):
    name: str
    label: str
    type: FieldType
    options: tuple[str, ...] = ()
    required: bool = True
    default: Value = None

    @property
    def skippable(self) -> bool:
        return not self.required or self.default is not None


class Form(Struct, frozen=True, omit_defaults=True, tag="form"):
    title: str
    fields: tuple[Field, ...]
    answers: dict[str, Value] = {}
    # What has been tapped in the current field and is not an answer yet.
    ticked: tuple[int, ...] | None = None
    page: int = 0  # of the options; for a date, the month shown, as year * 12 + month - 1

    @property
    def position(self) -> int:
        """The index of the first open field; past the end once the form is complete."""
        open_ = (n for n, field in enumerate(self.fields) if field.name not in self.answers)
        return next(open_, len(self.fields))

    @property
    def complete(self) -> bool:
        return self.position == len(self.fields)

    @property
    def current(self) -> Field:
        return self.fields[self.position]

    def answered(self, answers: dict[str, Value]) -> "Form":
        merged = self.answers | answers
        ordered = {field.name: merged[field.name] for field in self.fields if field.name in merged}
        if self.current.name not in answers:
            return structs.replace(self, answers=ordered)
        return Form(self.title, self.fields, ordered)
