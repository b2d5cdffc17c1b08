"""Other people's text, made fit to list and to compare."""

import unicodedata


def one_line(text: str, size: int) -> str:
    """So that one entry of a list cannot pose as further ones."""
    text = " ".join(text.split())
    # At a space if there is one: half of a secret would not be redacted, nor half of a link work.
    return text if len(text) <= size else f"{text[:size].rpartition(' ')[0] or text[:size]}…"


def folded(text: str) -> str:
    """The same for any letter case, and for accents written as one character or as two."""
    return unicodedata.normalize("NFD", text).casefold()


def unaccented(text: str) -> str:
    return "".join(letter for letter in folded(text) if not unicodedata.combining(letter))
