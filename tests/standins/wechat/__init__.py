"""WeChat's iLink bot API and its CDN, on loopback."""

from .server import WeChat

__all__ = ["WeChat"]
