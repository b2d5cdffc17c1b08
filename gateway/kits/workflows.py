"""Work that the configuration declares."""

from gateway.kits.kit import Kit


class Workflows(Kit):
    pass
