"""`send_message`, and who may reach which chat with it."""

import json
from typing import Any

from msgspec import structs

from channels.catalogue import shorten
from channels.markdown.blocks import CODE, Span
from gateway.access import Seat, resume_seat
from gateway.automation.schedules.runs import note_posted, post_meanwhile
from gateway.cards.view import visible
from gateway.config.schedules import Destination
from gateway.kits.kit import ChatContext
from gateway.store import chats, limits, links, outbox, people
from gateway.store.database import Scope, Tx
from gateway.store.links import Account
from gateway.store.outbox import Post
from runtime.tools.tool import Effect, Plan, ToolError, tool

_MAX_TEXT = 10_000  # characters
_AN_HOUR = 60  # messages from one person to other chats


def destinations(seat: Seat) -> dict[str, Destination]:
    named = seat.config.schedules.send_to
    return {name: each for name, each in named.items() if seat.is_offered(each.allow)}


def _destination(seat: Seat, chat: str) -> Destination | None:
    """None for one of the person's own. A chat that is not theirs to reach looks like no chat."""
    if chat.casefold().partition(":")[0] == "me":
        return None
    for name, each in (known := destinations(seat)).items():
        if chat.casefold() == name.casefold() or chat == each.chat:
            return each
    raise ToolError(f"Not permitted, or no such chat. You can reach: {', '.join(['me', *known])}.")


def _is_here(seat: Seat, chat: str) -> bool:
    private = not seat.chat.is_group and chat.casefold() == "me"
    return private or chat in ("", f"{seat.chat.channel}:{seat.chat.address}")


def _plan(context: ChatContext, arguments: dict[str, Any]) -> Plan:
    if not 1 <= len(arguments["text"].strip()) <= _MAX_TEXT:
        raise ToolError(f"`text` must have 1 to {_MAX_TEXT:,} characters.")
    if _is_here(context.seat, chat := arguments["chat"].strip()):
        return Plan("talk", repeatable=True)
    named = _destination(context.seat, chat)
    effect: Effect = "workspace" if named and not named.ask else "outside"
    return Plan(effect, repeatable=True, scope=chat.casefold())


@tool("outside", repeatable=True, planner=_plan)
async def send_message(context: ChatContext, text: str, chat: str = "") -> str:
    """Post now, here or in another `chat`: `me` or `me:CHANNEL` is the speaker's private one."""
    seat, chat = context.seat, chat.strip()
    if _is_here(seat, chat):
        if context.conversation.brief:
            context.on_commit(lambda tx: post_meanwhile(tx, seat, context.conversation.root, text))
        else:  # the call is in the chat's history already
            context.on_commit(lambda tx: outbox.add(tx, seat.chat.id, Post(markdown=text)))
        return "Sent."
    if refusal := await context.shop.database.within(Scope(seat.chat.id), _refusal, seat, chat):
        raise ToolError(refusal)
    context.on_commit(lambda tx: _deliver(tx, seat, chat, text))
    return "Queued. Some platforms hold it until someone next writes in that chat."


def _refusal(tx: Tx, sender: Seat, chat: str) -> str:
    if _target(tx, sender, chat) is None:
        return "Not sent: that chat is not admitted or linked, or nobody has written to me there."
    if not limits.take(tx, f"messages {sender.person.id}", _AN_HOUR, 3600):
        return f"Not sent: a person can send {_AN_HOUR} messages an hour to other chats."
    return ""


def _deliver(tx: Tx, sender: Seat, chat: str, text: str) -> None:
    target = _target(tx, sender, chat)
    if target is None:  # it has lost its access this very moment
        return
    name = visible(shorten(sender.person.label, 60))
    heading = target.voice.line("schedules.sent_by", name=name, id=Span(sender.who, CODE))
    outbox.add(tx, target.chat.id, Post(blocks=[heading]))
    outbox.add(tx, target.chat.id, Post(markdown=text))
    author = f"From another chat, {json.dumps(name, ensure_ascii=False)} ({sender.who})"
    note_posted(tx, target, author, text)


def _target(tx: Tx, sender: Seat, chat: str) -> Seat | None:
    """A seat in that chat, from which its history can be told."""
    if named := _destination(sender, chat):
        channel, _, address = named.chat.partition(":")
        return _seat_in(tx, sender, channel, chats.current_address(tx, channel, address))
    here = Account(sender.chat.channel, sender.person.account)
    host = links.host_of(tx, *here) or here
    wanted = (chat.partition(":")[2] or here.channel).casefold()
    own = (
        each for each in (here, host, *links.to_host(tx, host)) if each.channel.casefold() == wanted
    )
    account = next(own, None)
    return _seat_in(tx, sender, *account) if account else None


def _seat_in(tx: Tx, sender: Seat, channel: str, address: str) -> Seat | None:
    met = [thread for thread in chats.threads(tx, channel, address) if thread.peer_id]
    if not (met and met[0].peer_id and channel in sender.config.channels):
        return None
    chat = chats.ensure(tx, channel, structs.replace(met[0].on_platform, thread=""))
    if chat.peer_id is None:  # people have written only in its threads
        chat = chats.set_peer(tx, chat, met[0].peer_id)
    if not chat.is_group:
        account: str | None = address
    elif channel == sender.chat.channel:
        account = sender.person.account
    else:
        account = people.last_served(tx, [thread.id for thread in met])
    return resume_seat(tx, sender.config, chat, account) if account else None
