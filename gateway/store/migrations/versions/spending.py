"""What model calls cost."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_COUNTS = (
    "calls",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "written_tokens",
    "unpriced_tokens",
)


def upgrade() -> None:
    op.create_table(
        "spending",
        sa.Column("day", sa.Integer(), primary_key=True),
        sa.Column("peer_id", Id, primary_key=True),
        sa.Column("person_id", Id, primary_key=True),
        sa.Column("carried_from", Id, primary_key=True),
        sa.Column("model", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in _COUNTS),
        sa.Column("dollars", sa.Double(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "budget_marks",
        sa.Column("budget", sa.Text(), primary_key=True),
        sa.Column("last_day", sa.Integer(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("chat_id", Id, primary_key=True),
        sa.Column("amount", sa.Double(), nullable=False),
    )
