"""Everything that the bot itself says, in each language that it speaks."""

import functools
import string
import tomllib
from importlib import resources

from channels.markdown.blocks import OWN, Paragraph, Span, plain

LANGUAGES = ("zh", "en")


class Problem(Exception):
    """Something to tell the person: a catalogue key and its values."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.key = key
        self.values = values

    @property
    def in_english(self) -> str:
        """As a model is told."""
        return voice("en").text(self.key, **self.values)


class Voice:
    """The catalogue in one language. Values are put in as text, never as markup."""

    def __init__(self, language: str) -> None:
        self.phrases: dict[str, str] = {
            f"{section}.{name}": phrase
            for file in resources.files(__name__).joinpath(language).iterdir()
            for section, table in tomllib.loads(file.read_text("utf-8")).items()
            for name, phrase in table.items()
        }

    def spans(self, key: str, /, **values: object) -> list[Span]:
        spans = []
        for words, name, _, _ in string.Formatter().parse(self.phrases[key]):
            if words:
                spans.append(Span(words, OWN))
            if name:
                value = values[name]
                spans.append(value if isinstance(value, Span) else Span(str(value)))
        return spans

    def line(self, key: str, /, **values: object) -> Paragraph:
        return Paragraph(self.spans(key, **values))

    def text(self, key: str, /, **values: object) -> str:
        return plain(self.spans(key, **values))


def language_of(tag: str) -> str:
    """The nearest language of ours to an IETF tag or a locale name."""
    return "zh" if tag.lower().startswith("zh") else "en"


@functools.cache
def voice(language: str) -> Voice:
    return Voice(language)


def spellings(key: str) -> set[str]:
    """The words that people may type for something, in every language at once."""
    return {word for language in LANGUAGES for word in voice(language).phrases[key].split("|")}


def shorten(text: str, size: int) -> str:
    """One line of at most `size` characters."""
    text = " ".join(text[: 4 * size].split())
    return text if len(text) <= size else text[: size - 1] + "…"
