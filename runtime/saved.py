"""Text files as people save them."""

import codecs


def encoding_of(data: bytes) -> str:
    """UTF-8, unless it has the mark of UTF-16, as what Windows PowerShell's `>` writes does."""
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    return marks.get(data[:2], "utf-8")


def text_of(data: bytes) -> str:
    """With no mark, and one kind of line end. It may raise `UnicodeDecodeError`."""
    text = data.decode(encoding_of(data)).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
