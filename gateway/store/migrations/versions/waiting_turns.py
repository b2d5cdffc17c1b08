"""Indexes with which open cards, and other chats' turns, cost a chat and the sweep nothing."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_index("turns_chat", "turns", ["chat_id", "state"])
    queued = sa.text("turn_id IS NULL")
    op.create_index(
        "inbox_queued", "inbox", ["conversation_id"], sqlite_where=queued, postgresql_where=queued
    )
