"""Charts and diagrams, drawn here and sent to the chat."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from gateway.access import Seat
from gateway.kits.kit import ChatContext, Kit, Offer, Shop
from gateway.uploads import safe_name
from runtime.child import Unworkable, in_child
from runtime.drawing.charts import Chart, Kind, Series, chart_png
from runtime.drawing.diagrams import MAX_SOURCE, diagram_png
from runtime.roles import Role
from runtime.tools.tool import Output, ToolError, in_thread, tool
from runtime.workspace import Workspace

T = TypeVar("T")

_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class SeriesSpec(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = ""
    values: list[float | None]


@tool("read", repeatable=True)
async def draw_chart(
    context: ChatContext,
    kind: Kind,
    labels: list[str],
    series: list[SeriesSpec],
    title: str = "",
    x_title: str = "",
    y_title: str = "",
) -> Output:
    """Send a chart to this chat. Each series has one value per label."""

    def line(text: str) -> str:
        return " ".join(_drawable(context, text).split())

    drawn = [Series(line(each.name), each.values) for each in series]
    chart = Chart(kind, line(title), [*map(line, labels)], drawn, line(x_title), line(y_title))
    try:
        chart.check()
    except Unworkable as error:
        raise ToolError(f"Not drawn: {error}.") from None
    return await _send(context, chart.title.replace("/", " ") or "chart", chart_png, chart)


@tool("read", repeatable=True)
async def draw_diagram(context: ChatContext, source: str) -> Output:
    """Send a Mermaid diagram to this chat as a picture."""
    if len(source) > MAX_SOURCE:
        raise ToolError(f"Not drawn: it is longer than {MAX_SOURCE:,} characters.")
    return await _send(context, "diagram", diagram_png, _drawable(context, source))


class Pictures(Kit):
    names = (draw_chart.name, draw_diagram.name)

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        installed = find_spec("vl_convert") and find_spec("mmdr")
        self._offer = Offer((draw_chart, draw_diagram) if installed else ())

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        return self._offer


def _drawable(context: ChatContext, text: str) -> str:
    """Nothing can redact a secret once it is drawn."""
    return context.seat.config.redact(_NOT_IN_XML.sub("", text))


async def _send(context: ChatContext, name: str, draw: Callable[[T], bytes], what: T) -> Output:
    if not context.max_upload:
        raise ToolError("This chat takes no pictures.")
    try:
        data = await in_child(draw, what, whose=context.seat.peer.id)
    except Unworkable as error:
        raise ToolError(f"Not drawn: {error}.") from None
    if len(data) > context.max_upload:
        raise ToolError("The picture is too large for this chat. Draw less in it.")
    handout = await in_thread(lambda: context.hand_out(safe_name(f"{name}.png"), data))
    return Output("Sent the picture to the chat.", (handout,))
