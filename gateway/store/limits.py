"""Rate limits that a restart does not reset."""

from sqlalchemy import bindparam, insert, select, update

from gateway.store.database import Tx
from gateway.store.schema import limits

_named = limits.c.name == bindparam("limit")
_GET = select(limits).where(_named).with_for_update()  # several chats may draw on one
_SET = update(limits).where(_named)
_ADD = insert(limits)


def take(tx: Tx, name: str, most: int, seconds: float) -> bool:
    """Use up one of `most` in a window of `seconds`. False if none is left."""
    row = tx.first(_GET, limit=name)
    if row is None:
        tx.run(_ADD, name=name, used=1, until=tx.now + seconds)
    elif row.until <= tx.now:
        tx.run(_SET, limit=name, used=1, until=tx.now + seconds)
    elif row.used < most:
        tx.run(_SET, limit=name, used=row.used + 1)
    else:
        return False
    return True
