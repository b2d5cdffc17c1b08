"""Other people's text, made fit to list and to compare."""

import string
import unicodedata

_OF_A_WORD = string.ascii_letters + string.digits + string.punctuation


def one_line(text: str, size: int) -> str:
    """So that one entry of a list cannot pose as further ones."""
    text = " ".join(text.split())
    if len(text) <= size:
        return text
    # Half of a secret would not be redacted, nor half of a link work. Chinese has no spaces.
    return f"{text[:size].rstrip(_OF_A_WORD).rstrip() or text[:size]}…"


def folded(text: str) -> str:
    """The same for any letter case, and for accents written as one character or as two."""
    return unicodedata.normalize("NFD", text).casefold()


def unaccented(text: str) -> str:
    return "".join(letter for letter in folded(text) if not unicodedata.combining(letter))
