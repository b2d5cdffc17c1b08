"""The pictures kit."""

from gateway.kits.kit import Kit


class Pictures(Kit):
    pass
