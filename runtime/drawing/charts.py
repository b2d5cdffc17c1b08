"""Bar, line and pie charts. The Vega-Lite spec is ours, and the model's text is only its data."""

import textwrap
import unicodedata
from typing import Any, Literal

import msgspec

from runtime.child import Unworkable

Kind = Literal["bar", "stacked_bar", "line", "pie"]
Spec = dict[str, Any]

_COLOURS = (
    *("#3b74d9", "#f08c2e", "#2aa380", "#d9485f", "#8a63c9", "#e3b505"),
    *("#45b5d6", "#9c6b4e", "#e58ac0", "#7a8699", "#8fb83a", "#27407a"),
)
_MAX_LABELS = {"bar": 60, "stacked_bar": 60, "line": 1000, "pie": len(_COLOURS)}
_MAX_PIES = 6
_MAX_TEXT = 100
_MAX_VALUE = 1e18
_WIDTH, _HEIGHT = 600, 340
_LETTER = 7.2  # about how wide one is, in an axis's label
_INK, _GREY = "#1f2733", "#525c6b"


class Series(msgspec.Struct):
    name: str
    values: list[float | None]  # None: a gap


class Chart(msgspec.Struct):
    kind: Kind
    title: str
    labels: list[str]
    series: list[Series]
    x_title: str = ""
    y_title: str = ""

    @property
    def texts(self) -> list[str]:
        return [self.title, self.x_title, self.y_title, *self.labels, *self.names]

    @property
    def names(self) -> list[str]:
        """Several need telling apart, even if they have none."""
        several = len(self.series) > 1
        return [each.name or f"#{n}" * several for n, each in enumerate(self.series, 1)]

    def check(self) -> None:
        most_series = _MAX_PIES if self.kind == "pie" else len(_COLOURS)
        if not 1 <= len(self.series) <= most_series:
            raise Unworkable(f"a {self.kind} chart takes 1 to {most_series} series")
        if not 1 <= len(self.labels) <= _MAX_LABELS[self.kind]:
            raise Unworkable(f"a {self.kind} chart takes 1 to {_MAX_LABELS[self.kind]} labels")
        if self.kind == "bar" and len(self.labels) * len(self.series) > 150:
            raise Unworkable("it has over 150 bars; use stacked_bar or line")
        if max(map(len, self.texts)) > _MAX_TEXT:
            raise Unworkable(f"a title, label or name is longer than {_MAX_TEXT} characters")
        for series in self.series:
            what, numbers = f"the series {series.name!r}", [v for v in series.values if v]
            if len(series.values) != len(self.labels):
                raise Unworkable(
                    f"{what} has {len(series.values)} values for {len(self.labels)} labels"
                )
            if not all(abs(number) <= _MAX_VALUE for number in numbers):
                raise Unworkable(f"{what} has a value that is not a number within ±{_MAX_VALUE:g}")
            if self.kind == "pie" and min(numbers, default=-1) < 0:
                raise Unworkable(f"for a pie, {what} needs a value above 0, and none below")
        if all(value is None for series in self.series for value in series.values):
            raise Unworkable("it has no values")


def chart_png(chart: Chart) -> bytes:
    import vl_convert

    from runtime.drawing.raster import as_png, font_for

    body = _pies(chart) if chart.kind == "pie" else _plot(chart)
    spec = body | {
        # Marks go by number, so labels keep their order and may repeat.
        "params": [
            {"name": "labels", "value": chart.labels},
            {"name": "names", "value": chart.names},
        ],
        "title": chart.title and _lines(chart.title, 64),
        "config": _style(font_for("".join(chart.texts))),
    }
    return as_png(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def _plot(chart: Chart) -> Spec:
    rows = [
        {"label": label, "series": number, "value": value, "shown": _number(value or 0)}
        for number, series in enumerate(chart.series)
        for label, value in enumerate(series.values)
    ]
    count, is_line = len(chart.labels), chart.kind == "line"
    abreast = len(chart.series) if chart.kind == "bar" else 1
    widest = max(map(_columns, chart.labels)) * _LETTER
    # Bars lie down when their labels would not fit under them.
    lying = not is_line and (widest + 8 > _WIDTH / count or count * abreast > 60)
    across, along = ("y", "x") if lying else ("x", "y")
    axis = {"labelExpr": "labels[datum.value]", "labelAngle": 0, "grid": False, "labelLimit": 320}
    if is_line:
        axis["values"] = list(range(0, count, int(count * (widest + 16) / _WIDTH) + 1))
    numbers = [abs(value) for series in chart.series for value in series.values if value]
    ticks: Spec = {"tickCount": 6, "domain": False, "ticks": False, "labelOverlap": True}
    if max(numbers, default=0) >= 1e6:
        ticks["labelExpr"] = "replace(format(datum.value, '~s'), 'G', 'B')"
    encoding: Spec = {
        across: {"field": "label", "type": "ordinal", "title": chart.x_title, "axis": axis},
        along: {"field": "value", "type": "quantitative", "title": chart.y_title, "axis": ticks},
        "color": _colour("series", "names", chart.names, len(chart.series) > 1),
    }
    if len(chart.series) == 1 and not chart.y_title:
        encoding[along]["title"] = chart.series[0].name
    if is_line:
        # An axis that spans nothing would round its one number to a whole one.
        is_flat = len({row["value"] for row in rows} - {None}) == 1
        encoding[along]["scale"] = {"zero": is_flat}
        encoding[across]["scale"] = {"padding": 0.3}
        # Without its point, a value between two gaps would not show.
        point = {"size": 45 if count <= 40 else 6}
        layers: list[Spec] = [{"mark": {"type": "line", "point": point, "strokeJoin": "round"}}]
    else:
        layers = _bars(chart, encoding, across, along)
    height = count * (abreast * 17 + (17 if count <= 20 else 6)) if lying else _HEIGHT
    size = {"width": _WIDTH - 100 * lying, "height": height}
    return size | {"data": {"values": rows}, "encoding": encoding, "layer": layers}


def _bars(chart: Chart, encoding: Spec, across: str, along: str) -> list[Spec]:
    every = list(range(len(chart.labels)))
    encoding[across]["scale"] = {"domain": every, "paddingInner": 0.25, "paddingOuter": 0.2}
    if chart.kind == "stacked_bar":
        return [{"mark": "bar", "encoding": {"order": {"field": "series"}}}]
    encoding[along]["stack"] = None
    encoding[f"{across}Offset"] = {"field": "series", "scale": {"paddingInner": 0.06}}
    layers: list[Spec] = [{"mark": {"type": "bar", "cornerRadiusEnd": 2}}]
    values = [value for series in chart.series for value in series.values if value is not None]
    longest = max(len(_number(value)) for value in values)
    room = _WIDTH * 0.75 / (len(every) * len(chart.series))
    if across == "x" and longest * 6.5 > room:
        return layers
    low, high = min(0, *values), max(0, *values)
    spare = ((high - low) or 1) * (0.06 if across == "x" else 0.018 * longest)  # for the numbers
    encoding[along]["scale"] = {"domain": [low and low - spare, high + spare], "nice": False}
    for sign, side in ((1, ">="), (-1, "<")):
        place: Spec = {"dy": -8 * sign}
        if across == "y":
            place = {"dx": 4 * sign, "align": "left" if sign > 0 else "right"}
        layers.append(
            {
                "transform": [{"filter": f"isValid(datum.value) && datum.value {side} 0"}],
                "mark": {"type": "text", "fontSize": 11} | place,
                "encoding": {"text": {"field": "shown"}, "color": {"value": _GREY}},
            }
        )
    return layers


def _pies(chart: Chart) -> Spec:
    radius = 140 if len(chart.series) == 1 else 100
    pies = []
    for series, title in zip(chart.series, chart.names, strict=True):
        total = sum(value or 0 for value in series.values)
        rows = [
            # A thinner slice has no room for its share.
            {"label": n, "share": v / total, "shown": f"{v / total:.1%}" * (v / total >= 0.025)}
            for n, v in enumerate(series.values)
            if v
        ]
        arc = {"type": "arc", "outerRadius": radius, "stroke": "white", "strokeWidth": 1.5}
        words = {"text": {"field": "shown"}, "color": {"value": _INK}}
        name = {"text": _lines(title, 32), "anchor": "middle", "fontSize": 14, "offset": 4}
        pies.append(
            {
                "title": name | {"color": _GREY} if len(chart.series) > 1 else "",
                "data": {"values": rows},
                "width": 2 * radius + 90,
                "height": 2 * radius + 60,
                "encoding": {
                    "theta": {"field": "share", "type": "quantitative", "stack": True},
                    "order": {"field": "label"},
                    "color": _colour("label", "labels", chart.labels, True, "right"),
                },
                "layer": [
                    {"mark": arc},
                    {"mark": {"type": "text", "radius": radius + 22}, "encoding": words},
                ],
            }
        )
    return {"concat": pies, "columns": 2 if len(pies) <= 4 else 3}


def _colour(field: str, texts: str, names: list[str], legend: bool, side: str = "top") -> Spec:
    """`texts` is the parameter that holds `names`."""
    key: Spec = {"labelExpr": f"{texts}[datum.value]", "orient": side, "title": None}
    if side == "top":
        key["columns"] = max(1, int(_WIDTH / (max(map(_columns, names)) * _LETTER + 35)))
    scale = {"domain": list(range(len(names))), "range": _COLOURS}
    return {"field": field, "type": "nominal", "scale": scale, "legend": key if legend else None}


def _number(value: float) -> str:
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if abs(value) >= size * 0.9999995:  # or it would be rounded to 1e+06
            return f"{value / size:.4g}{letter}"
    return f"{value:,.6g}"


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _lines(text: str, columns: int) -> list[str]:
    return textwrap.wrap(text, columns * len(text) // max(1, _columns(text)) or 1) or [""]


def _style(font: str) -> Spec:
    return {
        "font": font,
        "view": {"stroke": None},
        "title": {"anchor": "start", "fontSize": 19, "color": _INK, "offset": 16},
        "axis": {
            "labelFontSize": 13,
            "labelColor": _GREY,
            "labelPadding": 6,
            "titleFontSize": 13,
            "titleFontWeight": "normal",
            "titleColor": _GREY,
            "titlePadding": 10,
            "gridColor": "#e6e9ee",
            "domainColor": "#b8bfca",
            "tickColor": "#b8bfca",
        },
        "legend": {"labelFontSize": 13, "labelColor": _INK, "labelLimit": 320, "rowPadding": 6},
        "line": {"strokeWidth": 2.2},
        "text": {"fontSize": 13},
    }
