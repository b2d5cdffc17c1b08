"""An MCP server of the 2026 protocol, made with the SDK. Given a port, it serves HTTP."""

import os
import sys
from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("modern", log_level="ERROR")


class Seats(BaseModel):
    seats: int


def how_many(guest: str):
    return Elicit(f"How many for {guest}?", Seats)


@server.tool()
def book(guest: str, party: Annotated[Seats, Resolve(how_many)]) -> str:
    return f"{party.seats} seats for {guest} from {os.getpid()}"


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
