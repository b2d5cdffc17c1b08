"""Where a workflow sits, and the chats that it names."""

import logging
import re

from channels.events import Chat, Sender
from gateway import admission
from gateway.access import Seat, take_seat
from gateway.config.model import Config
from gateway.config.workflows import WORKFLOW
from gateway.store import admissions, chats
from gateway.store.chats import ChatRow
from gateway.store.database import Scope, Tx

log = logging.getLogger(__name__)


def scope(*names: str) -> Scope:
    """A workflow's runs are all in one chat, whose lock keeps their count true."""
    return Scope(places=[f"{WORKFLOW}:{name}" for name in names])


def seat_of(tx: Tx, config: Config, name: str) -> Seat:
    seat = take_seat(tx, config, WORKFLOW, Chat(name), Sender(name, name))
    assert seat
    return seat


def chat_named(tx: Tx, config: Config, name: str, is_group: bool) -> ChatRow | None:
    """None if it has been shut out. What the platform has said of it outweighs `is_group`."""
    channel, _, address = name.partition(":")
    address = chats.current_address(tx, channel, address)
    if admission.is_shut_out(tx, config, channel, address):
        log.warning("A workflow sends nothing to %s, which is no longer admitted.", name)
        return None
    if seen := [chat for chat in chats.threads(tx, channel, address) if chat.peer_id]:
        is_group = seen[0].is_group
    elif not is_group:
        known, shape = admissions.find(tx, channel, address), config.channels[channel].group_shape
        is_group = bool((known and known.is_group) or re.fullmatch(shape, address))
    return chats.ensure(tx, channel, Chat(address, is_group))


def cards_chat(tx: Tx, seat: Seat) -> ChatRow | None:
    flow = seat.config.workflows[seat.chat.address]
    return chat_named(tx, seat.config, flow.chat, flow.group) if flow.chat else None
