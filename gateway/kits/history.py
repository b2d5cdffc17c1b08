"""Earlier conversations."""

from gateway.kits.kit import Kit


class Past(Kit):
    pass
