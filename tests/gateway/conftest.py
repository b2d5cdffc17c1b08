"""A test that takes `database` runs on both back ends."""

import contextlib

import pytest

from gateway.home import Home
from gateway.store.postgres import Postgres
from gateway.store.sqlite import Sqlite


@pytest.fixture(scope="session")
def english(postgres):
    """A template whose locale sorts as a dictionary does, as most servers' databases do."""
    postgres.query(
        "CREATE DATABASE english TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
    )
    Postgres(postgres.url("english")).close()
    return "english"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    with contextlib.ExitStack() as stack:
        if request.param == "sqlite":
            opened = Sqlite(Home(tmp_path).database)
            opened._connection.exec_driver_sql("PRAGMA synchronous=OFF")
        else:
            server, template = map(request.getfixturevalue, ["postgres", "english"])
            server.query(f"CREATE DATABASE store TEMPLATE {template}")
            stack.callback(server.drop, "store")
            opened = Postgres(server.url("store"))
        yield stack.enter_context(contextlib.closing(opened))


@pytest.fixture
def connection(database):
    """The database's own. Outside its transactions, each statement commits."""
    return database._connection if isinstance(database, Sqlite) else database._line._connection


@pytest.fixture
def effort(database, connection):
    """Runs work, and returns its result and SQLite's steps or the rows that PostgreSQL read."""

    def on_sqlite(work):
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        try:
            return database.run_now(work), len(steps)
        finally:
            connection.connection.set_progress_handler(None, 1)

    def read():
        return connection.exec_driver_sql(
            "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
            "WHERE relnamespace = to_regnamespace('public')"
        ).scalar()

    def on_postgres(work):
        before, result, after = database.run_now(lambda tx: (read(), work(tx), read()))
        return result, after - before

    return on_sqlite if isinstance(database, Sqlite) else on_postgres
