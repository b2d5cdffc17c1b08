"""What the page sends."""

from typing import Annotated

from msgspec import Meta, Struct

from channels.web.files import FILE_ID, MAX_ATTACHED
from channels.web.transcript import MAX_ENTRIES

Short = Annotated[str, Meta(max_length=255)]
EntryId = Annotated[str, Meta(pattern=r"\A[0-9]{16}\Z")]


class SignIn(Struct):
    code: Short
    switch: bool = False  # even if somebody else is signed in here


class Act(Struct, kw_only=True):
    key: Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]  # the same for each try
    language: Annotated[str, Meta(pattern=r"\A[A-Za-z-]{0,20}\Z")] = ""


class Attached(Struct):
    id: Annotated[str, Meta(pattern=rf"\A{FILE_ID}\Z")]
    name: Short


class Say(Act):
    text: str = ""
    files: Annotated[list[Attached], Meta(max_length=MAX_ATTACHED)] = []


class Press(Act):
    entry: EntryId
    data: Short
    values: dict[str, str | list[int]] | None = None


class Suggest(Struct):
    command: Short
    typed: Short


class Sync(Struct):
    state: Short = ""
    held: Annotated[dict[EntryId, Short], Meta(max_length=2 * MAX_ENTRIES)] = {}  # their versions
    earlier: bool = False
