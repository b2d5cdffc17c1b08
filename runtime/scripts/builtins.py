"""What a script can call. This runs in the child, which must ask its parent for all else."""

import binascii
import io
import json
import string
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

MAX_TEXT = 100_000  # characters: of a result, of an error, and of all that is printed
MAX_MESSAGE = 1 << 20  # bytes, and so of a request
_MAX_PRINTS = 1000

time.strptime("", "")  # it imports a module on first use, and later no file can be opened

NAMES = ("http", "time", "secrets", "base64", "format", "print", "round", "sum", "as_result")
PRELUDE = """
def _send(method, url, params, headers, auth, body=None, data=None, form=None):
    got = _request(method=method, url=url, params=params or {}, headers=headers or {}, auth=auth,
                   body=body, json=None if data == None else json.encode(data), form=form)
    return struct(ok=200 <= got["status"] and got["status"] < 300,
                  json=lambda: json.decode(got["body"]), **got)

def _get(url, params=None, headers=None, auth=None):
    return _send("GET", url, params, headers, auth)

def _post(url, body=None, json=None, form=None, params=None, headers=None, auth=None):
    return _send("POST", url, params, headers, auth, body, json, form)

def _print(*values, sep=" "):
    _say(sep.join([str(value) for value in values]))

def _sum(numbers, start=0):
    for number in numbers:
        start += number
    return start

def as_result(value):
    if type(value) != "struct":
        return value
    fields = {name: getattr(value, name) for name in dir(value)}
    return {name: field for name, field in fields.items() if type(field) != "function"}

http = struct(get=_get, post=_post, quote=_quote)
time = struct(now=_now, format=_format_time, parse=_parse_time, sleep=_sleep)
secrets = struct(get=_secret, list=_secret_names)
base64 = struct(encode=_encode, decode=_decode)
format, print, round, sum = _format, _print, _round, _sum
"""


class Problem(Exception):
    """Ends the script, with this text."""


def tell(kind: str, value: object) -> None:
    line = json.dumps({kind: value}, ensure_ascii=False).encode(errors="replace")
    if len(line) > MAX_MESSAGE:
        raise Problem(f"The request is larger than the limit of {MAX_MESSAGE >> 20} MB.")
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def _ask(kind: str, value: object) -> Any:
    tell(kind, value)
    problem, answer = json.loads(sys.stdin.buffer.readline())
    if problem:
        raise Problem(problem)
    return answer


class _Formatter(string.Formatter):
    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Without `{0.name}`, which would lead into Python's own objects."""
        try:
            return args[int(field_name)] if field_name.isdigit() else kwargs[field_name], field_name
        except LookupError:
            raise Problem(f"format has no value for {{{field_name}}}.") from None


def _format(template: object, /, *values: Any, **named: object) -> str:
    if isinstance(template, str) and ("{" in template or len(values) != 1):
        return _Formatter().vformat(template, values, named)
    return format(template, *values)  # as in Python: format(2.5, ".2f")


class Builtins:
    def __init__(self, secrets: dict[str, str], zone: str) -> None:
        self._secrets, self._own_zone = secrets, zone
        self._zones: dict[str, ZoneInfo] = {}
        self._prints = self._printed = 0
        self._silenced = False

    def callables(self) -> dict[str, Callable[..., object]]:
        """By the names that the prelude knows them by."""
        return {
            "_request": lambda **request: _ask("request", request),
            "_quote": lambda text: quote(str(text), safe=""),
            "_say": self.say,
            "_now": time.time,
            "_sleep": time.sleep,
            "_format_time": self.format_time,
            "_parse_time": self.parse_time,
            "_secret": self.secret,
            "_secret_names": lambda: list(self._secrets),
            "_encode": lambda text: binascii.b2a_base64(text.encode(), newline=False).decode(),
            "_decode": self.decode,
            "_format": _format,
            "_round": round,
        }

    def say(self, text: str) -> None:
        """Whole or not at all: half of a secret would not be recognised."""
        if self._prints < _MAX_PRINTS and self._printed + len(text) <= MAX_TEXT:
            self._prints, self._printed = self._prints + 1, self._printed + len(text)
            tell("printed", text)
        elif not self._silenced:
            self._silenced = True
            tell("printed", "[It printed too much, and some is left out.]")

    def secret(self, name: str) -> str:
        if name not in self._secrets:
            raise Problem(f"No secret {name}: only a script file has any, those in its @secrets.")
        return self._secrets[name]

    def decode(self, text: str) -> str:
        standard = text.replace("-", "+").replace("_", "/") + "=="
        return binascii.a2b_base64(standard).decode(errors="replace")

    def format_time(self, seconds: float, pattern: str = "", zone: str = "") -> str:
        moment = datetime.fromtimestamp(seconds, self._zone(zone))
        return moment.strftime(pattern) if pattern else moment.isoformat(timespec="seconds")

    def parse_time(self, text: str, pattern: str = "", zone: str = "") -> float:
        moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)  # noqa: DTZ007
        return moment.replace(tzinfo=moment.tzinfo or self._zone(zone)).timestamp()

    def _zone(self, name: str) -> ZoneInfo:
        name = (name or self._own_zone).lower()
        if name not in self._zones:
            rules = binascii.a2b_base64(_ask("zone", name))
            self._zones[name] = ZoneInfo.from_file(io.BytesIO(rules))
        return self._zones[name]
