"""Markdown to blocks, losing no text: what cannot be shown as formatting stays as it was typed."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_cjk_friendly import cjk_friendly

from channels.markdown.blocks import (
    BOLD,
    CODE,
    ITALIC,
    STRIKE,
    Align,
    Block,
    Code,
    Paragraph,
    Row,
    Rule,
    Span,
    Table,
    plain,
)
from channels.markdown.literals import literals

_MAX_NESTING = 40
_STYLES = {"strong": BOLD, "em": ITALIC, "s": STRIKE}
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_INDENT = "    "
_LANGUAGE = re.compile(r"[\w+#.-]{0,30}", re.ASCII)
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_MAY_CONTINUE = re.compile(r"[\s\d*+-]")  # a line that may belong to the list above it
_LINE_BREAK = re.compile(r"<br ?/?>")
# Other schemes can ping a person or drive the app, and a platform refuses a link with no host.
_WEB_LINK = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d{1,5})?([/?#]\S{0,2000})?", re.ASCII)


@functools.cache
def _parser() -> MarkdownIt:
    options = {"html": False, "maxNesting": _MAX_NESTING}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    # A link definition would vanish from the text.
    return parser.disable("reference").use(cjk_friendly).use(literals)


def parse(markdown: str) -> list[Block]:
    tokens = _parser().parse(markdown)
    blocks = [] if _is_too_deep(tokens) else _Reader(markdown).read(iter(tokens))
    return blocks or ([Paragraph([Span(markdown.strip())])] if markdown.strip() else [])


class Growing:
    """Gives what `parse` would as a text grows, and reads its finished blocks only once."""

    def __init__(self) -> None:
        self._start = ""  # the finished blocks' text, and the character that shows they are
        self._blocks: list[Block] = []

    def parse(self, markdown: str) -> list[Block]:
        text = markdown.replace("\r\n", "\n").replace("\r", "\n")
        if not text.startswith(self._start):
            self._start, self._blocks = "", []
        skipped = max(len(self._start) - 1, 0)
        rest = text[skipped:]
        tokens, lines = _parser().parse(rest), rest.split("\n")
        if _is_too_deep(tokens):
            return parse(markdown)
        index, line = _last_fresh_start(tokens, lines)
        if line:
            self._start = text[: skipped + sum(map(len, lines[:line])) + line + 1]
            self._blocks += _Reader(rest).read(iter(tokens[:index]))
        return self._blocks + _Reader(rest).read(iter(tokens[index:])) or parse(markdown)


def _last_fresh_start(tokens: list[Token], lines: list[str]) -> tuple[int, int]:
    """The token and the line of the last block that no more text can join to the one before."""
    for index, token in reversed(list(enumerate(tokens))):
        line = token.map[0] if token.map and token.level == 0 else 0
        if line and not lines[line - 1] and not _MAY_CONTINUE.match(lines[line]):
            return index, line
    return 0, 0


def _is_too_deep(tokens: list[Token]) -> bool:
    """The parser silently skips whatever lies deeper than its limit."""
    return any(token.level >= _MAX_NESTING - 2 for token in tokens)


@dataclass
class _List:
    typed: str = ""  # the number that the previous item was written with
    number: int = 0

    def marker(self, typed: str) -> str:
        if not typed:
            return "• "
        # "1. 1. 1." counts up; any other numbering is the writer's own.
        self.number = self.number + 1 if typed == self.typed else int(typed)
        self.typed = typed
        return f"{self.number}. "


class _Reader:
    def __init__(self, markdown: str) -> None:
        self._markdown = markdown
        self._blocks: list[Block] = []
        self._lists: list[_List] = []
        self._quotes = 0
        self._heading = 0
        self._marker = ""  # of a list item that has no text yet
        self._open: Paragraph | None = None  # the paragraph that the next list line joins

    @functools.cached_property
    def _lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", self._markdown)

    def read(self, tokens: Iterator[Token]) -> list[Block]:
        for token in tokens:
            match token.type:
                case "inline":
                    self._line(_spans(token))
                case "heading_open" | "heading_close":
                    self._heading = int(token.tag[1]) if token.nesting > 0 else 0
                case "blockquote_open" | "blockquote_close":
                    self._quotes += token.nesting
                    self._open = None
                case "bullet_list_open" | "ordered_list_open":
                    self._line([])
                    self._lists.append(_List())
                case "bullet_list_close" | "ordered_list_close":
                    self._lists.pop()
                    self._open = self._open if self._lists else None
                case "list_item_open":
                    self._marker = self._lists[-1].marker(token.info)
                case "list_item_close":
                    self._line([])
                case "fence" | "code_block":
                    self._block(_code(token))
                case "table_open":
                    self._block(self._table(token, tokens))
                case "hr":
                    self._block(Rule())
        return self._blocks

    def _line(self, spans: list[Span]) -> None:
        if not self._marker and not plain(spans).strip():
            return
        if self._lists:
            if self._marker and spans and (box := _TASKS.get(spans[0].text[:4])):
                spans[0] = Span(box + spans[0].text[4:], spans[0].style, spans[0].url)
            spans.insert(0, Span(_INDENT * (len(self._lists) - 1) + (self._marker or _INDENT)))
            self._marker = ""
        if self._open and not self._heading:
            self._open.spans += [Span("\n"), *spans]
            return
        paragraph = Paragraph(spans, self._heading, self._quotes > 0)
        self._blocks.append(paragraph)
        self._open = paragraph if self._lists and not self._heading else None

    def _block(self, block: Block) -> None:
        self._line([])
        if not isinstance(block, Code) or block.text.strip():
            self._blocks.append(block)
        self._open = None

    def _table(self, opening: Token, tokens: Iterator[Token]) -> Block:
        rows: list[Row] = []
        align: list[Align] = []
        for token in itertools.takewhile(lambda token: token.type != "table_close", tokens):
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                style = str(token.attrs.get("style", "left"))
                align.append(cast(Align, style.removeprefix("text-align:")))
            elif token.type == "inline":
                rows[-1].append(_spans(token, in_cell=True))
        source = self._lines[slice(*opening.map or (0, 0))]
        for line in source[2:]:
            cells = _CELL_EDGE.split(line.lstrip("> \t").removeprefix("|"))
            if "".join(cells[len(align) :]).strip():  # the parser dropped these cells
                return Code("\n".join(source))
        return Table(rows[0], rows[1:], align)


def _code(token: Token) -> Code:
    info, text = token.info.strip(), token.content.rstrip("\n")
    if text.strip() and _LANGUAGE.fullmatch(info):
        return Code(text, info)
    return Code(f"{info}\n{text}".strip("\n"))


def _spans(inline: Token, in_cell: bool = False) -> list[Span]:
    spans: list[Span] = []
    styles = [0]
    link: Token | None = None
    link_start = 0
    for token in inline.children or ():
        if token.tag in _STYLES and token.nesting > 0:
            styles.append(styles[-1] | _STYLES[token.tag])
        elif token.tag in _STYLES:
            styles.pop()
        elif token.type == "link_open":
            link, link_start = token, len(spans)
        elif token.type == "link_close" and link:
            spans[link_start:] = _link(spans[link_start:], link, "href")
        elif token.type == "image":  # a link, so that nothing is fetched unasked
            spans += _link(_spans(token), token, "src")
        elif token.type in ("softbreak", "hardbreak"):
            spans.append(Span("\n", styles[-1]))
        elif token.type == "code_inline":
            spans.append(Span(token.content, styles[-1] | CODE))
        elif token.content:
            text = _LINE_BREAK.sub("\n", token.content) if in_cell else token.content
            spans.append(Span(text, styles[-1]))
    return spans


def _link(label: list[Span], token: Token, attribute: str) -> list[Span]:
    url, title = str(token.attrs.get(attribute, "")), token.attrs.get("title")
    label = label if plain(label).strip() else [Span(url)]
    if _WEB_LINK.fullmatch(url):
        label = [Span(span.text, span.style, span.url or url) for span in label]
    elif url and url.removeprefix("mailto:") != plain(label):
        label += [Span(" ("), Span(_parser().normalizeLinkText(url), CODE), Span(")")]
    return [*label, Span(f" ({title})")] if title else label
