"""A chat on standard input and output."""

import asyncio
import itertools
import shutil
import sys
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.application import in_terminal
from prompt_toolkit.completion import WordCompleter

from channels.catalogue import voice
from channels.errors import Rejected
from channels.events import Attachment, Chat, Message, Sender
from channels.outgoing import Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox
from channels.terminal import OPERATOR
from channels.terminal.render import Screen


class Terminal:
    def __init__(self, language: str) -> None:
        self._language = language
        self._voice = voice(language)
        self._interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._screen = Screen(colour=self._interactive)
        self._session: PromptSession[str] | None = None
        self._preview = ""  # drawn as part of the prompt, so typing goes on while it streams
        self._capabilities = Capabilities(
            dialects=[self._screen],
            previews="drafts" if self._interactive else None,
            preview_every=0.1,
            typing_every=1 if self._interactive else None,
            max_upload=50 << 20,
        )

    def capabilities(self, chat: Chat) -> Capabilities:
        return self._capabilities

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        inbox.connected()
        await (self._converse(inbox, menu) if self._interactive else self._follow_script(inbox))

    async def _converse(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        commands = {f"/{command.name}": command.descriptions[self._language] for command in menu}
        completer = WordCompleter(list(commands), meta_dict=commands, sentence=True)
        self._session = PromptSession(
            self._prompt,
            completer=completer,
            complete_while_typing=False,
            erase_when_done=True,
            reserve_space_for_menu=0,
        )
        await self._print(self._screen.draw([self._voice.line("terminal.welcome")]))
        while True:
            try:
                text = await self._session.prompt_async(handle_sigint=False)
            except KeyboardInterrupt:
                text = "/stop"
            except EOFError:
                return
            if text.strip().lower() in ("/exit", "/quit"):
                return
            await self._print(f"› {text}\n\n")
            await self._say(inbox, text)

    def _prompt(self) -> ANSI:
        room = max(1, shutil.get_terminal_size().lines - 3)
        return ANSI("".join(self._preview.splitlines(keepends=True)[-room:]) + "› ")

    async def _follow_script(self, inbox: Inbox) -> None:
        """Each line waits for the answer to the one before, as a person's would."""
        await inbox.drained()
        while line := await _read_line():
            await self._say(inbox, line)
            await inbox.drained()

    async def _say(self, inbox: Inbox, text: str) -> None:
        # Bytes that are not text arrive as surrogates, which cannot be stored.
        if text := text.encode(errors="replace").decode().strip("\ufeff \t\r\n"):
            key, sender = uuid.uuid4().hex, Sender(OPERATOR, OPERATOR, self._language)
            message = Message(key=key, chat=Chat(OPERATOR), sender=sender, id=key, text=text)
            await inbox.accept([message])

    async def send(self, chat: Chat, message: Outgoing) -> str:
        drawn = await asyncio.to_thread(self._screen.draw, message.blocks)
        self._show_preview("")
        await self._print(drawn)
        return uuid.uuid4().hex

    async def draft(self, chat: Chat, draft_id: int, message: Outgoing) -> None:
        self._show_preview(self._screen.draw(message.blocks))

    async def typing(self, chat: Chat, about: str | None) -> None:
        self._show_preview(self._preview or "…\n\n")

    def _show_preview(self, text: str) -> None:
        self._preview = text
        if self._session:
            self._session.app.invalidate()

    async def _print(self, text: str) -> None:
        async with in_terminal():
            print(text, end="", flush=True)

    async def send_file(self, chat: Chat, file: Upload) -> None:
        try:
            path = await asyncio.to_thread(_save, Path(file.name), file.data)
        except OSError as error:
            raise Rejected(str(error)) from None
        await self.send(
            chat, Outgoing([self._voice.line("terminal.saved", path=path)], self._screen)
        )

    async def download(self, attachment: Attachment) -> bytes:
        raise Rejected("the terminal has no attachments")

    async def close(self) -> None:
        self._session = None


def _save(name: Path, data: bytes) -> Path:
    """Into a folder of its own: a name that a model chose must not become a project's file."""
    folder = Path("peergate-files").absolute()
    folder.mkdir(exist_ok=True)
    numbered = (name.with_stem(f"{name.stem}-{n}") for n in itertools.count(2))
    path = next(p for n in itertools.chain([name], numbered) if not (p := folder / n).exists())
    path.write_bytes(data)
    return path


async def _read_line() -> str:
    """In a daemon thread, because a blocked read cannot be cancelled and must not delay exit."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        line = sys.stdin.buffer.raw.readline()  # type: ignore[union-attr]
        loop.call_soon_threadsafe(lines.put_nowait, line.decode(errors="replace"))

    threading.Thread(target=read, daemon=True).start()
    return await lines.get()
