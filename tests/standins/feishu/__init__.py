"""A Feishu Open Platform that refuses what the real one refuses, and people to talk through it."""

from .server import Feishu

__all__ = ["Feishu"]
