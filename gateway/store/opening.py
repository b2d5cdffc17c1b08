"""Opens the database that the configuration names."""

from gateway.config.model import Config
from gateway.home import Home
from gateway.store.database import Database
from gateway.store.sqlite import Sqlite


def open_database(home: Home, config: Config) -> Database:
    if config.cluster is None:
        return Sqlite(home.database)
    from gateway.store.postgres import Postgres  # its driver is slow to import

    return Postgres(config.cluster.database_url)
