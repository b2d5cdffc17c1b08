"""Children, goals and graphs."""

from gateway.kits.kit import Kit


class Delegation(Kit):
    pass
