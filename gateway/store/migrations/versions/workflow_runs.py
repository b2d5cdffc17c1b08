"""Workflow runs."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "workflow_runs",
        sa.Column("id", Id, primary_key=True),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("peer_id", Id, nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("tries", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("last_try", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("conversation_id", Id),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.Column("expires_at", sa.Double()),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("error", "result", "steps", "left_out", "kept", "given")
        ),
        sa.UniqueConstraint("uid", name="workflow_runs_uid"),
        sa.UniqueConstraint("workflow", "key", name="workflow_runs_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("workflow_runs_state", "workflow_runs", ["state", "workflow", "due_at"])
    op.create_index("workflow_runs_expiry", "workflow_runs", ["expires_at"])
