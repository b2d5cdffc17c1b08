"""The tables that every turn uses. An ability's own stand beside its statements.

A change needs a migration; a test compares the two.
"""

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
    text,
)
from sqlalchemy.schema import SchemaItem

REVISION = "0010"

metadata = MetaData()
Id = BigInteger().with_variant(Integer, "sqlite")


def numbered(name: str, *items: SchemaItem) -> Table:
    """A table whose ids are never used again, so a stale reference finds nothing."""
    return Table(name, metadata, key("id", Id), *items, sqlite_autoincrement=True)


def key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def counter(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


people = numbered("people", required("created_at", Double))

identities = Table(
    "identities",
    metadata,
    key("channel"),
    key("account"),
    required("person_id", Id),
    required("name", Text),
    required("language", Text),
)

peers = numbered(
    "peers",
    Column("person_id", Id),  # none for a group
    # Each of these is none for the default.
    Column("model", Text),
    Column("role", Text),
    Column("workspace", Text),
    Column("approval", Text),
    Column("timezone", Text),
    # Only an owner's choice stands against what the operator configures.
    Column("model_by_owner", Boolean),
    Column("approval_by_owner", Boolean),
    UniqueConstraint("person_id", name="peers_person"),
)

chats = numbered(
    "chats",
    required("channel", Text),
    required("address", Text),
    required("thread", Text),
    required("is_group", Boolean),
    Column("peer_id", Id),  # none until someone admitted speaks there
    Column("conversation_id", Id),  # the current one
    UniqueConstraint("channel", "address", "thread", name="chats_address"),
    Index("chats_peer", "peer_id"),
)

# Groups that the platform gave a new id. The configuration may still name the former.
moves = Table(
    "moves",
    metadata,
    key("channel"),
    key("former"),
    required("address", Text),
    Index("moves_address", "channel", "address"),
)

admissions = Table(
    "admissions",
    metadata,
    key("channel"),
    key("address"),
    required("is_group", Boolean),
    required("name", Text),
    required("language", Text),
    required("state", Text),  # pending, denied, member or owner
    required("told", Boolean),  # the stranger has had their one reply
    required("asked", Boolean),  # the owners have had a card
    required("at", Double),
    Index("admissions_state", "state", "at"),
)

codes = Table(
    "codes",
    metadata,
    key("digest"),
    required("purpose", Text),  # member, owner or link, and what it was made for
    required("expires_at", Double),
)

limits = Table("limits", metadata, key("name"), counter("used"), required("until", Double))

notes = Table(
    "notes",
    metadata,
    key("channel"),
    key("key"),
    required("value", Text),
    required("address", Text),  # the chat whose content it holds, if any
    Column("expires_at", Double),
)

tickets = Table(
    "tickets",
    metadata,
    key("chat_id", Id),
    required("token", Text),
    required("sends", Integer),
    counter("used"),
    required("until", Double),
)

# Accounts that stand for a person who came by another account.
links = Table(
    "links",
    metadata,
    key("channel"),
    key("account"),
    required("host_channel", Text),
    required("host_account", Text),
    required("aside", Text),  # what the account had before
    Index("links_host", "host_channel", "host_account"),
)

seen = Table("seen", metadata, key("channel"), key("key"), required("at", Double))

conversations = numbered(
    "conversations",
    required("peer_id", Id),
    required("chat_id", Id),
    Column("role", Text),
    Column("workspace", Text),
    counter("head"),  # the number of the last entry
    counter("epoch"),  # rises with each claim; only the newest claim can commit
    counter("input_tokens"),
    counter("output_tokens"),
    counter("cached_tokens"),
    required("created_at", Double),
    counter("floor"),  # the number of the last summary, from which a history is loaded
    Column("brief", Text),  # set for an errand
    Column("title", Text),
    Column("doubts", Text),  # see store/doubts.py
    # A branch has its parent's entries up to `forked_at`, and numbers its own from there.
    Column("parent_id", Id),
    counter("forked_at"),
    Column("root_id", Id),  # of a branch or a child: the conversation that they all came from
    Column("active_at", Double),
    Column("stirred_at", Double),  # the same, until the lull that follows has been dealt with
    counter("digested"),  # the last entry that a lull has dealt with
    Index("conversations_peer", "peer_id"),
    Index("conversations_stirred", "stirred_at"),
)

# Conversations that no chat shows: a child's, a goal's, or one run of a schedule or a workflow.
errands = Table(
    "errands",
    metadata,
    key("conversation_id", Id),
    Column("parent_turn", Id),
    required("key", Text),  # its name to its parent or its source
    required("asked", Integer),  # how many messages it has been sent
    required("state", Text),  # working, answered, accepted or failed
    required("answer", Text),  # or why it failed, in words
    Column("failure", Text),
    UniqueConstraint("parent_turn", "key", name="errands_key"),
)

entries = Table(
    "entries",
    metadata,
    key("conversation_id", Id),
    key("number", BigInteger),
    required("turn_id", Id),
    required("body", Text),
    required("at", Double),
)

_queued = text("turn_id IS NULL")
# Accepted messages, until they are answered.
inbox = numbered(
    "inbox",
    required("conversation_id", Id),
    required("chat_id", Id),
    required("person_id", Id),
    required("account", Text),
    Column("turn_id", Id),  # set once the message is an entry
    required("body", Text),
    Column("origin", Text),  # errand or note; none for a person's own message
    Index("inbox_conversation", "conversation_id"),
    Index("inbox_person", "person_id"),
    Index("inbox_queued", "conversation_id", sqlite_where=_queued, postgresql_where=_queued),
)

turns = numbered(
    "turns",
    required("conversation_id", Id),
    required("chat_id", Id),
    required("person_id", Id),
    required("account", Text),
    Column("reply_to", Text),
    required("ordered", Boolean),  # a command's, with no model in it
    required("state", Text),  # running, waiting, parked, ready or done
    Column("outcome", Text),  # an entry from outside the turn, for its session to append
    counter("tries"),  # claims since it last made progress
    Column("failure", Text),
    required("started_at", Double),
    Column("ended_at", Double),
    Column("progress", Text),  # what its progress card shows
    Index("turns_state", "state", "conversation_id"),
    Index("turns_chat", "chat_id", "state"),
)

DUE, ASIDE = ("running", "ready"), ("waiting", "parked")  # states of a turn
UNFINISHED = (*DUE, *ASIDE)

# Open cards. Settling one deletes it.
cards = Table(
    "cards",
    metadata,
    key("id"),
    required("chat_id", Id),
    Column("person_id", Id),  # who is asked; none for any owner
    Column("turn_id", Id),
    Column("subject", Text),  # shared by cards that ask several people the same thing
    required("body", Text),
    counter("version"),
    required("created_at", Double),
    Index("cards_chat", "chat_id"),
    Index("cards_subject", "subject"),
)

outbox = numbered(
    "outbox",
    required("chat_id", Id),
    required("body", Text),
    Column("reply_to", Text),
    Column("slot", Text),
    required("frees_slot", Boolean),
    required("state", Text),  # waiting, held or dead; a row that is sent is deleted
    Column("parts", Text),  # how it was split, once it takes more than one message
    counter("parts_sent"),
    Column("on_its_way", Boolean),  # a card that is being sent, and so may be on screen
    Column("stub", Text),  # its share of a ticket, once a send has been tried
    counter("tickets_refused"),
    Column("error", Text),
    required("created_at", Double),
    Index("outbox_chat", "state", "chat_id"),
)

# Messages that later rows replace in place: a card, or the preview of a reply.
slots = Table("slots", metadata, key("chat_id", Id), key("name"), required("message_id", Text))
