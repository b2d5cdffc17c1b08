"""Schedules."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("id", Id, primary_key=True),
        sa.Column("peer_id", Id, nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("person_id", Id, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("is_group", sa.Boolean(), nullable=False),
        sa.Column("next_at", sa.Double()),
        sa.Column("owed", sa.Double()),
        sa.Column("paused", sa.Text()),
        sa.Column("running", Id),
        sa.Column("failures", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.UniqueConstraint("peer_id", "code", name="schedules_code"),
        sqlite_autoincrement=True,
    )
    op.create_index("schedules_due", "schedules", ["channel", "next_at"])
