"""From SVG to a PNG that shows all of its text, and nothing from a file or the network."""

import io
import math
import re
import unicodedata
from xml.etree import ElementTree

from PIL import Image, ImageOps

from runtime.child import Unworkable

_SVG = "http://www.w3.org/2000/svg"
_MAX_SIDE, _MAX_PIXELS = 4000, 9_000_000
_MARGIN = 40
_LATIN = "'Liberation Sans', sans-serif"  # it comes with vl-convert
# Named, because the renderer's own choice for Chinese is a thin serif.
_CJK = (
    "'Noto Sans CJK SC', 'Noto Sans SC', 'Source Han Sans SC', 'PingFang SC', "
    f"'WenQuanYi Micro Hei', 'WenQuanYi Zen Hei', {_LATIN}"
)
_CJK_LETTER = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef\U00020000-\U0003ffff]")
_IN_NO_FONT = "\U0010fffd"


def font_for(text: str) -> str:
    return _CJK if _CJK_LETTER.search(text) else _LATIN


def as_png(svg: str) -> bytes:
    root = ElementTree.fromstring(svg)
    _detach(root)
    texts = list(root.iter(f"{{{_SVG}}}text"))
    written = "".join(piece for text in texts for piece in text.itertext())
    font = font_for(written)
    _check_glyphs(written, font)
    for element in (element for text in texts for element in text.iter()):
        element.set("style", f"{element.get('style', '')};font-family:{font}".lstrip(";"))
    width, height = (float(n) for n in root.get("viewBox", "0 0 0 0").split()[2:])
    if not (width >= 20 and height >= 20):
        raise Unworkable("there is nothing in it")
    scale = min(2.5, _MAX_SIDE / max(width, height), math.sqrt(_MAX_PIXELS / (width * height)))
    if scale < 0.6:
        raise Unworkable("it would be too large to read; split it up")
    root.attrib |= {"width": str(width), "height": str(height)}
    ElementTree.register_namespace("", _SVG)
    drawn = _drawn(ElementTree.tostring(root, "unicode"), scale)
    ImageOps.expand(drawn, _MARGIN, "white").save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _detach(root: ElementTree.Element) -> None:
    """The renderer would load any file or URL that an `href` names."""
    for element in root.iter():
        for name, value in element.items():
            if name.endswith("href") and not value.startswith(("#", "data:image/png;base64,")):
                del element.attrib[name]
        if element.tag.endswith(("}image", "}feImage")):
            links = [value for name, value in element.items() if name.endswith("href")]
            if not links or not all(link.startswith("data:") for link in links):
                raise Unworkable("it cannot hold pictures from files or the web")


def _check_glyphs(text: str, font: str) -> None:
    """Draws each character beside one that no font has. Those that look the same are missing."""
    letters = [
        letter
        for letter in dict.fromkeys(text)
        if not letter.isascii() and unicodedata.category(letter)[0] in "LNPS"
    ]
    if not letters:
        return
    cell, columns = 32, 32
    corners = [(n % columns * cell, n // columns * cell) for n in range(len(letters) + 1)]
    cells = "".join(
        f'<text x="{x + 8}" y="{y + 22}">{letter}</text>'
        for (x, y), letter in zip(corners, [_IN_NO_FONT, *letters], strict=True)
    )
    size = f'width="{columns * cell}" height="{corners[-1][1] + cell}"'
    sheet = _drawn(f'<svg xmlns="{_SVG}" {size} font-size="14" font-family="{font}">{cells}</svg>')
    box, *glyphs = (sheet.crop((x, y, x + cell, y + cell)).tobytes() for x, y in corners)
    if missing := "".join(c for c, glyph in zip(letters, glyphs, strict=True) if glyph == box):
        which = "a CJK font, such as fonts-noto-cjk" if _CJK_LETTER.search(missing) else "one"
        raise Unworkable(
            f"no font here has {missing[:20]}. Do without those characters, or tell the person "
            f"that the operator must install {which}"
        )


def _drawn(svg: str, scale: float = 1) -> Image.Image:
    """On white, since a transparent picture cannot be read in a dark chat."""
    import vl_convert

    image = Image.open(io.BytesIO(vl_convert.svg_to_png(svg, scale=scale))).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
