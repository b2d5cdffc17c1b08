"""The terminal kit."""

from gateway.kits.kit import Kit


class Terminal(Kit):
    pass
