"""One try at delivering one outbox row. What goes wrong on the platform is raised to the caller."""

import asyncio
import contextlib
import hashlib
from dataclasses import dataclass, replace
from datetime import datetime

from msgspec import json, structs

from channels.errors import ChannelError, MessageGone, Rejected, ThreadGone, WindowClosed
from channels.events import Chat
from channels.outgoing import Attempt, Outgoing, Upload
from channels.protocol import Capabilities, Channel, Editable, Streaming
from gateway import directory
from gateway.cards import view
from gateway.delivery import quota
from gateway.delivery.pace import NotYet, Pace
from gateway.delivery.parts import Part, fit, fit_markdown, plainer, with_prefix
from gateway.kits.kit import Shop
from gateway.store import outbox
from gateway.store.database import Scope
from gateway.store.outbox import File, Mail, Post


@dataclass(slots=True)
class Courier:
    shop: Shop
    channel: Channel
    mail: Mail
    in_doubt: bool  # the first send of this try may have landed before
    pace: Pace

    @property
    def _scope(self) -> Scope:
        return Scope(self.mail.chat.id)

    async def deliver(self, post: Post) -> str | None:
        """Return the id of the last message, if it left one."""
        asks = post.card is not None and post.card.outcome is None
        if asks:
            await self.shop.database.within(self._scope, outbox.set_on_its_way, self.mail, True)
        try:
            return await self._anywhere(post)
        except (ChannelError, NotYet) as error:
            if asks:
                await self.shop.database.within(
                    self._scope, outbox.set_on_its_way, self.mail, False
                )
            if isinstance(error, WindowClosed):
                await self._say_why_it_waits()
            raise

    async def _say_why_it_waits(self) -> None:
        if last := await self.shop.database.within(
            self._scope, quota.last_word, self.shop.config, self.mail
        ):
            chat, (stub, line) = self.mail.chat.on_platform, last
            can = self.channel.capabilities(chat)
            await self.shop.node.sure()
            await self.channel.send(
                chat,
                Outgoing(with_prefix([line], can), can.dialects[0], attempt=Attempt(stub=stub)),
            )

    async def _anywhere(self, post: Post) -> str | None:
        chat = self.mail.chat.on_platform
        try:
            return await self._deliver(chat, post)
        except ThreadGone:
            # The same people read the chat that the thread was in.
            self.mail = await self._as_stored()
            return await self._deliver(structs.replace(chat, thread=""), post)

    async def _deliver(self, chat: Chat, post: Post) -> str | None:
        can = self.channel.capabilities(chat)
        if post.file:
            await self._send_file(chat, can, post.file)
            self.pace.took(chat.id)
            return None
        if post.only_in_place and not (self.mail.replaces and can.edits):
            return None
        if post.progress and self.mail.replaces and not can.edits:
            return self.mail.replaces
        if post.markdown:
            return await self._send(chat, can, await fit_markdown(post.markdown, can.dialects))
        if post.card is None:
            parts = fit(with_prefix(post.blocks, can), can.dialects)
            if post.progress:  # one message, which is edited as a card is
                return await self._send(chat, can, parts[:1], view.Drawn(post.blocks))
            return await self._send(chat, can, parts)
        face = await directory.named(self.channel, post.card)
        today = datetime.now(self.shop.config.zone(face.timezone)).date()
        while True:
            drawn = view.draw(face, can, today)
            try:
                parts = fit(with_prefix(drawn.blocks, can), can.dialects)
                return await self._send(chat, can, parts, drawn)
            except Rejected:  # every card can be answered with less, in the end by typing
                if not (drawn.sheet or drawn.buttons):
                    raise
                can = (
                    replace(can, sheets=None)
                    if drawn.sheet
                    else replace(can, buttons=None, sheets=None)
                )
                self.mail = self.mail._replace(parts=None, parts_sent=0)

    async def _send(
        self, chat: Chat, can: Capabilities, parts: list[Part], card: view.Drawn | None = None
    ) -> str | None:
        mail = self.mail
        stored = mail.parts is not None
        if mail.parts is not None:  # as it was split then, so that the count still means the same
            parts = json.decode(mail.parts, type=list[Part])
        dialects = {dialect.name: dialect for dialect in can.dialects}
        index, message_id = mail.parts_sent, None
        while index < len(parts):
            part, last = parts[index], index == len(parts) - 1
            if len(parts) > 1 and not stored:
                await self.shop.database.within(
                    self._scope, outbox.set_parts, mail, json.encode(parts).decode(), index
                )
                stored = True
            try:
                if part.dialect not in dialects:
                    raise Rejected(f"{part.dialect} messages have been switched off")
                controls = (card.buttons, card.sheet) if card and last else ((), None)
                reply_to = mail.reply_to if chat.is_group and index == 0 else None
                message = Outgoing(part.blocks, dialects[part.dialect], *controls, reply_to)
                message_id = await self._place(chat, can, index, message, card is not None)
            except Rejected:
                # Where each try costs a reply, a card gives up its controls before its markup.
                costly = can.tickets and card and last and card.buttons
                if costly or not (simpler := plainer(part, can.dialects)):
                    raise
                parts[index : index + 1], stored = simpler, False
                continue
            self.pace.took(chat.id)
            index += 1
            if last or not await self.shop.database.insist_within(
                self._scope, outbox.set_parts_sent, mail, index
            ):
                break
            if self.pace.is_slow(chat.id):
                raise NotYet
        return message_id

    async def _place(
        self, chat: Chat, can: Capabilities, index: int, message: Outgoing, is_card: bool
    ) -> str:
        """In place of the message in the row's slot if that can be done, else as a new one."""
        channel = self.channel
        await self.shop.node.sure()
        if (replaces := self.mail.replaces) and index == 0:
            with contextlib.suppress(MessageGone):
                if not is_card and can.previews == "streams" and isinstance(channel, Streaming):
                    await channel.finish(chat, replaces, message)
                    return replaces
                if can.edits and isinstance(channel, Editable):
                    await channel.edit(chat, replaces, message)
                    return replaces
        shape = (index, message.dialect.name, len(message.buttons), bool(message.sheet))
        attempt = await self._attempt(can, shape)
        await self.shop.node.sure()  # again, since that can wait for the database
        return await channel.send(chat, replace(message, attempt=attempt))

    async def _send_file(self, chat: Chat, can: Capabilities, file: File) -> None:
        try:
            data = (
                await asyncio.to_thread((self.shop.home.path / file.ref).read_bytes)
                if file.ref
                else file.text.encode()
            )
        except OSError as error:
            raise Rejected(f"its copy cannot be read: {error.strerror}") from None
        for kind in dict.fromkeys([file.kind, "document"]):
            try:
                attempt = await self._attempt(can, kind)
                await self.shop.node.sure()
                await self.channel.send_file(chat, Upload(file.name, data, kind, attempt))
                return
            except Rejected:
                if kind == "document":
                    raise

    async def _attempt(self, can: Capabilities, shape: object) -> Attempt:
        mail = self.mail
        # With the time, since another home has the same row ids and may share the account.
        key = hashlib.sha256(repr((mail.id, mail.created_at, shape)).encode()).hexdigest()[:24]
        since = mail.created_at if self.in_doubt else None
        if not can.tickets:
            return Attempt(key, None, since)
        stub = await self.shop.database.within(self._scope, quota.stub_for, mail, key)
        if stub is None and not can.speaks_first:
            raise WindowClosed("the chat has not spoken lately")
        return Attempt(key, stub, since)

    async def _as_stored(self) -> Mail:
        stored = await self.shop.database.within(self._scope, outbox.next_for, self.mail.chat.id)
        return stored if stored and stored.id == self.mail.id else self.mail
