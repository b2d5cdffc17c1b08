"""The web kit."""

from gateway.kits.kit import Kit


class Web(Kit):
    pass
