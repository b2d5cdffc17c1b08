"""Keeps the operator's secrets out of tool results, logs and chat."""

import base64
import functools
import html
import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus

# Anything shorter is a placeholder such as "ollama", and hiding it would mangle ordinary text.
SHORTEST = 12
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        real = {secret for secret in secrets if len(secret) >= SHORTEST}
        spellings = real | {json.dumps(secret, ensure_ascii=False)[1:-1] for secret in real}
        self._secrets = sorted(spellings, key=len, reverse=True)

    def learn(self, other: "Redactor") -> None:
        self._secrets = sorted({*self._secrets, *other._secrets}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[REDACTED]")
        return text


class Quoting(str):
    """For a log line: text that may quote somebody, and what to write unless that is allowed."""

    __slots__ = ("instead",)
    instead: str

    @classmethod
    def of(cls, text: str, instead: str) -> "Quoting":
        made = cls(text)
        made.instead = instead
        return made


def without_logins(text: str) -> str:
    """Takes the user and the password out of each URL, for those that no `Redactor` knows."""
    return _LOGIN.sub("", text)


def encodings(secret: str) -> set[str]:
    """The commonest ways to write it, for a `Redactor`."""
    if len(secret) < SHORTEST:
        return {secret}
    return {secret, quote(secret, safe=""), quote_plus(secret), _base64(secret.encode())}


def redact_named(text: str, secrets: Mapping[str, str]) -> str:
    """Slower than a `Redactor`, and finds a secret of any length, however it was escaped."""
    spans = [
        (*found.span(), name)
        for name, secret in secrets.items()
        for pattern in _patterns(secret)
        for found in pattern.finditer(text)
    ]
    pieces, done = [], 0
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [text[done:start], f"[REDACTED:{name}]"]
        done = max(done, end)  # of two that overlap, nothing may show
    return "".join([*pieces, text[done:]])


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


@functools.cache
def _patterns(secret: str) -> list[re.Pattern[str]]:
    data = secret.encode()
    coded = {_base64(data), _base64(data).rstrip("=")}
    for skipped in range(3):  # inside a longer text, as in Basic authentication
        first, last = -(-skipped * 8 // 6), (skipped + len(data)) * 8 // 6
        coded.add(_base64(bytes(skipped) + data)[first:last])
    coded |= {form.replace("+", "-").replace("/", "_") for form in coded}
    forms = {secret, *(form for form in coded if len(form) >= 4)}
    return [re.compile("".join(map(_spellings, form))) for form in forms]


@functools.cache
def _spellings(character: str) -> str:
    """Character by character, since encoders differ in which ones they escape."""
    if character.isascii() and character.isalnum():
        return character
    point = ord(character)
    units = character.encode("utf-16-be").hex(" ", 2).split()
    slashes = r"\\{1,4}"  # JSON inside JSON doubles them
    ways = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(f"{slashes}u{unit}" for unit in units),
        f"{slashes}(?:x{point:02x}|U{point:08x})",
        f"&#0*{point};|&#x0*{point:x};",
    ]
    if character in "&<>\"'":
        ways.append(html.escape(character))
    if character == " ":
        ways.append(r"\+|%2b")
    if character in "\b\f\n\r\t":
        ways.append(slashes + json.dumps(character)[2])
    escaped = r"\\{0,3}" * (character in "\"'/\\")
    return f"(?:(?i:{'|'.join(ways)})|{escaped}{re.escape(character)})"
