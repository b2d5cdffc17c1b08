"""Starlark scripts."""

from gateway.kits.kit import Kit


class Scripts(Kit):
    pass
