"""Commands about memory."""

from gateway.commands import talking
from gateway.desk import Handler

COMMANDS: dict[str, Handler] = {"memory": talking.order("memory", for_guests=True)}
