"""The skills kit."""

from gateway.kits.kit import Kit


class Skills(Kit):
    pass
