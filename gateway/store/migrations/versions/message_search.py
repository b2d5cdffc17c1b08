"""The index of earlier messages, and erasures that are under way."""

import sqlalchemy as sa
from alembic import op

from gateway.store.fulltext import Index

revision = "0004"
down_revision = "0003"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "passages",
        sa.Column("id", Id, primary_key=True),
        sa.Column("conversation_id", Id, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.UniqueConstraint("conversation_id", "number", "start", name="passages_place"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "indexed",
        sa.Column("conversation_id", Id, primary_key=True),
        sa.Column("number", sa.BigInteger(), nullable=False),
    )
    Index("passages").create(op.get_bind())
    op.create_table(
        "erasures",
        sa.Column("id", Id, primary_key=True),
        sa.Column("peer_id", Id, nullable=False),
        sa.Column("chat_id", Id, nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("has_files", sa.Boolean(), nullable=False),
        sa.Column("told_at", sa.Double()),
        sqlite_autoincrement=True,
    )
