"""Brings a database up to this version's format."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from gateway.home import Fatal
from gateway.store.schema import REVISION


def migrate(connection: Connection) -> None:
    """Runs inside the caller's transaction, so it happens whole or not at all."""
    revision = ""
    if inspect(connection).has_table("alembic_version"):
        revision = connection.execute(text("SELECT version_num FROM alembic_version")).scalar_one()
    if revision > REVISION:
        raise Fatal("This home was written by a newer Peergate. Upgrade; nothing was changed.")
    if revision < REVISION:
        from alembic import command, config  # slow to import, and seldom needed

        settings = config.Config(attributes={"connection": connection})
        location = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", location.replace("%", "%%"))
        command.upgrade(settings, REVISION)
