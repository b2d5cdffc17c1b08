"""One run."""

from gateway.access import Seat
from gateway.config.model import Config
from gateway.store.database import Tx
from gateway.store.errands import Errand


def ended(tx: Tx, config: Config, seat: Seat | None, errand: Errand) -> None:
    pass
