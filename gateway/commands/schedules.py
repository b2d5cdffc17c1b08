"""Commands about schedules."""

from gateway.desk import Handler

COMMANDS: dict[str, Handler] = {}
