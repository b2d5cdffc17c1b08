"""Puts a person's message in line for the agent, and takes their work back out."""

from datetime import datetime

from msgspec import structs

from channels.catalogue import Problem, Voice, shorten
from channels.events import Message, Quote
from gateway.access import Seat
from gateway.cards import lifecycle
from gateway.cards.kinds import Outcome
from gateway.desk import Desk
from gateway.store import cards, chats, conversations, inbox, leftovers, limits, outbox, turns
from gateway.store.database import Tx
from gateway.store.inbox import Letter
from runtime.entries import Ended, Input

MAX_UNANSWERED = 50
MAX_MESSAGE = 200_000  # characters
_MAX_QUOTE = 4000
_ALBUM_QUIET = 1  # seconds; an album has no count and no end mark


def enqueue(
    desk: Desk, message: Message, conversation_id: int | None = None, order: str = ""
) -> bool:
    """Into the chat's current conversation, unless another is given. False if it was refused."""
    tx, seat = desk.tx, desk.seat
    if len(message.text) > MAX_MESSAGE:
        raise Problem("message.too_long", limit=f"{MAX_MESSAGE:,}")
    if inbox.unanswered(tx, seat.person.id) >= MAX_UNANSWERED:
        if limits.take(tx, f"full {seat.chat.id} {seat.person.id}", 1, 10):
            desk.say("message.queue_full", limit=MAX_UNANSWERED, text=shorten(message.text, 40))
        return False
    said = Input(message.text, stamp(tx.now, seat), guest=seat.trust == "guest")
    if seat.chat.is_group:
        said = structs.replace(said, speaker=seat.person.label)
    attachments, quoted_id = message.attachments, message.quoted_id
    if conversation_id is None and (order or seat.config.defaults.approvers == "owners"):
        _explain_delay(desk)
    conversation_id = conversation_id or seat.chat.conversation_id
    if conversation_id is None:
        conversation_id = _open_conversation(tx, seat)
        quoted_id = quoted_id or ("" if message.quote else message.opener_id)
    unnamed = seat.chat.is_group and not seat.person.name
    album_until = tx.now + _ALBUM_QUIET if message.album else 0
    letter = Letter(message.id, said, attachments, quoted_id, unnamed, album_until, order)
    if message.quote:
        letter = quoting(letter, message.quote)
    inbox.add(tx, conversation_id, seat.chat.id, seat.person, letter)
    return True


def note(tx: Tx, seat: Seat, text: str) -> None:
    """Have the chat's model know something by the time that it is next asked. It calls none."""
    conversation_id = chats.get(tx, seat.chat.id).conversation_id or _open_conversation(tx, seat)
    letter = Letter("", Input(text, ""), order="note")
    inbox.add(tx, conversation_id, seat.chat.id, seat.person, letter, "note")


def stamp(moment: float, seat: Seat) -> str:
    return f"{datetime.fromtimestamp(moment, seat.zone):%a %Y-%m-%d %H:%M %Z}"


def _open_conversation(tx: Tx, seat: Seat) -> int:
    conversation_id = conversations.start(tx, seat.chat.id, seat.peer)
    chats.set_conversation(tx, seat.chat.id, conversation_id)
    return conversation_id


def _explain_delay(desk: Desk) -> None:
    seat = desk.seat
    for turn in turns.live(desk.tx, seat.chat.id):
        if (turn.person_id, turn.conversation_id) != (seat.person.id, seat.chat.conversation_id):
            continue
        if turn.state == "parked":
            desk.say("delegation.after_children")
        elif turn.state == "waiting":
            desk.say(
                "card.after_owners" if cards.about(desk.tx, turn.slot) else "card.kept_for_later"
            )


def quoting(letter: Letter, quote: Quote) -> Letter:
    author = "you" if quote.from_bot else quote.author
    said = structs.replace(letter.input, quote=quote.text[:_MAX_QUOTE], quote_author=author)
    # "@bot summarise this", in reply to a file.
    wanted = () if quote.from_bot else quote.attachments
    return structs.replace(letter, input=said, attachments=letter.attachments or wanted)


def stop(
    tx: Tx, chat_id: int, person_id: int | None, voice: Voice | None, busy: bool = False
) -> bool:
    """End one person's turns and queued messages in a chat, or everyone's. True if there were any.

    With a `voice`, the chat is told. `busy` says that tools have left something running.
    """
    stopped = [turn for turn in turns.live(tx, chat_id) if person_id in (None, turn.person_id)]
    for turn in stopped:
        _end(tx, turn)
    for errand in inbox.errands_in(tx, chat_id, person_id) - {t.conversation_id for t in stopped}:
        stop_errand(tx, errand)
    dropped = inbox.withdraw(tx, chat_id, person_id)
    leftovers.halt(tx, chat_id, person_id)
    if voice and (stopped or dropped or busy):
        running = next((turn.slot for turn in stopped if turn.state == "running"), None)
        outbox.add(tx, chat_id, outbox.Post(blocks=[voice.line("stop.done")]), slot=running)
    return bool(stopped or dropped or busy)


def start_afresh(tx: Tx, chat_id: int, person_id: int) -> None:
    """The next message opens a new conversation. Turns that are running still finish."""
    chats.set_conversation(tx, chat_id, None)
    for turn in turns.live(tx, chat_id):
        idle = turn.state in ("waiting", "parked") and turn.person_id == person_id
        if idle and not conversations.get(tx, turn.conversation_id).brief:
            _end(tx, turn)


def stop_errand(tx: Tx, conversation_id: int) -> None:
    """It ends as a turn does even if it has not begun, so that its source is told."""
    live, queue = turns.live_in(tx, conversation_id), inbox.queue(tx, conversation_id)
    for turn in live or [turns.start(tx, conversation_id, queued) for queued in queue[:1]]:
        _end(tx, turn)
        # What a person sent while its card was open is still owed an answer, by the chat.
        root = conversations.get(tx, conversation_id).root
        heir = conversations.get(tx, chats.get(tx, turn.chat_id).conversation_id or root)
        for queued in inbox.queue(tx, conversation_id):
            if queued.letter.input.composed or heir.brief:
                inbox.assign(tx, queued.id, turn.id)
        inbox.move(tx, conversation_id, heir.id)


def _end(tx: Tx, turn: turns.Turn) -> None:
    for card in cards.about(tx, turn.slot) or cards.in_chat(tx, turn.chat_id):
        if card.turn_id == turn.id:
            lifecycle.close(tx, card, Outcome("cancelled"))
    turns.hand_in(tx, turn, Ended("stopped"))
