"""The mcp kit."""

from gateway.kits.kit import Kit


class Mcp(Kit):
    pass
