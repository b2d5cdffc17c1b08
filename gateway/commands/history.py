"""`/history`, `/retry`, `/export` and `/forget`."""

from channels.catalogue import Problem
from channels.events import Message
from channels.forms.answers import is_word
from gateway import resuming
from gateway.cards import menus
from gateway.commands import talking
from gateway.desk import Desk, Handler
from gateway.kits import history_forget
from gateway.store import listing

_PAGE = 7  # with the way to the next, one page of buttons


def _history(desk: Desk, message: Message) -> None:
    if desk.seat.trust == "guest":
        raise Problem("access.guest")
    match _chosen(message):
        case ["open", number]:
            resuming.resume(desk, int(number))
        case ["from", number]:
            _list(desk, int(number))
        case _ if message.text:
            talking.order("history")(desk, message)
        case _:
            _list(desk, 0)


def _list(desk: Desk, skipped: int) -> None:
    seat = desk.seat
    if not (listed := listing.page(desk.tx, seat.peer.id, skipped, _PAGE + 1)):
        raise Problem("history.empty")
    choices = resuming.choices(seat, listed[:_PAGE])
    if len(listed) > _PAGE:
        choices.append((seat.voice.text("history.older"), f"from {skipped + _PAGE}"))
    body = menus.menu("history", seat.voice.text("history.title"), choices)
    menus.offer(desk.tx, seat, body, desk.message_id)


def _forget(desk: Desk, message: Message) -> None:
    seat, voice = desk.seat, desk.seat.voice
    if seat.chat.is_group and seat.trust != "owner":
        raise Problem("forget.owners_only")
    # With the peer, because a link can give the chat another while the card is open.
    if (chosen := _chosen(message)) == ["erase", str(seat.peer.id)]:
        history_forget.begin(desk)
        desk.say("forget.begun")
    elif chosen:
        desk.say("forget.kept")
    elif message.text and not is_word(message.text, "all"):  # as in "/forget my address"
        raise Problem("forget.usage")
    else:
        title = voice.text("forget.ask_group" if seat.chat.is_group else "forget.ask")
        title += f"\n{voice.text('forget.untouched')}"
        choices = [
            (voice.text("forget.no"), "keep"),
            (voice.text("forget.yes"), f"erase {seat.peer.id}"),
        ]
        menus.offer(desk.tx, seat, menus.menu("forget", title, choices), desk.message_id)


def _chosen(message: Message) -> list[str]:
    """The words behind a menu's choice, which cannot be typed: a platform's event has a key."""
    return [] if message.key else message.text.split()


COMMANDS: dict[str, Handler] = {
    "history": _history,
    "retry": talking.order("retry"),
    "export": talking.order("export"),
    "forget": _forget,
}
