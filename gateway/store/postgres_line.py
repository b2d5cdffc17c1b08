"""One connection to PostgreSQL, which is made again whenever it has been cut."""

import contextlib
import os
import re
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, NullPool, create_engine, exc

from gateway.store import postgres_types
from gateway.store.database import Busy, NoRoom, StoreError, Tx

T = TypeVar("T")

# What the URL does not say. A server that has gone silent is noticed within seconds.
_DEFAULTS = {
    "application_name": "peergate",
    "connect_timeout": 3,
    "keepalives_idle": 3,
    "keepalives_interval": 1,
    "target_session_attrs": "read-write",
    "tcp_user_timeout": 6000,
}
_SETTINGS = (
    # A node that is paused or cut off in a transaction must not keep the others waiting.
    "SET idle_in_transaction_session_timeout = 4000; SET tcp_user_timeout = 4000; "
    # The queues' tables are often empty when they are sampled, and then fill in a second.
    "SET enable_seqscan = off; SET jit = off; "
    "SET extra_float_digits = 3; "  # a time that is read is compared with what is stored
    "SET default_transaction_isolation = 'read committed'"
)
_TRY_AGAIN = ("40001", "40P01", "55P03")  # it lost a race for a lock
_READ_ONLY = "25006"  # the server has become a standby
_FULL = "53100"
_SERVERS_FAULT = ("08", "42501", "53", "57", "58", "XX")  # the second is a missing right
_OLDEST = 13
_MALFORMED = "the URL is malformed, or has an option that PostgreSQL does not know"


class Cut(Busy):
    pass


def _refuse_unfit(connection: psycopg.Connection) -> None:
    version = connection.info.server_version // 10_000
    encoding = connection.info.parameter_status("server_encoding")
    if version < _OLDEST:
        cause = f"PostgreSQL {_OLDEST} or newer is needed, and this is {version}"
    elif encoding != "UTF8":
        cause = (
            f"it is encoded as {encoding}, and UTF8 is needed. "
            "Make one with `createdb --encoding UTF8 --locale C --template template0 NAME`."
        )
    else:
        return
    connection.close()
    raise psycopg.NotSupportedError(cause)


class Line:
    def __init__(self, url: str, settings: str = "") -> None:
        def connect() -> psycopg.Connection:
            try:
                options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
            except (psycopg.ProgrammingError, UnicodeError):  # which may quote the whole of it
                raise psycopg.ProgrammingError(_MALFORMED) from None
            if not re.fullmatch(r"[\d,]*", str(options.get("port", ""))):
                raise psycopg.ProgrammingError(_MALFORMED)
            options["client_encoding"] = "utf8"
            connection = psycopg.connect(**options, autocommit=True)
            _refuse_unfit(connection)
            self._hold(socket.socket(fileno=os.dup(connection.fileno())))
            postgres_types.adapt(connection.adapters)
            connection.execute(f"{_SETTINGS}; {settings}".encode())
            return connection

        self._engine = create_engine(
            "postgresql+psycopg://",
            creator=connect,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",  # so that BEGIN can share its round trip
            hide_parameters=True,  # they hold people's messages
            use_native_hstore=False,
            execution_options={"preserve_rowcount": True},  # of an INSERT too
        )
        self._engine.dialect.type_compiler_instance = postgres_types.Types(self._engine.dialect)
        self._connection: Connection | None = None
        self._socket: socket.socket | None = None  # the connection's, for `cut`
        self._holding = threading.Lock()

    @contextlib.contextmanager
    def transaction(self, first: str = "") -> Iterator[Connection]:
        """Commits on leaving. After `Cut`, only what failed before that is surely not stored."""
        try:
            connection = self._connection = self._connection or self._engine.connect()
            connection.exec_driver_sql(f"BEGIN; {first}")
            yield connection
            connection.exec_driver_sql("COMMIT")
        except BaseException as error:
            whole = self._roll_back()
            if isinstance(error, exc.DBAPIError):
                raise self._explained(error, whole) from None
            raise

    def run(self, work: Callable[[Tx], T]) -> T:
        """Beside whatever else is going on, with no lock but those on the rows that it changes."""
        with self.transaction() as connection:
            return work(Tx(connection))

    def run_bare(self, statement: str) -> None:
        """One that cannot be in a transaction."""
        with self.transaction("COMMIT") as connection:
            connection.exec_driver_sql(statement)
            connection.exec_driver_sql("BEGIN")

    def close(self) -> None:
        if self._connection:
            self._connection.invalidate()
            self._connection.close()
        self._connection = None
        self._hold(None)

    def cut(self) -> None:
        """From any thread. A frozen server, or a proxy, keeps a connection that never answers."""
        with self._holding, contextlib.suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _hold(self, new: socket.socket | None) -> None:
        with self._holding:
            if self._socket:
                self._socket.close()
            self._socket = new

    def _roll_back(self) -> bool:
        if self._connection and not self._connection.invalidated:
            with contextlib.suppress(exc.DBAPIError):
                self._connection.exec_driver_sql("ROLLBACK")
                return True
        self.close()
        return False

    def _explained(self, error: exc.DBAPIError, whole: bool) -> Exception:
        # The lines after the first can quote a row.
        code, cause = getattr(error.orig, "sqlstate", "") or "", str(error.orig).partition("\n")[0]
        if not whole or code == _READ_ONLY:
            self.close()
            return Cut(cause)
        if code in _TRY_AGAIN:
            return Busy(cause)
        if code.startswith(_SERVERS_FAULT):
            return NoRoom(cause) if code == _FULL else StoreError(cause)
        return RuntimeError(f"PostgreSQL refused a statement ({code}): {cause}\n{error.statement}")
