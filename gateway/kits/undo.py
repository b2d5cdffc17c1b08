"""The undo kit."""

from gateway.kits.kit import Kit


class Undo(Kit):
    pass
