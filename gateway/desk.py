"""Where one event is dealt with: its transaction, who caused it, and how to answer them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime

from channels.events import Message
from channels.markdown.blocks import Block
from gateway.access import Seat
from gateway.home import Home
from gateway.kits.kit import Shop
from gateway.store import chats, outbox
from gateway.store.database import Tx


@dataclass(frozen=True, slots=True)
class Desk:
    tx: Tx
    shop: Shop
    commands: Mapping[str, "Handler"]
    seat: Seat
    message_id: str | None = None
    replied_to: str | None = None  # the id of the bot's message that this one answers

    @property
    def home(self) -> Home:
        return self.shop.home

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self.tx.now, self.seat.zone)

    @property
    def today(self) -> date:
        return self.now.date()

    def reread(self) -> "Desk":
        """This desk after its chat has started or left a conversation."""
        chat = chats.get(self.tx, self.seat.chat.id)
        return replace(self, seat=replace(self.seat, chat=chat))

    def say(self, key: str, /, **values: object) -> None:
        self.show([self.seat.voice.line(key, **values)])

    def show(self, blocks: list[Block]) -> None:
        outbox.add(self.tx, self.seat.chat.id, outbox.Post(blocks=blocks), reply_to=self.message_id)


# Runs a command. The message's text is what followed its name.
Handler = Callable[[Desk, Message], None]
