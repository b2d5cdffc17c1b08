"""A strict QQ bot platform on loopback: its API, its socket and its file store."""

from .server import QQ

__all__ = ["QQ"]
