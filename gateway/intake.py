"""Makes a message whole before the model reads it: its speaker, its quote and its files."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass, field

from msgspec import structs

from channels.catalogue import Problem
from channels.errors import TooLarge
from channels.events import Attachment
from channels.protocol import Channel
from gateway import directory, queueing, spending, uploads
from gateway.access import Seat
from gateway.home import Home
from gateway.store import inbox, people
from gateway.store.database import Database, Scope
from gateway.store.inbox import Letter, Queued
from runtime.entries import Enclosure, Picture
from runtime.media.pdf import read_pdf
from runtime.media.speech import MAX_VOICE, Listener, Untranscribed
from runtime.providers.models import Charge
from runtime.workspace import Full

log = logging.getLogger(__name__)

_SHOWN = 20_000  # characters of a document; the agent reads the rest with its tools


@dataclass
class Intake:
    """For one message."""

    database: Database
    home: Home
    channel: Channel
    listener: Listener
    seat: Seat
    prefix: str  # of a path into the private workspace
    _problems: list[Problem] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _spoken: list[str] = field(default_factory=list)
    _pictures: list[Picture] = field(default_factory=list)
    _enclosures: list[Enclosure] = field(default_factory=list)

    async def complete(self, queued: Queued) -> list[Problem]:
        """Return what to tell its sender."""
        letter = await self._with_context(queued)
        for attachment in letter.attachments:
            await self._take(attachment)
        said = structs.replace(
            letter.input,
            text="\n".join([*self._spoken, letter.input.text]).strip(),
            notes=(*letter.input.notes, *self._notes),
            pictures=tuple(self._pictures),
            enclosures=tuple(self._enclosures),
        )
        whole = Letter(letter.message_id, said)
        await self.database.insist_within(Scope(queued.chat_id), inbox.rewrite, queued.id, whole)
        await asyncio.sleep(max(0, letter.album_until - time.time()))
        return self._problems

    async def _with_context(self, queued: Queued) -> Letter:
        letter, chat = queued.letter, self.seat.chat
        name = self.seat.person.name
        if (
            letter.unnamed
            and not name
            and (name := await directory.name_of(self.channel, queued.account))
        ):
            await self.database.run(people.meet, chat.channel, queued.account, name, "")
        if letter.unnamed and name:
            letter = structs.replace(letter, input=structs.replace(letter.input, speaker=name))
        if letter.quoted_id:
            quote = await directory.quote(self.channel, chat.on_platform, letter.quoted_id)
            if quote:
                return queueing.quoting(letter, quote)
            self._notes.append("This replies to a message that could not be fetched.")
        return letter

    async def _take(self, attachment: Attachment) -> None:
        name = uploads.safe_name(attachment.name)
        try:
            data = await uploads.download(self.channel, attachment)
            path = await self._save(name, data)
        except Exception as error:  # noqa: BLE001 - the message is answered whatever befell its file
            log.warning("An attachment was not saved: %r", error)
            limit = error.limit >> 20 if isinstance(error, TooLarge) else 0
            cause = "too_large" if limit else "no_room" if isinstance(error, Full) else "lost"
            self._problems.append(Problem(f"file.{cause}", name=name, limit=limit))
            self._notes.append(
                f"The attachment {name} could not be saved. The person has been told."
            )
            return
        fate = f"saved as {path}" if path else f"{name}, not saved because this person is a guest"
        self._notes.append(f"Attachment {fate} ({len(data):,} bytes)")
        try:
            await (self._hear(name, data) if attachment.voice else self._show(path or name, data))
        except ValueError as error:
            self._notes.append(f"Its content cannot be shown: {error}.")

    async def _save(self, name: str, data: bytes) -> str:
        if self.seat.trust == "guest":
            return ""
        folder = self.home.peer(self.seat.peer.id)
        limit = self.seat.config.sandbox.workspace_mb << 20
        return self.prefix + await asyncio.to_thread(uploads.save, folder, name, data, limit)

    async def _hear(self, name: str, data: bytes) -> None:
        tab: list[Charge] = []
        try:
            is_billed = self.listener.model is not None
            if is_billed and await self.database.read(spending.is_spent, self.seat):
                raise Untranscribed("budget")
            self._spoken.append(await self.listener.transcribe(name, data, tab.append))
            self._notes.append("The message is a transcript of that voice note.")
        except Untranscribed as error:
            log.warning("A voice note was not transcribed (%s)", error)
            self._problems.append(Problem(f"voice.{error.trouble}", limit=MAX_VOICE >> 20))
            self._notes.append("It could not be transcribed. The person has been told.")
        finally:
            if tab:
                await self.database.insist_within(
                    Scope(self.seat.chat.id), spending.charge, self.seat, tab
                )

    async def _show(self, path: str, data: bytes) -> None:
        if data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
            pdf = await read_pdf(data, self.seat.peer.id)
            if pdf.problem:
                raise ValueError(pdf.problem)
            self._pictures += pdf.pictures
            whole = ""
            if len(pdf.text) > _SHOWN:
                with contextlib.suppress(Full):
                    whole = await self._save(uploads.safe_name(f"{path}.txt"), pdf.text.encode())
            self._enclose(path, pdf.text, whole)
            return
        found = await asyncio.to_thread(_recognised, data)
        if found == []:
            raise ValueError(
                "it is no picture, PDF or UTF-8 text (read_file takes other encodings)"
            )
        if isinstance(found, list):
            self._pictures += found
        elif found:
            self._enclose(path, found, path if self.seat.trust != "guest" else "")

    def _enclose(self, path: str, text: str, whole: str) -> None:
        shown = self.seat.config.redact(text[: _SHOWN + 1000])[:_SHOWN]
        if len(text) > _SHOWN:
            shown += f"\n[Cut short. All of it is in {whole}]" if whole else "\n[Cut short.]"
        self._enclosures.append(Enclosure(path, shown))


def _recognised(data: bytes) -> list[Picture] | str:
    from runtime.media.pictures import read_in_strips

    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    return read_in_strips(data) if "\0" in text else text.replace("\r\n", "\n").strip()
