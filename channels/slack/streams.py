"""Replies that grow in a thread: as a native stream where Slack allows it, else by edits.

A stream takes only Markdown, and only more of it. So it is a preview, and ends with an edit
that puts the exact blocks in its place.
"""

import contextlib
import re
import time
from collections.abc import Sequence

from channels.errors import RateLimited, Rejected
from channels.events import Chat
from channels.markdown.blocks import BOLD, CODE, ITALIC, STRIKE, Block, Code, Paragraph, Span, Table
from channels.markdown.lowering import backticks_around, fenced
from channels.markdown.tables import as_text
from channels.outgoing import Outgoing
from channels.slack.api import Api
from channels.slack.posting import Poster
from channels.slack.reading import Said

OPEN = "stream:"  # starts the handle of a stream; any other handle is an ordinary message's id

_LONGEST = 6000  # characters, so that 12,000 UTF-16 units hold them
_MOST_OPEN = 200  # far more than Slack lets start in a stream's lifetime
_EDIT_EVERY = 3  # seconds, over all threads: answers need the rest of 50 edits a minute
_MARKS = {BOLD: "**", ITALIC: "*", STRIKE: "~~"}
_MARKUP = re.compile(r"[\\`*_~\[\]&#]")
# Inside whatever Slack could take for a mention, or for an address to fetch a preview of.
_LIVE = re.compile(r"(?<=<)(?=\S)|(?<=[@.:])(?=[\w/])")


class Streams:
    def __init__(self, api: Api, poster: Poster) -> None:
        self._api = api
        self._poster = poster
        self._shown: dict[tuple[str, str], str] = {}  # by chat and handle
        self._start_after = self._edit_after = 0.0  # on the monotonic clock

    async def show(self, chat: Chat, handle: str | None, message: Outgoing) -> str:
        if handle is None:
            return await self._start(chat, message) or await self._poster.send(chat, message)
        if handle.startswith(OPEN):
            if await self._append(chat, handle, as_markdown(message.blocks)):
                return handle
        elif time.monotonic() < self._edit_after:
            return handle
        self._edit_after = time.monotonic() + _EDIT_EVERY
        await self.finish(chat, handle, message)
        return handle.removeprefix(OPEN)

    async def finish(self, chat: Chat, handle: str, message: Outgoing) -> None:
        ts = handle.removeprefix(OPEN)
        if handle.startswith(OPEN):  # an open stream refuses edits
            self._shown.pop((chat.id, handle), None)
            channel = await self._poster.address(chat)
            with contextlib.suppress(Rejected):  # Slack ends it by itself after a few minutes
                await self._api.call("chat.stopStream", channel=channel, ts=ts)
        await self._poster.edit(chat, ts, message)

    async def _start(self, chat: Chat, message: Outgoing) -> str | None:
        asker, text = Said.parse(message.reply_to), as_markdown(message.blocks)
        if time.monotonic() < self._start_after or (chat.is_group and not asker.user):
            return None
        try:
            started = await self._api.call(
                "chat.startStream",
                channel=await self._poster.address(chat),
                thread_ts=chat.thread,
                markdown_text=text,
                recipient_user_id=asker.user or None,
                recipient_team_id=asker.team or None,
            )
        except RateLimited as error:
            self._start_after = time.monotonic() + error.seconds
            return None
        except Rejected:  # not every workspace or kind of chat has streams
            return None
        handle = f"{OPEN}{started['ts']}"
        self._shown[chat.id, handle] = text
        if len(self._shown) > _MOST_OPEN:
            del self._shown[next(iter(self._shown))]
        return handle

    async def _append(self, chat: Chat, handle: str, text: str) -> bool:
        """False if the stream cannot come to show this text."""
        # Taken out meanwhile: after a lost answer, as after a restart, what it shows is unknown.
        shown = self._shown.pop((chat.id, handle), None)
        if shown is None or not text.startswith(shown):
            return False
        if more := text[len(shown) :]:
            place = {"channel": await self._poster.address(chat), "ts": handle.removeprefix(OPEN)}
            try:
                await self._api.call("chat.appendStream", **place, markdown_text=more)
            except RateLimited:
                text = shown
            except Rejected:
                return False
        self._shown[chat.id, handle] = text
        return True


def as_markdown(blocks: Sequence[Block]) -> str:
    """More text only ever adds to the end. Links wait for the last edit."""
    return _LIVE.sub("\u200b", "\n\n".join(map(_block, blocks)))[:_LONGEST]


def _block(block: Block) -> str:
    match block:
        case Table():
            return "\n\n".join(map(_block, as_text(block)))
        case Code():
            return fenced(block.text, block.language)
        case Paragraph():
            text = "".join(map(_span, block.spans))
            text = f"{'#' * block.heading} {text}" if block.heading else text
            return "> " + text.replace("\n", "\n> ") if block.quoted else text
    return "---"


def _span(span: Span) -> str:
    if span.style & CODE:
        fence, gap = backticks_around(span.text, 1), " " * ("`" in span.text)
        return f"{fence}{gap}{span.text}{gap}{fence}"
    text = _MARKUP.sub(r"\\\g<0>", span.text)
    marks = "".join(mark for bit, mark in _MARKS.items() if span.style & bit)
    words = text.strip()  # a mark beside a space is not one
    return text.replace(words, f"{marks}{words}{marks[::-1]}", 1) if words else text
