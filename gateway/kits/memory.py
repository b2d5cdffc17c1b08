"""What the agent remembers of a peer."""

from gateway.kits.kit import Kit


class Memory(Kit):
    pass
