"""What the gateway hands a channel to send."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from channels.forms.widgets import Keyboard, Sheet
from channels.markdown.blocks import Block
from channels.markdown.split import Dialect

FileKind = Literal["image", "audio", "video", "document"]


class Stub(NamedTuple):
    """One send's share of a `Ticket`."""

    token: str
    number: int  # counts from 1 within the ticket


@dataclass(frozen=True, slots=True)
class Attempt:
    """`key` and `stub` are the same for every try at one message, also after a restart."""

    key: str = field(default_factory=lambda: secrets.token_hex(12))  # 24 hex digits
    stub: Stub | None = None
    in_doubt_since: float | None = None  # an earlier try, after this Unix time, may have landed


@dataclass(frozen=True, slots=True)
class Outgoing:
    """One platform message: its blocks already fit `dialect`."""

    blocks: Sequence[Block]
    dialect: Dialect
    buttons: Keyboard = ()
    sheet: Sheet | None = None  # drawn under the blocks and above the buttons
    reply_to: str | None = None  # in groups, the message that it answers
    attempt: Attempt = field(default_factory=Attempt)


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    data: bytes
    kind: FileKind  # if it is `Rejected` as anything else, it is tried again as a document
    attempt: Attempt = field(default_factory=Attempt)
