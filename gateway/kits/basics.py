"""Files and forms, which every peer has."""

from gateway.access import Seat
from gateway.chat_tools import ask_user, send_file
from gateway.kits.kit import Kit, Offer
from runtime.roles import Role
from runtime.tools.files import FILE_TOOLS
from runtime.workspace import Workspace

_TOOLS = (*FILE_TOOLS, ask_user, send_file)


class Basics(Kit):
    names = tuple(tool.name for tool in _TOOLS)

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        return Offer(_TOOLS)
