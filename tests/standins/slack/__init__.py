"""A strict stand-in for Slack's Web API and Socket Mode, for an app made from our manifest."""

from .server import Slack

__all__ = ["Slack"]
