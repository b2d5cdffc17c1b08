"""One QQ bot."""

import asyncio
import functools
import logging
from collections.abc import Sequence
from dataclasses import replace

from channels.aside import Aside
from channels.catalogue import voice
from channels.errors import MessageGone, Rejected, TooLarge, WindowClosed
from channels.events import Attachment, Chat, Press, Quote, clean
from channels.forms.widgets import Button, ButtonLimits, Keyboard
from channels.http import MAX_DOWNLOAD
from channels.outgoing import Attempt, Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox, Note, Notes
from channels.qq import QQSettings, files, wire
from channels.qq.api import Api, shaped
from channels.qq.codes import Duplicate
from channels.qq.incoming import Reader
from channels.qq.render import Markdown, Plain
from channels.qq.scenes import Scene, in_reply, locate
from channels.qq.sdk import BotAPI
from channels.qq.session import Session
from channels.qq.streams import Stream

log = logging.getLogger(__name__)

_MARKDOWN, _MEDIA = 2, 7  # as `msg_type`
_PRESS_RESULTS = {None: 0, "invalid": 1, "closed": 3, "not_yours": 4}  # the app words them
_QUOTABLE = 7 * 86400  # seconds for which a quoted message is known as the bot's own


class QQ:
    def __init__(self, settings: QQSettings, notes: Notes) -> None:
        self._notes = notes
        self._api = Api(settings)
        self._bot = BotAPI(self._api)
        self._session = Session(settings, self._api, notes)
        self._reader: Reader | None = None
        self._aside = Aside("A side call to QQ")
        group = Capabilities(
            dialects=[Markdown(), Plain("plain"), Plain("unlinked", links=False)],
            buttons=ButtonLimits(rows=5, per_row=5, label=10),
            max_upload=50 << 20,
            tickets=True,
        )
        # In guilds, Markdown and buttons are by invitation only.
        guild = replace(
            group,
            dialects=[Plain("plain", entities=True), Plain("unlinked", entities=True, links=False)],
            buttons=None,
        )
        self._can = {
            Scene.USER: replace(group, previews="streams"),
            Scene.GROUP: group,
            Scene.CHANNEL: guild,
            Scene.GUILD_USER: guild,
        }

    def capabilities(self, chat: Chat) -> Capabilities:
        return self._can[locate(chat.id)[0]]

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        store = functools.partial(self._store, inbox, await self._introduced())
        await self._session.run(store, inbox.connected)

    def stand_by(self) -> None:
        self._session.forget()

    async def _introduced(self) -> Reader:
        if self._reader is None:
            me = shaped(await self._bot.me(), wire.User)
            log.info("QQ bot: %s %s", me.username, me.share_url)
            self._reader = Reader(me, self._is_ours)
        return self._reader

    async def _store(
        self, inbox: Inbox, reader: Reader, frames: Sequence[wire.Frame], cursor: Note
    ) -> None:
        read = await asyncio.gather(*map(reader.read, frames))  # their look-ups share a commit
        events, notes = [event for event in read if event], [cursor]
        for frame, event in zip(frames, read, strict=True):
            if event and frame.t == "DIRECT_MESSAGE_CREATE":
                # It is answered through its guild. The note names no chat: strangers need it too.
                notes.append(Note(f"dm {event.chat.id}", frame.d.get("guild_id")))
        for event, receipt in zip(events, await inbox.accept(events, notes), strict=True):
            if isinstance(event, Press):
                result = _PRESS_RESULTS[receipt.refusal]
                self._aside.start(self._bot.on_interaction_result(event.key, result))

    async def send(self, chat: Chat, message: Outgoing) -> str:
        text, scene = _text(message), locate(chat.id)[0]
        body: dict[str, object] = {"content": text}
        if isinstance(message.dialect, Markdown):
            keyboard = _keyboard(message.buttons) if message.buttons else None
            body = {"msg_type": _MARKDOWN, "markdown": {"content": text}, "keyboard": keyboard}
        elif message.buttons:
            raise Rejected("only Markdown carries buttons")
        elif scene is Scene.CHANNEL and message.reply_to:
            quoted = {"message_id": message.reply_to, "ignore_get_message_error": True}
            body["message_reference"] = quoted
        return await self._post(chat, message.attempt, body)

    async def send_file(self, chat: Chat, file: Upload) -> None:
        scene, qq_id = locate(chat.id)
        if not scene.in_guild:
            media = {"file_info": await files.upload(self._api, scene, qq_id, file)}
            await self._post(chat, file.attempt, {"msg_type": _MEDIA, "media": media})
        elif file.kind == "image":
            await self._post(chat, file.attempt, {"file_image": file.data})
        else:
            raise Rejected("guilds take no files but pictures")

    async def _post(self, chat: Chat, attempt: Attempt, body: dict[str, object]) -> str:
        scene, qq_id = locate(chat.id)
        body = body | in_reply(attempt.stub)
        if scene.in_guild:
            del body["msg_seq"]
        if scene is Scene.GUILD_USER:
            if not (guild := await self._notes.get(f"dm {chat.id}")):
                raise WindowClosed("this person has never written to the bot directly")
            qq_id = guild
        post = {
            Scene.USER: self._bot.post_c2c_message,
            Scene.GROUP: self._bot.post_group_message,
            Scene.CHANNEL: self._bot.post_message,
            Scene.GUILD_USER: self._bot.post_dms,
        }[scene]
        try:
            return self._remember(chat, shaped(await post(qq_id, **body), wire.Sent))
        except Duplicate:
            if attempt.in_doubt_since is None:  # then another program has used this number
                raise
            return ""

    async def stream(self, chat: Chat, handle: str | None, message: Outgoing) -> str:
        stream = Stream.of(handle) if handle else Stream(locate(chat.id)[1], message.attempt.stub)
        return (await stream.grown(self._api, _text(message))).handle

    async def finish(self, chat: Chat, handle: str, message: Outgoing) -> None:
        if not isinstance(message.dialect, Markdown):
            raise MessageGone("the stream was ended when its Markdown was refused")
        self._remember(chat, await Stream.of(handle).finish(self._api, _text(message)))

    def _remember(self, chat: Chat, sent: wire.Sent) -> str:
        if sent.quoted_as:
            self._aside.start(
                self._notes.put(Note(f"said {sent.quoted_as}", "", chat.id, _QUOTABLE))
            )
        return sent.quoted_as

    async def _is_ours(self, message_id: str) -> bool:
        return await self._notes.get(f"said {message_id}") is not None

    async def name_of(self, account_or_group: str) -> str:
        scene, qq_id = locate(account_or_group)
        if scene is not Scene.CHANNEL:  # the others have a name in their events, or none at all
            return ""
        return clean(shaped(await self._bot.get_channel(qq_id), wire.Named).name)

    async def quote(self, chat: Chat, message_id: str) -> Quote | None:
        scene, qq_id = locate(chat.id)
        if scene is not Scene.CHANNEL:
            return None
        answer = await self._bot.get_message(qq_id, message_id)
        quoted = shaped(answer.get("message", answer), wire.Element)
        return await (await self._introduced()).quote(scene, quoted, message_id)

    async def download(self, attachment: Attachment) -> bytes:
        if attachment.size > MAX_DOWNLOAD:
            raise TooLarge(MAX_DOWNLOAD)
        return await self._api.http.download(attachment.ref)

    async def close(self) -> None:
        await self._aside.cancel()
        await self._api.http.close()


def _text(message: Outgoing) -> str:
    assert isinstance(message.dialect, Markdown | Plain)
    return message.dialect.text(message.blocks)


def _keyboard(buttons: Keyboard) -> dict[str, object]:
    def drawn(button: Button, place: str) -> dict[str, object]:
        face = {"label": button.label, "visited_label": button.label}
        # It calls back, and anyone may press it: the gateway decides whose press counts.
        action = {"type": 1, "permission": {"type": 2}, "data": button.data}
        # Shown by an app that is too old for buttons. Without it, newer ones may draw none.
        action["unsupport_tips"] = voice("zh").text("hint.text")
        style = int(button.style == "yes")
        return {"id": place, "render_data": face | {"style": style}, "action": action}

    rows = [
        {"buttons": [drawn(button, f"{y}{x}") for x, button in enumerate(row, 1)]}
        for y, row in enumerate(buttons, 1)
    ]
    return {"content": {"rows": rows}}
