"""A strict stand-in for Discord: its REST API, its gateway socket and its people."""

from .server import Discord

__all__ = ["Discord"]
