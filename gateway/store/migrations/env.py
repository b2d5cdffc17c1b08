"""Alembic's entry point. `migrate` passes in an open connection."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
