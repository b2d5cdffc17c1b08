"""What a cluster's nodes hold, as the operator and the other nodes see it."""

from collections.abc import Mapping

from sqlalchemy import bindparam, func, select, update

from gateway.store.database import Tx
from gateway.store.leases import leases

_CHANNEL = "channel "
_l = leases.c
_RECEIVERS = select(_l.name, _l.node_id, _l.cause).where(_l.name.startswith(_CHANNEL))
_REPORT = update(leases).where(_l.name == bindparam("lease"), _l.node_id == bindparam("node"))
_CHATS = select(_l.node_id, func.count()).where(_l.name.startswith("chat ")).group_by(_l.node_id)


def receivers(tx: Tx) -> dict[str, tuple[int, str]]:
    """By channel: its node, and why it is not up there."""
    return {
        name.removeprefix(_CHANNEL): (node, "connecting" if cause is None else cause)
        for name, node, cause in tx.all(_RECEIVERS)
    }


def report(tx: Tx, causes: Mapping[str, str]) -> None:
    for channel, cause in causes.items():
        tx.run(_REPORT, lease=_CHANNEL + channel, node=tx.node, cause=cause)


def chats_held(tx: Tx) -> dict[int, int]:
    return {row[0]: row[1] for row in tx.all(_CHATS)}
