"""How often each role is used."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "role_uses",
        sa.Column(
            "peer_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True
        ),
        sa.Column("role", sa.Text(), primary_key=True),
        sa.Column("uses", sa.BigInteger(), nullable=False, server_default="0"),
    )
