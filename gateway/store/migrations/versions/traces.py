"""What the admin API lists and logs."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", Id, primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        sa.Column("turn_id", Id, primary_key=True),
        sa.Column("mail_id", Id, primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("sent_at", sa.Double(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("entries_turn", "entries", ["turn_id", "number"])
    op.create_index("identities_person", "identities", ["person_id"])
    op.execute("CREATE INDEX turns_failed ON turns (id) WHERE failure IS NOT NULL")
