"""`/goal` and `/graph`."""

from msgspec import structs

from channels.catalogue import Problem
from channels.events import Message
from gateway.commands import talking
from gateway.desk import Desk, Handler

_MAX_REQUEST, _MAX_QUOTE = 20_000, 4000  # characters


def _command(name: str) -> Handler:
    def run(desk: Desk, message: Message) -> None:
        if len(message.text) > _MAX_REQUEST:
            raise Problem("delegation.too_long", limit=f"{_MAX_REQUEST:,}")
        # "/goal do this", in reply to a message.
        quoted = message.quote.text[:_MAX_QUOTE].splitlines() if message.quote else []
        text = "\n".join([message.text, *(f"> {line}" for line in quoted)]).strip()
        if not text:
            raise Problem(f"delegation.{name}_usage")
        talking.order(name)(desk, structs.replace(message, text=text))

    return run


COMMANDS: dict[str, Handler] = {name: _command(name) for name in ("goal", "graph")}
