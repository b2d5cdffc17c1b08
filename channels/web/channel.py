"""The gateway's side of the web chat. To send is to write in the transcript that pages read."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path

from aiohttp import web

from channels import pages
from channels.errors import MessageGone, Rejected, Unavailable, Unreachable
from channels.events import Attachment, Chat
from channels.forms.widgets import ButtonLimits, Input
from channels.markdown.blocks import Block, Code, Paragraph, Span, Table
from channels.outgoing import Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox, Notes, Others
from channels.web.api import Api
from channels.web.files import MAX_FILE, Shelf
from channels.web.transcript import Entry, Transcript, busy
from channels.web.visitors import Door


class Nodes:
    """The dialect of the page, which draws every block. The limit keeps streaming cheap."""

    name = "nodes"
    max_chars = 16_000

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        return [block]

    def cost(self, block: Block) -> float:
        match block:
            case Paragraph():
                size = _length(block.spans)
            case Code():
                size = len(block.text)
            case Table():
                size = sum(_length(c) + 1 for row in (block.header, *block.rows) for c in row)
            case _:
                size = 10
        return size / self.max_chars


def _length(spans: Sequence[Span]) -> int:
    """One address can stand behind many links, so it counts too."""
    return sum(len(span.text) + min(len(span.url), 2000) for span in spans)


class WholeForms:
    dialog = False

    def cost(self, item: Input) -> float:
        return 0


_CAPABILITIES = Capabilities(
    dialects=[Nodes()],
    buttons=ButtonLimits(rows=12, per_row=7, label=100),
    sheets=WholeForms(),
    edits=True,
    previews="streams",
    preview_every=0.15,
    previews_per_second=50,
    typing_every=1.5,
    max_upload=MAX_FILE,
)


class WebChat:
    def __init__(self, notes: Notes) -> None:
        self._door = Door(notes)
        self._transcript = Transcript(notes)
        self._api: Api | None = None

    def capabilities(self, chat: Chat) -> Capabilities:
        return _CAPABILITIES

    def serve_with(self, others: Others, name: str) -> None:
        company = self._transcript.company
        company.others, company.channel = others, name

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        api = self._api = Api(inbox, menu, self._door, self._transcript)
        inbox.connected()
        try:
            with self._transcript.company.stirring(self._transcript.wake):
                await asyncio.Event().wait()
        finally:
            api.close()

    async def serve(self, request: web.Request, path: str) -> web.StreamResponse:
        if not path.startswith(("api/", "files/")):
            return await pages.serve(
                request, Path(__file__).with_name("static"), path or "index.html"
            )
        if self._api is None:
            raise web.HTTPServiceUnavailable
        return await self._api.serve(request, path)

    async def send(self, chat: Chat, message: Outgoing) -> str:
        return await self._transcript.add(chat.id, _entry(message))

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        if not await self._transcript.replace(chat.id, message_id, _entry(message)):
            raise MessageGone

    async def stream(self, chat: Chat, handle: str | None, message: Outgoing) -> str:
        entry, sign = _entry(message, growing=True), busy(chat.id, True)
        if handle is None:
            return await self._transcript.add(chat.id, entry, sign)
        if not await self._transcript.replace(chat.id, handle, entry, sign):
            raise MessageGone
        return handle

    async def finish(self, chat: Chat, handle: str, message: Outgoing) -> None:
        entry, sign = _entry(message), busy(chat.id, False)
        if not await self._transcript.replace(chat.id, handle, entry, sign):
            raise MessageGone

    async def typing(self, chat: Chat, about: str | None) -> None:
        await self._transcript.put(chat.id, busy(chat.id, True))

    async def done_typing(self, chat: Chat, about: str | None) -> None:
        await self._transcript.put(chat.id, busy(chat.id, False))

    async def send_file(self, chat: Chat, file: Upload) -> None:
        shelf, key = await self._shelf(chat.id), file.attempt.key
        try:
            kept = await asyncio.to_thread(shelf.write, key, file.name, file.data)
        except OSError as error:
            raise Unavailable(f"the file cannot be stored: {error.strerror}") from None
        await self._transcript.add(chat.id, Entry(key, files=[kept]))

    async def download(self, attachment: Attachment) -> bytes:
        chat, _, file_id = attachment.ref.partition("/")
        shelf = await self._shelf(chat)
        try:
            return await asyncio.to_thread((shelf.folder / file_id).read_bytes)
        except OSError as error:
            raise Rejected(f"the file is no longer kept: {error.strerror}") from None

    async def close(self) -> None:
        self._api = None

    async def _shelf(self, chat: str) -> Shelf:
        if self._api is None:
            raise Unavailable("the web chat has not started")
        if (shelf := await self._api.shelf(chat)) is None:
            raise Unreachable("the person is not admitted")
        return shelf


def _entry(message: Outgoing, growing: bool = False) -> Entry:
    return Entry(
        message.attempt.key,
        blocks=message.blocks,
        buttons=message.buttons,
        sheet=message.sheet,
        growing=growing,
    )
