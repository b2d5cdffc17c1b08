"""Memories."""

import sqlalchemy as sa
from alembic import op

from gateway.store.fulltext import Index

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "shelves",
        sa.Column("id", Id, primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("written", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("size", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("embedded", sa.BigInteger(), nullable=False, server_default="0"),
        sa.UniqueConstraint("name", name="shelves_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memories",
        sa.Column("id", Id, primary_key=True, autoincrement=False),
        sa.Column("shelf_id", Id, nullable=False),
        sa.Column("peer_id", Id, nullable=False),
        sa.Column("turn_id", Id, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("core", sa.Boolean(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("vector", sa.LargeBinary()),
    )
    op.create_index("memories_text", "memories", ["shelf_id", "fingerprint"], unique=True)
    op.create_index("memories_summary", "memories", ["shelf_id", "core", "at"])
    op.create_index("memories_vectors", "memories", ["model", "shelf_id", "serial"])
    op.create_table(
        "forgotten",
        sa.Column("id", Id, primary_key=True),
        sa.Column("peer_id", Id, nullable=False),
        sa.Column("turn_id", Id, nullable=False),
        sa.Column("written_in", Id, nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("forgotten_peer", "forgotten", ["peer_id", "turn_id"])
    Index("memories").create(op.get_bind())
