"""Tells a URL that the model was given from one that it composed, which could carry data out."""

import contextlib
import json
import re
from collections.abc import Container, Iterable
from urllib.parse import unquote

from runtime.entries import Call, Result
from runtime.messages import Heard, Message
from runtime.tools.tool import ToolError
from runtime.web.fetch import web_url

_SCHEME = re.compile("^https?://", re.IGNORECASE)
_ORIGIN = re.compile("^(https?://)?[^/?#]*", re.IGNORECASE)
_URL = re.compile(r"""https?://[^\s<>"`|\\)\]\u3000-\u303f\uff00-\uffef]+""", re.IGNORECASE)
_QUOTED = re.compile(r"^> .*", re.MULTILINE)
# What may stand on either side of a URL, in prose, Markdown or JSON. A part of a URL is another.
_BEFORE = r"(?<![A-Za-z0-9./@%=&?#+-])"
_AFTER = r"""/?(?=[#)\]]|[.,;:!?'*_]{0,3}(?:[^!-~]|[<>"`|\\)\]]|$))"""


def urls_in(text: str) -> list[str]:
    found = (url.rstrip(".,;:!?'*_") for url in _URL.findall(text))
    return list(dict.fromkeys(found))


def was_given(
    text: str,
    messages: Iterable[Message],
    readers: Container[str],
    writers: Container[str],
    echoes: Container[str] = (),
) -> bool:
    """Whether a person wrote this URL, or a result held it before the model had written it.

    `readers` and `writers` are the workspace's tools. With a writer the model can put a URL
    together without ever spelling it, so from then on their results count as its own words.
    Those of `echoes` always do: they return what a model wrote elsewhere.
    """
    wanted = _Wanted(text)
    said: list[str] = []  # by the model, and not yet looked into
    spelt = wrote = False

    def is_echo() -> bool:
        nonlocal spelt
        spelt = spelt or any(map(wanted.is_spelt_in, said))
        said.clear()
        return spelt

    for message in messages:
        if isinstance(message, Heard):
            if wanted.is_in(message.given) and (  # where a quotation may be of the model
                wanted.is_in(_QUOTED.sub("", message.given)) or not is_echo()
            ):
                return True
            if message.composed:
                said.append(message.text)
                wrote = True
            continue
        calls = message.reply.calls
        said += [message.reply.text, *(_words(call, message.results[call.id]) for call in calls)]
        wrote = wrote or any(call.name in writers for call in calls)
        for call in calls:
            result = message.results[call.id]
            if result.status != "ok":  # errors repeat their arguments
                continue
            if call.name == "web_fetch" and wanted.is_target_of(call):
                return True  # whatever it carries has gone already
            own = call.name in echoes or (wrote and (call.name in readers or call.name in writers))
            if not own and wanted.is_in(result.text) and not is_echo():
                return True
    return False


class _Wanted:
    def __init__(self, text: str) -> None:
        self._url = url = web_url(text)
        spellings = {text.strip().partition("#")[0], str(url), url.human_repr()}
        bare = {_SCHEME.sub("", s).removesuffix("/") for s in spellings if self._is(s)}
        self._plain = unquote(str(url).partition("://")[2]).removesuffix("/").lower()
        schemes = "https?" if url.scheme == "https" else "http"
        self._before = re.compile(rf"(?:(?i:{schemes})://|{_BEFORE})\Z")
        # A pattern that starts with plain text is found many times faster.
        self._patterns = [re.compile(re.escape(each) + _AFTER) for each in bare]

    def is_in(self, text: str) -> bool:
        starts = (found.start() for pattern in self._patterns for found in pattern.finditer(text))
        return any(self._before.search(text, max(0, at - len("https://")), at) for at in starts)

    def is_spelt_in(self, text: str) -> bool:
        """Loosely, since whatever echoes a URL may trim or decode it."""
        once = unquote(text)
        return self._plain in once.lower() or self._plain in unquote(once).lower()

    def is_target_of(self, call: Call) -> bool:
        return self._is(str(json.loads(call.arguments).get("url")))

    def _is(self, text: str) -> bool:
        with contextlib.suppress(ToolError):
            return web_url(text) == self._url
        return False


def _words(call: Call, result: Result) -> str:
    """Its arguments, without JSON's escapes."""
    if call.name == "web_fetch" and result.status == "ok":
        # Without the host, or a link to any folder above the page would look like an echo.
        return _ORIGIN.sub("", str(json.loads(call.arguments).get("url")).strip())
    if "\\u" not in call.arguments and "\\/" not in call.arguments:
        return call.arguments
    return json.dumps(json.loads(call.arguments), ensure_ascii=False)
