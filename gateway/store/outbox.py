"""What the bot owes each chat, in order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct, json
from sqlalchemy import bindparam, delete, exists, insert, select, update

from channels.markdown.blocks import Block
from channels.outgoing import FileKind
from gateway.cards.kinds import Face
from gateway.store import deliveries
from gateway.store.chats import ChatRow, is_served
from gateway.store.database import Signal, Tx
from gateway.store.schema import chats, outbox, slots


class File(Struct, frozen=True, omit_defaults=True):
    name: str
    language: str  # for saying that it could not be sent
    ref: str = ""  # a path under the home, or else
    text: str = ""
    kind: FileKind = "document"


class Post(Struct, frozen=True, omit_defaults=True):
    """One of: a model's Markdown, the bot's own blocks, a card, a file."""

    markdown: str = ""
    blocks: list[Block] = []
    card: Face | None = None
    file: File | None = None
    only_in_place: bool = False  # worth an edit, but not a new message
    progress: bool = False  # blocks that later ones replace; where nothing does, the first stands
    turn: int = 0  # whose trace shows it; `store.traces` counts on this being the last field

    @property
    def kind(self) -> str:
        if self.card:
            return "card"
        return "file" if self.file else "reply" if self.markdown else "notice"


class Mail(NamedTuple):
    id: int
    body: str
    reply_to: str | None
    slot: str | None
    frees_slot: bool
    parts: str | None
    parts_sent: int
    created_at: float
    replaces: str | None  # the message that is in the slot
    chat: ChatRow


_decode = json.Decoder(Post).decode
_o = outbox.c
_waiting, _dead, _this = _o.state == "waiting", _o.state == "dead", _o.id == bindparam("mail")
_held = _o.state == "held"
_with_chat = outbox.join(chats, chats.c.id == _o.chat_id)
_ADD = insert(outbox)
_SUPERSEDE = delete(outbox).where(
    _waiting | _held | _dead,
    _o.chat_id == bindparam("chat"),
    _o.slot == bindparam("name"),
    ~_o.frees_slot,
)
_NEXT = (
    select(*_o[Mail._fields[:-2]], slots.c.message_id, chats, _o.state)
    .select_from(
        _with_chat.outerjoin(slots, (slots.c.chat_id == _o.chat_id) & (slots.c.name == _o.slot))
    )
    .where(_waiting | _held, _o.chat_id == bindparam("chat"))
    .order_by(_o.id)
    .limit(1)
)
_CHANGE = update(outbox).where(_this)
_REMOVE = delete(outbox).where(_this)
_STUB = select(_o.stub).where(_this)
_REFUSED = _CHANGE.values(tickets_refused=_o.tickets_refused + 1).returning(_o.tickets_refused)
_RELEASE = update(outbox).where(_held, _o.chat_id == bindparam("chat"))
_UNSEEN = select(_o.state).where(
    _waiting | _held | _dead,
    _o.chat_id == bindparam("chat"),
    _o.slot == bindparam("name"),
    ~_o.frees_slot,
    _o.on_its_way.is_not(True),
)
_behind = outbox.alias()
_OWED = (
    select(_o.chat_id)
    .distinct()
    .where(_waiting, is_served(_o.chat_id))
    .where(~exists().where(_behind.c.state == "held", _behind.c.chat_id == _o.chat_id))
)

_in_chat = slots.c.chat_id == bindparam("chat")
_SLOT = select(slots.c.message_id).where(_in_chat, slots.c.name == bindparam("slot"))
_SLOT_OF = select(slots.c.name).where(_in_chat, slots.c.message_id == bindparam("message"))
_FREE = delete(slots).where(_in_chat, slots.c.name == bindparam("slot"))
_FILL = insert(slots)


def add(
    tx: Tx,
    chat_id: int,
    post: Post,
    *,
    reply_to: str | None = None,
    slot: str | None = None,
    frees_slot: bool = True,
) -> None:
    """With a `slot`, the post replaces the message in it. It stays there unless it frees it."""
    if post.card or post.progress:  # an earlier state that has not gone out is not worth showing
        tx.run(_SUPERSEDE, chat=chat_id, name=slot)
    tx.run(
        _ADD,
        chat_id=chat_id,
        body=json.encode(post).decode(),
        reply_to=reply_to,
        slot=slot,
        frees_slot=frees_slot,
        state="waiting",
        created_at=tx.now,
    )
    tx.signals.append(Signal("mail", chat_id))


def next_for(tx: Tx, chat_id: int) -> Mail | None:
    """Nothing passes a row that is held."""
    row = tx.first(_NEXT, chat=chat_id)
    own = len(Mail._fields) - 1
    return Mail._make([*row[:own], ChatRow(*row[own:-1])]) if row and row.state != "held" else None


def set_on_its_way(tx: Tx, mail: Mail, moving: bool) -> None:
    tx.run(_CHANGE, mail=mail.id, on_its_way=moving)


def unseen(tx: Tx, chat_id: int, card_id: str) -> str | None:
    """The state of the row with a card's newest face, if that cannot be on screen yet."""
    row = tx.first(_UNSEEN, chat=chat_id, name=card_id)
    return row[0] if row else None


def hold(tx: Tx, mail: Mail) -> None:
    tx.run(_CHANGE, mail=mail.id, state="held")


def count_refusal(tx: Tx, mail: Mail) -> int:
    return sum(row[0] for row in tx.all(_REFUSED, mail=mail.id))


def release(tx: Tx, chat_id: int) -> bool:
    if released := tx.run(_RELEASE, chat=chat_id, state="waiting"):
        tx.signals.append(Signal("mail", chat_id))
    return bool(released)


def stub(tx: Tx, mail: Mail) -> str | None:
    row = tx.first(_STUB, mail=mail.id)
    return row[0] if row else None


def set_stub(tx: Tx, mail: Mail, encoded: str | None) -> None:
    tx.run(_CHANGE, mail=mail.id, stub=encoded)


def set_parts(tx: Tx, mail: Mail, parts: str, count_sent: int) -> None:
    tx.run(_CHANGE, mail=mail.id, parts=parts, parts_sent=count_sent)


def set_parts_sent(tx: Tx, mail: Mail, count: int) -> bool:
    """False if the row has been dropped meanwhile."""
    return bool(tx.run(_CHANGE, mail=mail.id, parts_sent=count, tickets_refused=0))


def sent(tx: Tx, mail: Mail, message_id: str | None) -> None:
    if tx.run(_REMOVE, mail=mail.id) and (post := _decode(mail.body)).turn:
        deliveries.add(tx, post.turn, mail.id, post.kind, mail.created_at)
    kept = None if mail.frees_slot else message_id
    if mail.slot and kept != mail.replaces:
        set_slot(tx, mail.chat.id, mail.slot, kept)


def drop(tx: Tx, chat_id: int, unwanted: Callable[[Post], bool]) -> int:
    """Of all that a chat is still owed. Return how many posts went."""
    owed = select(_o.id, _o.body).where(_waiting | _held | _dead, _o.chat_id == chat_id)
    ids = [row.id for row in tx.all(owed) if unwanted(_decode(row.body))]
    return sum(tx.run(_REMOVE, mail=row_id) for row_id in ids)


def remove(tx: Tx, mail_id: int) -> None:
    tx.run(_REMOVE, mail=mail_id)


def bury(tx: Tx, mail: Mail, error: str) -> None:
    tx.run(_CHANGE, mail=mail.id, state="dead", error=error)


def revive(tx: Tx, ids: Sequence[int] | None = None) -> int:
    """With no ids, all that are dead."""
    chosen = update(outbox).where(_dead, *([] if ids is None else [_o.id.in_(ids)]))
    rows = tx.all(chosen.returning(_o.chat_id), state="waiting", error=None, tickets_refused=0)
    tx.signals += [Signal("mail", chat_id) for chat_id in {row[0] for row in rows}]
    return len(rows)


def chats_owed(tx: Tx, channels: Sequence[str]) -> list[int]:
    return sorted(row[0] for row in tx.all(_OWED, channels=channels))


def slot(tx: Tx, chat_id: int, name: str) -> str | None:
    row = tx.first(_SLOT, chat=chat_id, slot=name)
    return row[0] if row else None


def slot_of(tx: Tx, chat_id: int, message_id: str) -> str | None:
    row = tx.first(_SLOT_OF, chat=chat_id, message=message_id)
    return row[0] if row else None


def set_slot(tx: Tx, chat_id: int, name: str, message_id: str | None) -> None:
    tx.run(_FREE, chat=chat_id, slot=name)
    if message_id:
        tx.run(_FILL, chat_id=chat_id, name=name, message_id=message_id)
