"""The operator's own tools: typed functions that installed packages register."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from gateway.access import Seat
from gateway.config.model import ToolSettings
from gateway.home import Fatal
from gateway.kits.kit import ChatContext, Kit, Offer, Shop, permit
from runtime.roles import Role
from runtime.tools.tool import Context, FunctionTool, Plan
from runtime.workspace import Workspace


@functools.cache
def registered() -> Sequence[EntryPoint]:
    return sorted(entry_points(group="peergate.tools"), key=lambda point: point.name)


@dataclass(frozen=True, kw_only=True)
class _Plugin(FunctionTool):
    allow: frozenset[str]

    def plan(self, context: Context, arguments: dict[str, Any]) -> Plan:
        assert isinstance(context, ChatContext)
        permit(context.seat, self.allow, writes=self.effect == "workspace")
        return super().plan(context, arguments)


class Plugins(Kit):
    sections = ("tools",)

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        if unknown := shop.config.tools.keys() - {point.name for point in registered()}:
            raise Fatal(f"No installed package has the tool {min(unknown)}, named under [tools].")
        self.names = [point.name for point in registered()]
        self._tools = [
            _load(point, shop.config.tools.get(point.name, ToolSettings()))
            for point in registered()
        ]

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        return Offer([tool for tool in self._tools if seat.is_offered(tool.allow)])


def _load(point: EntryPoint, settings: ToolSettings) -> _Plugin:
    try:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", point.name):
            raise ValueError("its name may hold only letters, digits, _ and -")
        tool = _Plugin(
            function=point.load(),
            name=point.name,
            effect=settings.effect,
            repeatable=settings.effect == "read",
            seconds=settings.timeout,
            allow=settings.allow,
        )
        if not (tool.description and tool.schema):
            raise ValueError("it needs a docstring, which tells the model what it does")
    except Exception as error:  # noqa: BLE001 - it is the operator's code, and they are told
        raise Fatal(f"The tool {point.name} ({point.value}) cannot be used: {error!r}") from None
    return tool
