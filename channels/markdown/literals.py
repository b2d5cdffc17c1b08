"""Parser rules for text that CommonMark would take characters from."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_LITERAL = re.compile(
    r"(?<=[A-Za-z0-9)])\*(?=[A-Za-z0-9(])"  # 2*3*4
    r"|(?<=[0-9])\*\*(?=[0-9])"  # 2**3
    r"|__[a-z][a-z0-9]*(?:_[a-z0-9]+)*__"  # __init__
    r"|\\[()]"  # the brackets around TeX
)
_PATH_OR_PATTERN = re.compile(r"\\[A-Za-z]|[A-Z]:\\")
_REACH = 200  # characters of one word
_DENSE_LENGTH, _DENSE_MARKS = 16_000, 3000


def literals(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "literal", _literal)
    parser.core.ruler.at("inline", _inline)


def _literal(state: StateInline, silent: bool) -> bool:
    source, start = state.src, state.pos
    if found := _LITERAL.match(source, start, state.posMax):
        end = found.end()
    elif source[start] == "\\" and _PATH_OR_PATTERN.search(_word_at(source, start)):
        escaped = source[start + 1 : min(start + 2, state.posMax)]
        end = start + 1 + (escaped not in "*`\n")  # those still close what the word stands in
    else:
        return False
    if not silent:
        state.pending += source[start:end]
    state.pos = end
    return True


def _word_at(source: str, position: int) -> str:
    before = re.split(r"\s", source[max(0, position - _REACH) : position])[-1]
    return before + source[position : position + _REACH].split()[0]


def _inline(state: StateCore) -> None:
    """A huge paragraph that is full of marks takes quadratic time, so it stays as it is."""
    for token in state.tokens:
        if token.type == "inline":
            text, token.children = token.content, []
            if len(text) > _DENSE_LENGTH and sum(map(text.count, "*_~[`<")) > _DENSE_MARKS:
                token.children.append(Token("text", "", 0, content=text))
            else:
                state.md.inline.parse(text, state.md, state.env, token.children)
