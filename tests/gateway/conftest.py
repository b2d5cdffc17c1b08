"""The store's tests run on both back ends."""

import pytest
from sqlalchemy import create_engine

from gateway.store.postgres_line import Line


@pytest.fixture(params=["sqlite", "postgresql"])
def connection(request):
    if request.param == "sqlite":
        with create_engine("sqlite://").connect() as connection:
            yield connection
        return
    server = request.getfixturevalue("postgres")
    line = Line(server.url(server.create()))
    with line.transaction() as connection:
        yield connection
    line.close()
