"""Mermaid diagrams."""

import re

from runtime.child import Unworkable

MAX_SOURCE = 20_000

_FENCE = re.compile(r"\A```(?:mermaid)?[ \t]*\n|\n```\Z")
# Last, so that it overrides the source's own: a dark theme could not be read on white.
# At the usual width, a Gantt chart's dates run into each other.
_THEME = """
%%{init: {"theme": "redux-color", "gantt": {"useWidth": 1200},
  "themeVariables": {"edgeLabelBackground": "#ffffff", "pieOpacity": "1"}}}%%
"""
_FILTER = re.compile(r"filter:\s*url\(#([\w-]+)\)")


def diagram_png(source: str) -> bytes:
    import mmdr

    from runtime.drawing.raster import as_png

    try:
        svg: str = mmdr.render(_FENCE.sub("", source.strip()) + _THEME).svg()
    except ValueError as error:
        raise Unworkable(str(error)[:500]) from None
    # A browser ignores a filter that is not defined. The renderer hides the shape that has it.
    return as_png(_FILTER.sub(lambda m: m[0] if f'id="{m[1]}"' in svg else "filter:none", svg))
