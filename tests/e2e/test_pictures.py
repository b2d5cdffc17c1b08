"""Charts and diagrams arrive as pictures. These tests need a CJK font, such as fonts-noto-cjk."""

import io
import itertools
import re

import pytest
from PIL import Image

from runtime.child import Unworkable
from runtime.drawing import raster
from runtime.drawing.charts import Chart, Series, chart_png
from runtime.drawing.diagrams import diagram_png
from runtime.drawing.raster import as_png
from tests.standins.media import picture
from tests.standins.models import call, reply, say
from tests.standins.web import Site

BLUE, ORANGE = (0x3B, 0x74, 0xD9), (0xF0, 0x8C, 0x2E)  # the first two series
SENT = "Sent the picture to the chat."


@pytest.fixture
def draws(model, ann):
    async def run(*calls):
        before = len(ann.replies())
        model.will(reply(calls=calls), say("Finished"))
        ann.says("draw")
        await ann.sees("Finished", timeout=60)
        return model.requests[-1].results, [m.file for m in ann.replies()[before:] if m.file]

    return run


def chart(kind, *values, labels=("a", "b"), **more):
    series = [{"name": f"s{n}", "values": each} for n, each in enumerate(values)]
    return call("draw_chart", kind=kind, labels=labels, series=series, **more)


def diagram(source):
    return call("draw_diagram", source=source)


def area(file, colour):
    image = Image.open(io.BytesIO(file.data))
    return {each: count for count, each in image.getcolors(1 << 24)}.get(colour, 0)


async def test_charts_show_their_numbers(gateway, draws):
    await gateway.start()
    odd = ["__proto__", "</text>'\"\0 {a}"]
    results, (bar, stacked, pie, pies, line) = await draws(
        chart("bar", [30, 60], [30, None], title="销售额 1/2", labels=["北京", "北京"]),
        chart("stacked_bar", [1, 3], [1, 1], labels=odd),
        chart("pie", [3, 1]),
        chart("pie", [3, 1], [1, 3]),
        chart("line", [1, 2], [2, 1]),
    )
    assert results == [SENT] * 5
    assert bar.kind == "image"
    for file, ratio in [(bar, 3), (stacked, 2), (pie, 3), (pies, 1), (line, 1)]:
        assert area(file, BLUE) / area(file, ORANGE) == pytest.approx(ratio, rel=0.06)


async def test_diagrams_are_drawn_with_their_chinese_and_their_notes(gateway, draws):
    await gateway.start()
    results, (tea, water, note) = await draws(
        diagram("flowchart LR\nA[绿茶] --> B"),
        diagram("```mermaid\nflowchart LR\nA[清水] --> B\n```"),
        diagram("sequenceDiagram\nA->>B: hi\nNote over A,B: a note"),
    )
    assert results == [SENT] * 3
    tea, water = (Image.open(io.BytesIO(file.data)) for file in (tea, water))
    assert tea.size == water.size
    assert tea.tobytes() != water.tobytes()  # as boxes they would be the same
    assert (tea.mode, tea.getpixel((0, 0))) == ("RGB", (255, 255, 255))
    assert area(note, (0xFF, 0xF5, 0xAD)) > 10_000


async def test_what_cannot_be_drawn_goes_back_to_the_model(gateway, draws):
    causes = [
        (chart("bar", [1]), "1 values for 2 labels"),
        (chart("bar"), "1 to 12 series"),
        (chart("bar", [None, None]), "no values"),
        (chart("line", [1, "NaN"]), "not a number"),
        (chart("pie", [1, -1]), "none below"),
        (chart("pie", [1] * 13, labels=["a"] * 13), "1 to 12 labels"),
        (chart("radar", [1, 2]), "kind"),
        (diagram("flowchart LR\nA --> ["), "Unterminated node label"),
        (diagram("hello"), "No Mermaid diagram type"),
        (diagram("flowchart LR"), "nothing in it"),
        (diagram("flowchart LR\n" + "-->".join(f"N{n}" for n in range(99))), "too large to read"),
        (diagram("x" * 20_001), "20,000 characters"),
    ]
    await gateway.start()
    results, files = await draws(*(each for each, _ in causes))
    assert not files
    for result, (_, cause) in zip(results, causes, strict=True):
        assert cause in result


async def test_without_a_cjk_font_chinese_is_refused(gateway, draws, tmp_path):
    (fonts := tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path}</dir></fontconfig>")
    gateway.env["FONTCONFIG_FILE"] = str(fonts)
    await gateway.start()
    (*refused, latin), files = await draws(
        chart("bar", [1, 2], title="销售"),
        diagram("flowchart LR\nA[销售]"),
        chart("bar", [1, -2], title="Café Привет"),
    )
    for result in refused:
        assert "no font here has 销售" in result
        assert "fonts-noto-cjk" in result
    assert (latin, len(files)) == (SENT, 1)


async def test_a_diagram_loads_no_file_or_url(gateway, draws, tmp_path):
    (path := tmp_path / "red.png").write_bytes(picture("red"))
    await gateway.start()
    async with Site() as site:
        url = site.has("/red.png", picture("red"), "image/png")
        results, files = await draws(
            *(diagram(f'flowchart LR\nA@{{ img: "{place}", h: 60 }}') for place in (path, url)),
            diagram(f'flowchart LR\nA["<img src=\'{url}\'> text"]\nclick A "{url}"'),
        )
        assert ["cannot hold pictures" in result for result in results] == [True, True, False]
        assert [area(file, (255, 0, 0)) for file in files] == [0]
        assert not site.asked
    # Mermaid's own cleaning is not relied on.
    with pytest.raises(Unworkable, match="cannot hold pictures"):
        as_png(f'<svg xmlns="http://www.w3.org/2000/svg"><image href="{path}"/></svg>')


def test_numbers_names_and_dates_can_be_read(monkeypatch):
    monkeypatch.setattr(raster, "as_png", lambda svg: svg)
    assert ">3.5<" in chart_png(Chart("line", "", ["a", "b"], [Series("s", [3.5, 3.5])]))
    bars = chart_png(Chart("bar", "", ["a"], [Series("", [999_999.7]), Series("", [1])]))
    assert ">1M<" in bars.rpartition("mark-text role-mark")[0].partition("role-mark")[2]
    assert ">#2<" in bars
    gantt = diagram_png("gantt\ndateFormat YYYY-MM-DD\nBuild :2027-01-01, 30d")
    ticks = map(float, re.findall(r'class="tick"[^>]*translate\(([\d.]+)', gantt))
    assert min(b - a for a, b in itertools.pairwise(ticks)) > 60  # a date is 52 wide
