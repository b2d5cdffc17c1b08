"""One WeChat bot."""

import asyncio
import contextlib
import time
from collections.abc import Mapping, Sequence

from channels.errors import ChannelError, Rejected, WindowClosed
from channels.events import Attachment, Chat, Message, Quote
from channels.outgoing import Attempt, Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox, Note, Notes
from channels.wechat import WeChatSettings, wire
from channels.wechat.account import Account, Keyring
from channels.wechat.api import Api, Declined, Failed, Stale
from channels.wechat.files import Files
from channels.wechat.indicator import Indicator
from channels.wechat.quotes import Quotes
from channels.wechat.render import Markdown, readable, render
from channels.wechat.updates import read_message

_HOLD = 35.0  # seconds that a poll is held, until the server names another time
_FINISHED = 2  # `message_state`
_CAPABILITIES = Capabilities(
    dialects=[Markdown()], typing_every=5, max_upload=50 << 20, tickets=True, speaks_first=False
)


class WeChat:
    def __init__(self, settings: WeChatSettings, notes: Notes) -> None:
        self._notes = notes
        self._api = Api(settings)
        self._keyring = Keyring(notes)
        self._files = Files(self._api, settings.cdn_base)
        self._indicator = Indicator(self._api, notes)
        self._quotes = Quotes(notes)
        self._announced: Account | None = None

    def capabilities(self, chat: Chat) -> Capabilities:
        return _CAPABILITIES

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        while True:
            account = await self._keyring.current()
            # Optional, but it shows that the link works long before an idle poll does.
            with contextlib.suppress(ChannelError):
                await self._api.call(account, "msg/notifystart", wire.Nothing, 10)
                self._announced = account
                inbox.connected()
            try:
                await self._receive(account, inbox)
            except Stale:
                raise await self._keyring.refused(account) from None

    def stand_by(self) -> None:
        self._announced = None  # so it never says that the bot has stopped, while another serves it
        self._indicator.forget()

    async def _receive(self, account: Account, inbox: Inbox) -> None:
        """Until somebody signs in anew. Polling with a cursor acknowledges all before it."""
        cursor_key = f"cursor {account.bot_id}"
        cursor, hold = await self._notes.get(cursor_key) or "", _HOLD
        while await self._keyring.current() == account:
            began, dead_after = time.monotonic(), hold * 1.25 + 2
            updates = await self._api.call(
                account, "getupdates", wire.Updates, dead_after, get_updates_buf=cursor
            )
            inbox.connected()
            hold = max(updates.longpolling_timeout_ms, 0) / 1000 or hold
            events = [e for raw in updates.msgs or () if (e := read_message(raw, account.bot_id))]
            notes = []
            for index, event in enumerate(events):
                if event.ticket:
                    notes += self._indicator.heard(account, event.chat.id, event.ticket)
                if isinstance(event, Message):
                    events[index] = await self._quotes.settled(event)
            notes += [self._quotes.heard(event) for event in events if isinstance(event, Message)]
            before, cursor = cursor, updates.get_updates_buf or cursor
            if cursor != before:
                notes.append(Note(cursor_key, cursor))
            await inbox.accept(events, notes)
            if cursor == before:  # a server that does not hold the poll must not be hammered
                await asyncio.sleep(max(0, began + 1 - time.monotonic()))

    async def send(self, chat: Chat, message: Outgoing) -> str:
        item = {"type": wire.TEXT, "text_item": {"text": render(message.blocks)}}
        return await self._send(chat, item, message.attempt, readable(message.blocks))

    async def send_file(self, chat: Chat, file: Upload) -> None:
        try:
            item = await self._files.upload(await self._keyring.current(), chat.id, file)
        except Failed as error:  # some accounts always get this, and their answers wait behind it
            raise Rejected(str(error)) from None
        await self._send(chat, item, file.attempt, file.name)

    async def _send(
        self, chat: Chat, item: Mapping[str, object], attempt: Attempt, quotable: str
    ) -> str:
        if attempt.stub is None:
            raise WindowClosed("a WeChat bot cannot speak first")
        message = {
            "from_user_id": "",
            "to_user_id": chat.id,
            "client_id": attempt.key,
            "message_type": wire.FROM_BOT,
            "message_state": _FINISHED,
            "context_token": attempt.stub.token,
            "item_list": [item],
        }
        account = await self._keyring.current()
        try:
            sent = await self._api.call(account, "sendmessage", wire.Sent, msg=message)
        except (Declined, Stale) as error:
            if isinstance(error, Stale):
                await self._keyring.check_not_refused(account)
            raise WindowClosed(str(error)) from None
        if not sent.message_id:
            return attempt.key
        self._quotes.said(chat, str(sent.message_id), quotable)
        return str(sent.message_id)

    async def typing(self, chat: Chat, about: str | None) -> None:
        await self._indicator.show(await self._keyring.current(), chat.id)

    async def done_typing(self, chat: Chat, about: str | None) -> None:
        await self._indicator.hide(await self._keyring.current(), chat.id)

    async def name_of(self, account_or_group: str) -> str:
        return ""  # a bot is never told

    async def quote(self, chat: Chat, message_id: str) -> Quote | None:
        return await self._quotes.find(chat, message_id)

    async def download(self, attachment: Attachment) -> bytes:
        return await self._files.download(attachment)

    async def close(self) -> None:
        await self._quotes.close()
        if self._announced:
            with contextlib.suppress(ChannelError):
                await self._api.call(self._announced, "msg/notifystop", wire.Nothing, 1)
        await self._api.http.close()
