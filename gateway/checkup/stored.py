"""A look at what a home has stored, wherever that is."""

import contextlib
from collections.abc import Iterator

from gateway.config.load import load_cluster
from gateway.home import Home
from gateway.store import inspection
from gateway.store.database import Tx


@contextlib.contextmanager
def stored(home: Home) -> Iterator[Tx | None]:
    """None before the first start."""
    if home.token and (cluster := load_cluster(home)):
        from gateway.store import postgres_facts

        with postgres_facts.reading(cluster.database_url) as (tx, revision):
            yield tx if revision else None
    elif home.database.exists() and not home.token:
        with inspection.reading(home.database) as tx:
            yield tx if inspection.revision(tx) else None
    else:
        yield None
