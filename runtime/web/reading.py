"""Turns a download into pages of readable text. This runs in a child process."""

import codecs
import contextlib
import re
from typing import Any

import msgspec

from runtime.child import Unworkable
from runtime.entries import Picture
from runtime.media.pdf import parse_pdf

MAX_TEXT = 5 << 20  # bytes
PAGE = 20_000  # characters

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_LE: "utf-16", codecs.BOM_BE: "utf-16"}
_DECLARED = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)
# Pages that name these mean the larger set, as browsers know.
_MEANT = {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252", "shift_jis": "cp932"}
_HTML = re.compile(r"\s*<(!doctype html|html|head|body)", re.I)
_UNSEEN = "//script|//style|//template|//svg|//head"
_BLOCKS = ("p", "div", "li", "tr", "br", "dt", "dd", "pre", "h1", "h2", "h3", "h4", "h5", "h6")


class Download(msgspec.Struct):
    url: str  # after redirects
    media_type: str
    charset: str
    data: bytes
    whole: bool = False  # with the menus and lists of links that are otherwise left out


class Document(msgspec.Struct):
    url: str
    pages: list[str]
    pictures: list[Picture] = []


def read_download(download: Download) -> Document:
    url, kind, data = download.url, download.media_type, download.data
    if data.startswith(b"%PDF-"):
        pdf = parse_pdf(data)
        if pdf.problem:
            raise Unworkable(pdf.problem)
        return Document(url, paged(pdf.text), pdf.pictures)
    if kind.startswith("image/") and (picture := _picture(data)):
        return Document(url, ["[It is a picture.]"], [picture])
    if b"\0" in data[:2000] and not data.startswith(tuple(_MARKS)):
        raise Unworkable(f"it is not text, a PDF or a picture ({kind})")
    if len(data) > MAX_TEXT:
        raise Unworkable(f"it is larger than the limit of {MAX_TEXT >> 20} MB for text")
    text = _decoded(data, download.charset).replace("\0", "").replace("\r\n", "\n")
    if "html" in kind or (kind == "application/octet-stream" and _HTML.match(text)):
        text = _readable(text, url, download.whole)
    if not text.strip():
        raise Unworkable("it has no text; it may need JavaScript, which is not run")
    return Document(url, paged(text[:MAX_TEXT]))


def paged(text: str, size: int = PAGE) -> list[str]:
    """Cut after a line, or else a word, so that a link stays whole."""
    pages, start = [], 0
    while len(text) - start > size:
        span = (start + size // 2, start + size)
        end = text.rfind("\n", *span) + 1 or text.rfind(" ", *span) + 1 or span[1]
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]


def _picture(data: bytes) -> Picture | None:
    from runtime.media.pictures import read_picture

    try:
        return read_picture(data)
    except ValueError as error:
        raise Unworkable(str(error)) from None


def _decoded(data: bytes, charset: str) -> str:
    marked = [name for mark, name in _MARKS.items() if data.startswith(mark)]
    declared = [name.decode() for name in _DECLARED.findall(data[:4096])]
    for name in (*marked, charset, *declared):
        with contextlib.suppress(LookupError, ValueError):
            name = codecs.lookup(name).name
            return data.decode(_MEANT.get(name, name), "replace").encode(errors="replace").decode()
    with contextlib.suppress(UnicodeError):
        return data.decode()
    from trafilatura.utils import decode_file

    return decode_file(data)  # a guess


def _readable(html: str, url: str, whole: bool) -> str:
    import trafilatura

    tree = trafilatura.load_html(html)
    if tree is None:  # it takes a fragment for something other than HTML
        tree = trafilatura.load_html(f"<html><body>{html}</body></html>")
    if tree is None:
        return ""
    title = " ".join((tree.findtext(".//title") or "").split())
    tree.make_links_absolute(url, handle_failures="discard")
    main = not whole and trafilatura.extract(tree, output_format="markdown", include_links=True)
    text = main or _everything(tree)
    return f"# {title}\n\n{text}" if text and title not in text[: len(title) + 10] else text


def _everything(tree: Any) -> str:
    for element in tree.xpath(_UNSEEN):
        element.drop_tree()
    for element in tree.iter():
        before = after = ""
        if element.tag == "a" and element.get("href", "").startswith("http"):
            before, after = "[", f"]({element.get('href')})"
        elif element.tag in _BLOCKS:
            before = after = "\n"
        elif element.tag in ("td", "th"):
            after = " | "
        if after:
            element.text, element.tail = before + (element.text or ""), after + (element.tail or "")
    lines = (" ".join(line.split()) for line in tree.text_content().splitlines())
    return "\n".join(filter(None, lines))
