"""One try at delivering one outbox row. What goes wrong on the platform is raised to the caller."""

import asyncio
import contextlib
from dataclasses import dataclass
from datetime import datetime

from msgspec import json, structs

from channels.errors import MessageGone, Rejected, ThreadGone
from channels.events import Chat
from channels.protocol import Capabilities, Channel, Editable, Keyboard, Outgoing
from gateway.cards import view
from gateway.config.model import Config
from gateway.delivery.parts import Part, fit, fit_markdown, plainer
from gateway.home import Home
from gateway.store import outbox
from gateway.store.database import Database
from gateway.store.outbox import File, Mail, Post


@dataclass(frozen=True)
class Courier:
    database: Database
    home: Home
    config: Config
    channel: Channel

    async def deliver(self, mail: Mail, post: Post) -> str | None:
        """Return the id of the last message, if it left one."""
        chat = mail.chat.on_platform
        try:
            return await self._deliver(chat, mail, post)
        except ThreadGone:
            # The same people read the chat that the thread was in.
            return await self._deliver(structs.replace(chat, thread=""), mail, post)

    async def _deliver(self, chat: Chat, mail: Mail, post: Post) -> str | None:
        if post.file:
            data = await asyncio.to_thread(self._content, post.file)
            await self.channel.send_file(chat, post.file.name, data)
            return None
        capabilities = self.channel.capabilities(chat)
        if post.only_in_place and not (mail.replaces and capabilities.edits):
            return None
        parts, buttons = await self._parts(post, capabilities)
        stored = mail.parts is not None
        if mail.parts is not None:  # as it was split then, so that the count still means the same
            parts = json.decode(mail.parts, type=list[Part])
        dialects = {dialect.name: dialect for dialect in capabilities.dialects}
        index, message_id = mail.parts_sent, None
        while index < len(parts):
            part, last = parts[index], index == len(parts) - 1
            if len(parts) > 1 and not stored:
                await self.database.run(outbox.set_parts, mail, json.encode(parts).decode())
                stored = True
            try:
                if part.dialect not in dialects:
                    raise Rejected(f"{part.dialect} messages have been switched off")
                reply_to = mail.reply_to if chat.is_group and index == 0 else None
                message = Outgoing(
                    part.blocks, dialects[part.dialect], buttons if last else (), reply_to
                )
                message_id = await place(
                    self.channel, chat, None if index else mail.replaces, message
                )
            except Rejected:
                if not (simpler := plainer(part, capabilities.dialects)):
                    raise
                parts[index : index + 1], stored = simpler, False
                continue
            index += 1
            if not last:
                await self.database.run(outbox.set_parts_sent, mail, index)
        return message_id

    async def _parts(self, post: Post, capabilities: Capabilities) -> tuple[list[Part], Keyboard]:
        if post.card:
            today = datetime.now(self.config.defaults.zone).date()
            blocks, buttons = view.draw(post.card, capabilities.buttons, today)
            return fit(blocks, capabilities.dialects), buttons
        if post.markdown:
            return await fit_markdown(post.markdown, capabilities.dialects), ()
        return fit(post.blocks, capabilities.dialects), ()

    def _content(self, file: File) -> bytes:
        try:
            return (self.home.path / file.ref).read_bytes() if file.ref else file.text.encode()
        except OSError as error:
            raise Rejected(f"its copy cannot be read: {error.strerror}") from None


async def place(channel: Channel, chat: Chat, replaces: str | None, message: Outgoing) -> str:
    """Edit that message if it can be done, else send a new one."""
    if replaces and isinstance(channel, Editable):
        with contextlib.suppress(MessageGone):
            await channel.edit(chat, replaces, message)
            return replaces
    return await channel.send(chat, message)
