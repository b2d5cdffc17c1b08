"""Errands, summaries, branches and time zones."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("peers", sa.Column("timezone", sa.Text()))
    op.add_column("inbox", sa.Column("origin", sa.Text()))
    op.add_column("turns", sa.Column("progress", sa.Text()))
    for name in ("floor", "forked_at", "digested"):
        column = sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")
        op.add_column("conversations", column)
    for name in ("brief", "title", "doubts"):
        op.add_column("conversations", sa.Column(name, sa.Text()))
    for name in ("parent_id", "root_id"):
        op.add_column("conversations", sa.Column(name, Id))
    for name in ("active_at", "stirred_at"):
        op.add_column("conversations", sa.Column(name, sa.Double()))
    # These entries do not say which words were a guest's, so no memory is drawn from them.
    op.execute(
        "UPDATE conversations SET digested = head, active_at = (SELECT at FROM entries "
        "WHERE conversation_id = conversations.id AND number = conversations.head)"
    )
    op.create_index("conversations_peer", "conversations", ["peer_id"])
    op.create_index("conversations_stirred", "conversations", ["stirred_at"])
    op.create_table(
        "errands",
        sa.Column("conversation_id", Id, primary_key=True),
        sa.Column("parent_turn", Id),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("asked", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text()),
        sa.UniqueConstraint("parent_turn", "key", name="errands_key"),
    )
