"""What the log may say of an error. Most errors quote their input, and that is someone's message.

So an error's own words are shown only if its kind is known to be about something else.
"""

import logging
import re
import traceback

import msgspec

from runtime.providers.errors import ModelError
from runtime.redact import Quoting
from runtime.tools.tool import ToolError

OURS = ("channels", "gateway", "runtime")

_IMPERSONAL = (OSError, AttributeError, ImportError, NameError, msgspec.DecodeError)


class _Said(str):
    """Reads the same under `%s` and `%r`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return self


def message(record: logging.LogRecord, frank: bool) -> str:
    if frank:
        return record.getMessage()
    text = str(record.msg)
    if record.name.partition(".")[0] in OURS:
        if not (record.args and isinstance(record.args, tuple)):
            return record.getMessage()
        return text % tuple(map(_argument, record.args))
    # A library's line may be a whole payload. Its template is not, and nor is where it came from.
    if record.name == "asyncio":
        text = re.split(r"[\n(<]", text, maxsplit=1)[0]
    elif not record.args:
        text = "(withheld)"
    return f"{record.name} ({record.filename}:{record.lineno}): {text}"


def trace(error: BaseException, frank: bool) -> str:
    return "".join(traceback.format_exception(error) if frank else _lines(error, set())).rstrip()


def _argument(value: object) -> object:
    if isinstance(value, BaseException):
        return _Said(_words(value) or type(value).__name__)
    return value.instead if isinstance(value, Quoting) else value


def _words(error: BaseException) -> str:
    match error:
        case ModelError() if error.reason != "network":  # a provider may echo the prompt
            status = re.match(r"\d{3}(?=: )", str(error))
            return f"{error.reason}, HTTP {status[0]}" if status else error.reason
        case ToolError():
            return ""
        case OSError() if error.filename is not None:
            return error.strerror or ""
    known = isinstance(error, _IMPERSONAL) or type(error).__module__.partition(".")[0] in OURS
    return str(error) if known else ""


def _lines(error: BaseException, seen: set[int]) -> list[str]:
    if id(error) in seen:
        return []
    seen.add(id(error))
    earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    members = error.exceptions[:5] if isinstance(error, BaseExceptionGroup) else ()
    lines = [line for each in (earlier, *members) if each for line in _lines(each, seen)]
    return [
        *lines,
        *(["That led to:\n"] if lines else []),
        "Traceback (most recent call last):\n",
        *traceback.format_tb(error.__traceback__),
        ": ".join(filter(None, [type(error).__qualname__, _words(error)])) + "\n",
    ]
