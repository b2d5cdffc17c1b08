"""Commands about delegation."""

from gateway.desk import Handler

COMMANDS: dict[str, Handler] = {}
