"""What a platform has made of a channel's settings, which only the node that receives can try.

During a reload nodes differ in their settings, so a verdict names them by a digest. The receiver's
is in its lease. A refusal is kept apart, since the settings that follow it replace that at once.
"""

import hashlib
import json
from collections.abc import Mapping

from channels.protocol import Note
from channels.settings import Admitted, ChannelSettings
from gateway.link import REFUSED, STANDBY
from gateway.store import notes, roster
from gateway.store.database import Tx

_REFUSALS = "[refusals]"  # in place of a channel's name
_REFUSAL_LASTS = 600  # seconds, within which every node has seen the file


def digest(settings: ChannelSettings) -> str:
    """Without the proxy, which may be each node's own."""
    values = settings.model_dump(exclude={"proxy", *Admitted.model_fields})
    text = json.dumps(values, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def refuse(tx: Tx, name: str, settings: ChannelSettings) -> None:
    notes.put(tx, _REFUSALS, [Note(name, digest(settings), seconds=_REFUSAL_LASTS)])


def on(tx: Tx, settings: Mapping[str, ChannelSettings]) -> dict[str, str]:
    refusals, receivers, found = notes.under(tx, _REFUSALS, ""), roster.receivers(tx), {}
    for name, each in settings.items():
        node, cause, tried = receivers.get(name, (None, "", ""))
        if tried == digest(each) and node != tx.node and cause not in (STANDBY, "stopped"):
            found[name] = cause
        elif refusals.get(name) == digest(each):
            found[name] = REFUSED
    return found


def _plain(value: object) -> object:
    return sorted(map(str, value)) if isinstance(value, set | frozenset) else str(value)
