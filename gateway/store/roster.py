"""What a cluster's nodes hold, as the operator and the other nodes see it."""

from collections.abc import Mapping

from sqlalchemy import bindparam, func, select, update

from gateway.store.database import Tx
from gateway.store.leases import leases

_CHANNEL = "channel "
_l = leases.c
_RECEIVERS = select(_l.name, _l.node_id, _l.cause, _l.tried).where(_l.name.startswith(_CHANNEL))
_REPORT = update(leases).where(_l.name == bindparam("lease"), _l.node_id == bindparam("node"))
_CHATS = select(_l.node_id, func.count()).where(_l.name.startswith("chat ")).group_by(_l.node_id)


def receivers(tx: Tx) -> dict[str, tuple[int, str, str]]:
    """By channel: its node, why it is not up there, and the digest of its settings there."""
    return {
        name.removeprefix(_CHANNEL): (node, "connecting" if cause is None else cause, tried or "")
        for name, node, cause, tried in tx.all(_RECEIVERS)
    }


def report(tx: Tx, states: Mapping[str, tuple[str, str]]) -> None:
    for channel, (cause, tried) in states.items():
        tx.run(_REPORT, lease=_CHANNEL + channel, node=tx.node, cause=cause, tried=tried)


def chats_held(tx: Tx) -> dict[int, int]:
    return {row[0]: row[1] for row in tx.all(_CHATS)}
