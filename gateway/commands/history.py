"""Commands about history."""

from gateway.desk import Handler

COMMANDS: dict[str, Handler] = {}
