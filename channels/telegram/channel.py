"""One Telegram bot."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from aiogram.types import BufferedInputFile
from msgspec import convert

from channels.aside import Aside
from channels.catalogue import LANGUAGES
from channels.errors import BadCredentials, ChannelError, Rejected, TooLarge
from channels.events import Attachment, Chat, Quote, clean
from channels.forms.widgets import ButtonLimits, Keyboard
from channels.outgoing import Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox
from channels.telegram import TelegramSettings, wire
from channels.telegram.api import MAX_DOWNLOAD, Api
from channels.telegram.render import Classic, Json, Plain, Rich
from channels.telegram.updates import KINDS, read_update

log = logging.getLogger(__name__)

_POLL, _DEAD_AFTER = 25, 35  # seconds; a poll is answered even when there is no news
_STYLES = {"plain": {}, "yes": {"style": "success"}, "no": {"style": "danger"}}


class Telegram:
    def __init__(self, settings: TelegramSettings) -> None:
        self._api = Api(settings)
        self._aside = Aside("A side call to Telegram")
        self._announced = False
        self._private = Capabilities(
            dialects=[Rich(), Classic(), Plain()] if settings.rich else [Classic(), Plain()],
            buttons=ButtonLimits(rows=12, per_row=8, label=32),
            edits=True,
            previews="drafts",
            preview_every=1,
            typing_every=4.5,
            max_upload=50 << 20,
        )
        # A group takes 20 messages a minute, edits included; the rest is left for answers.
        self._group = replace(self._private, previews="edits", preview_every=4)

    def capabilities(self, chat: Chat) -> Capabilities:
        return self._group if chat.is_group else self._private

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        try:
            me = convert(await self._api.call("getMe"), wire.User)
        except Rejected as error:
            raise BadCredentials(f"no such bot; check `token` and `api_base` ({error})") from None
        await self._api.call("deleteWebhook")
        self._announce(me, menu)
        # With no offset, Telegram repeats all that it has not seen confirmed. The inbox drops
        # what it already holds. The first poll does not wait, so that a conflict shows at once.
        offset, wait = None, 0
        while True:
            updates = await self._api.call(
                "getUpdates", _DEAD_AFTER, offset=offset, timeout=wait, allowed_updates=KINDS
            )
            inbox.connected()
            read = [(raw, event) for raw in updates if (event := read_update(raw, me))]
            receipts = await inbox.accept([event for _, event in read])
            for (raw, _), receipt in zip(read, receipts, strict=True):
                if query := raw.get("callback_query"):
                    toast = receipt.notice[:200] or None
                    self._aside.start(
                        self._try("answerCallbackQuery", callback_query_id=query["id"], text=toast)
                    )
            # Ids start again at random after a quiet week, so an old offset is not kept.
            offset, wait = updates[-1]["update_id"] + 1 if updates else None, _POLL

    def _announce(self, me: wire.User, menu: Sequence[Command]) -> None:
        if self._announced:
            return
        self._announced = True
        log.info("Telegram bot: https://t.me/%s", me.username)
        if not me.can_read_all_group_messages:
            log.info(
                "In groups, @%s sees only commands and replies. For mentions too, turn off "
                "/setprivacy at @BotFather and add the bot to the group again.",
                me.username,
            )

        async def publish() -> None:
            for language in LANGUAGES:
                listed = [
                    {"command": c.name, "description": c.descriptions[language]} for c in menu
                ]
                code = None if language == "en" else language
                await self._try("setMyCommands", commands=listed, language_code=code)

        self._aside.start(publish())

    async def _try(self, method: str, **parameters: object) -> None:
        try:
            await self._api.call(method, **parameters)
        except ChannelError as error:
            log.debug("%s failed: %s", method, error)

    async def send(self, chat: Chat, message: Outgoing) -> str:
        content = _content(message)
        if message.reply_to:
            quoted = {"message_id": int(message.reply_to), "allow_sending_without_reply": True}
            content["reply_parameters"] = quoted
        method = "sendRichMessage" if "rich_message" in content else "sendMessage"
        sent = await self._api.call(method, **_address(chat), **content)
        return str(sent["message_id"])

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        content = _content(message)
        await self._api.call("editMessageText", chat_id=chat.id, message_id=message_id, **content)

    async def draft(self, chat: Chat, draft_id: int, message: Outgoing) -> None:
        content = _content(message)
        content.pop("link_preview_options", None)
        method = "sendRichMessageDraft" if "rich_message" in content else "sendMessageDraft"
        await self._api.call(method, **_address(chat), **content, draft_id=draft_id, can_stop=True)

    async def typing(self, chat: Chat, about: str | None) -> None:
        await self._api.call("sendChatAction", **_address(chat), action="typing")

    async def send_file(self, chat: Chat, file: Upload) -> None:
        field = "photo" if file.kind == "image" else file.kind
        content = {field: BufferedInputFile(file.data, file.name)}
        await self._api.call(f"send{field.title()}", 300, **_address(chat), **content)

    async def download(self, attachment: Attachment) -> bytes:
        if attachment.size > MAX_DOWNLOAD:
            raise TooLarge(MAX_DOWNLOAD)
        return await self._api.download(attachment.ref)

    async def name_of(self, account_or_group: str) -> str:
        chat = await self._api.call("getChat", chat_id=account_or_group)
        return clean(" ".join(filter(None, map(chat.get, ("title", "first_name", "last_name")))))

    async def quote(self, chat: Chat, message_id: str) -> Quote | None:
        return None  # an update brings its quote with it

    async def close(self) -> None:
        await self._aside.cancel()
        await self._api.close()


def _address(chat: Chat) -> Json:
    # The General topic has id 1, but is addressed without it.
    general = chat.is_group and chat.thread == "1"
    return {"chat_id": chat.id, "message_thread_id": None if general else chat.thread or None}


def _content(message: Outgoing) -> Json:
    assert isinstance(message.dialect, Classic | Rich)
    content = message.dialect.content(message.blocks)
    if "text" in content:  # a preview would have Telegram fetch whatever address a model wrote
        content["link_preview_options"] = {"is_disabled": True}
    if message.buttons:
        content["reply_markup"] = _keyboard(message.buttons)
    return content


def _keyboard(buttons: Keyboard) -> Json:
    rows = [
        [{"text": key.label, "callback_data": key.data, **_STYLES[key.style]} for key in row]
        for row in buttons
    ]
    return {"inline_keyboard": rows}
