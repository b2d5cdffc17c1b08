"""Commands about memory."""

from gateway.desk import Handler

COMMANDS: dict[str, Handler] = {}
