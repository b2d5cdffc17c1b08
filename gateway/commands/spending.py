"""Commands about spending."""

from gateway.desk import Handler

COMMANDS: dict[str, Handler] = {}
