"""The tables. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.schema import SchemaItem

REVISION = "0001"

metadata = MetaData()
Id = BigInteger().with_variant(Integer, "sqlite")


def _numbered(name: str, *items: SchemaItem) -> Table:
    """A table whose ids are never used again, so a stale reference finds nothing."""
    key = Column("id", Id, primary_key=True)
    return Table(name, metadata, key, *items, sqlite_autoincrement=True)


def _key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _counter(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


people = _numbered("people", _required("created_at", Double))

identities = Table(
    "identities",
    metadata,
    _key("channel"),
    _key("account"),
    _required("person_id", Id),
    _required("name", Text),
    _required("language", Text),
)

peers = _numbered(
    "peers",
    Column("person_id", Id),  # none for a group
    # Each of these is none for the default.
    Column("model", Text),
    Column("role", Text),
    Column("workspace", Text),
    Column("approval", Text),
    # Only an owner's choice stands against what the operator configures.
    Column("model_by_owner", Boolean),
    Column("approval_by_owner", Boolean),
    UniqueConstraint("person_id", name="peers_person"),
)

chats = _numbered(
    "chats",
    _required("channel", Text),
    _required("address", Text),
    _required("thread", Text),
    _required("is_group", Boolean),
    Column("peer_id", Id),  # none until someone admitted speaks there
    Column("conversation_id", Id),  # the current one
    UniqueConstraint("channel", "address", "thread", name="chats_address"),
    Index("chats_peer", "peer_id"),
)

# Groups that the platform gave a new id. The configuration may still name the former.
moves = Table(
    "moves",
    metadata,
    _key("channel"),
    _key("former"),
    _required("address", Text),
    Index("moves_address", "channel", "address"),
)

admissions = Table(
    "admissions",
    metadata,
    _key("channel"),
    _key("address"),
    _required("is_group", Boolean),
    _required("name", Text),
    _required("language", Text),
    _required("state", Text),  # pending, denied, member or owner
    _required("told", Boolean),  # the stranger has had their one reply
    _required("asked", Boolean),  # the owners have had a card
    _required("at", Double),
    Index("admissions_state", "state", "at"),
)

codes = Table(
    "codes",
    metadata,
    _key("digest"),
    _required("purpose", Text),  # member, owner or link, and what it was made for
    _required("expires_at", Double),
)

limits = Table("limits", metadata, _key("name"), _counter("used"), _required("until", Double))

notes = Table(
    "notes",
    metadata,
    _key("channel"),
    _key("key"),
    _required("value", Text),
    _required("address", Text),  # the chat whose content it holds, if any
    Column("expires_at", Double),
)

tickets = Table(
    "tickets",
    metadata,
    _key("chat_id", Id),
    _required("token", Text),
    _required("sends", Integer),
    _counter("used"),
    _required("until", Double),
)

# Accounts that stand for a person who came by another account.
links = Table(
    "links",
    metadata,
    _key("channel"),
    _key("account"),
    _required("host_channel", Text),
    _required("host_account", Text),
    _required("aside", Text),  # what the account had before
    Index("links_host", "host_channel", "host_account"),
)

seen = Table("seen", metadata, _key("channel"), _key("key"), _required("at", Double))

conversations = _numbered(
    "conversations",
    _required("peer_id", Id),
    _required("chat_id", Id),
    Column("role", Text),
    Column("workspace", Text),
    _counter("head"),  # the number of the last entry
    _counter("epoch"),  # rises with each claim; only the newest claim can commit
    _counter("input_tokens"),
    _counter("output_tokens"),
    _counter("cached_tokens"),
    _required("created_at", Double),
)

entries = Table(
    "entries",
    metadata,
    _key("conversation_id", Id),
    _key("number", BigInteger),
    _required("turn_id", Id),
    _required("body", Text),
    _required("at", Double),
)

# Accepted messages, until they are answered.
inbox = _numbered(
    "inbox",
    _required("conversation_id", Id),
    _required("chat_id", Id),
    _required("person_id", Id),
    _required("account", Text),
    Column("turn_id", Id),  # set once the message is an entry
    _required("body", Text),
    Index("inbox_conversation", "conversation_id"),
    Index("inbox_person", "person_id"),
)

turns = _numbered(
    "turns",
    _required("conversation_id", Id),
    _required("chat_id", Id),
    _required("person_id", Id),
    _required("account", Text),
    Column("reply_to", Text),
    _required("ordered", Boolean),  # a command's, with no model in it
    _required("state", Text),  # running, waiting, ready or done
    Column("outcome", Text),  # an entry from outside the turn, for its session to append
    _counter("tries"),  # claims since it last made progress
    Column("failure", Text),
    _required("started_at", Double),
    Column("ended_at", Double),
    Index("turns_state", "state", "conversation_id"),
)

# Open cards. Settling one deletes it.
cards = Table(
    "cards",
    metadata,
    _key("id"),
    _required("chat_id", Id),
    Column("person_id", Id),  # who is asked; none for any owner
    Column("turn_id", Id),
    Column("subject", Text),  # shared by cards that ask several people the same thing
    _required("body", Text),
    _counter("version"),
    _required("created_at", Double),
    Index("cards_chat", "chat_id"),
    Index("cards_subject", "subject"),
)

outbox = _numbered(
    "outbox",
    _required("chat_id", Id),
    _required("body", Text),
    Column("reply_to", Text),
    Column("slot", Text),
    _required("frees_slot", Boolean),
    _required("state", Text),  # waiting, held or dead; a row that is sent is deleted
    Column("parts", Text),  # how it was split, once it takes more than one message
    _counter("parts_sent"),
    Column("on_its_way", Boolean),  # a card that is being sent, and so may be on screen
    Column("stub", Text),  # its share of a ticket, once a send has been tried
    _counter("tickets_refused"),
    Column("error", Text),
    _required("created_at", Double),
    Index("outbox_chat", "state", "chat_id"),
)

# Messages that later rows replace in place: a card, or the preview of a reply.
slots = Table("slots", metadata, _key("chat_id", Id), _key("name"), _required("message_id", Text))
