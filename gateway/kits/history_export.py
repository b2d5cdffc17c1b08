"""`/export`: the conversation as Markdown, in which nobody's words are markup."""

import asyncio
import re
from collections.abc import Iterator, Sequence

from channels.catalogue import Problem, Voice, shorten
from gateway.kits.kit import ChatContext, Told
from gateway.store import conversations, listing
from gateway.store.outbox import File, Post
from runtime.entries import Ended, Entry, Handout, Input, Recorded, Reply, Result, Summary
from runtime.redact import Redactor

_ENTRIES = 100  # read at once
_PART = 20 << 20  # bytes; one is in memory at a time
_MARKUP = re.compile(r"[\\`*_\[\]<>&#~|$@]|:(?=//)|(?<=www)\.")


async def export(context: ChatContext, words: str) -> Told:
    seat, conversation, read = context.seat, context.conversation, context.shop.database.read
    if seat.trust == "guest":
        raise Problem("access.guest")
    if not context.max_upload:
        raise Problem("export.no_files")
    if not (listed := await read(listing.get, seat.peer.id, conversation.id)):
        raise Problem("export.nothing")
    writer, room = _Writer(seat.voice, seat.config.redact), min(context.max_upload, _PART)
    parts: list[Handout] = []
    part = bytearray(writer.heading(1, listed.title).encode())

    def hand_out() -> None:
        parts.append(context.hand_out("", bytes(part)))
        part.clear()

    def write(recorded: Sequence[Recorded]) -> None:
        for *_, entry in recorded:
            for section in map(str.encode, writer.sections(entry)):
                if len(section) > room:
                    raise Problem("export.too_large", limit=f"{room:,}")
                if len(part) + len(section) > room:
                    hand_out()
                part.extend(section)

    for after in range(0, conversation.head, _ENTRIES):
        until = min(after + _ENTRIES, conversation.head)
        await asyncio.to_thread(
            write, await read(conversations.read, conversation.id, after, until)
        )
    await asyncio.to_thread(hand_out)
    name, count = f"conversation-{context.today}", len(parts)
    if count == 1:
        return Told([Post(file=File(f"{name}.md", seat.language, parts[0].ref))])
    files = [File(f"{name}-{n}.md", seat.language, each.ref) for n, each in enumerate(parts, 1)]
    notice = Post(blocks=[seat.voice.line("export.parts", count=count)])
    return Told([notice, *(Post(file=file) for file in files)])


class _Writer:
    def __init__(self, voice: Voice, redact: Redactor) -> None:
        self._voice, self._redact = voice, redact
        self._tools: dict[str, str] = {}  # by call, until its result

    def heading(self, level: int, text: str) -> str:
        text = _MARKUP.sub(r"\\\g<0>", shorten(self._redact(text), 120))
        return f"{'#' * level} {text}\n\n"

    def sections(self, entry: Entry) -> Iterator[str]:
        say = self._voice.text
        match entry:
            case Input():
                yield self._section(
                    2, f"{entry.speaker or say('export.you')} · {entry.time}", entry.text
                )
                if entry.quote:
                    yield self._section(3, say("export.quote"), entry.quote)
                if entry.notes:
                    yield self._section(3, say("export.note"), "\n".join(entry.notes))
                for file in entry.enclosures:
                    yield self._section(3, file.name, file.text)
            case Reply():
                yield self._section(2, say("export.agent"), entry.text)
                for call in entry.calls:
                    self._tools[call.id] = call.name
                    yield self._section(3, say("export.call", tool=call.name), call.arguments)
            case Result() if tool := self._tools.pop(entry.call, ""):
                yield self._section(3, say("export.result", tool=tool), entry.text)
            case Result() if entry.text:  # of a command
                yield self._section(2, say("export.note"), entry.text)
            case Summary():
                yield self._section(2, say("export.summary"), entry.text)
            case Ended():  # its detail can name the operator's account
                yield self.heading(2, say("export.ended"))

    def _section(self, level: int, title: str, text: str) -> str:
        text = self._redact(text)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return self.heading(level, title) + (f"{fence}text\n{text}\n{fence}\n\n" if text else "")
