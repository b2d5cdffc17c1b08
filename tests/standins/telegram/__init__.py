"""A Telegram Bot API that refuses what the real one refuses, and people to talk through it."""

from .server import Telegram

__all__ = ["Telegram"]
