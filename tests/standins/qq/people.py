"""What people do in the QQ app, and the events that it causes."""

import asyncio
import html
from datetime import UTC, datetime

from .. import platform
from ..serving import PATIENCE
from .chats import Message, new_id

NOTICES = {0: "", 1: "操作失败", 2: "操作频繁", 3: "重复操作", 4: "没有权限", 5: "仅管理员操作"}

_BOT_IN_GROUPS = "B0" * 16  # not the id that it has elsewhere


class Person(platform.Person):
    """In a guild, the same human is another `Person`."""

    def __init__(self, server, name, chat, is_bot):
        super().__init__(chat.id, name, chat)
        self._server, self._qq_id, self._is_bot = server, chat.qq_id, is_bot

    def says(self, text, chat=None, reply_to=None, **fields):
        return self._post(text, chat or self.chat, reply_to, **fields)

    def mentions(self, text, chat, reply_to=None):
        return self._post(text, chat, reply_to, to_bot=True)

    def mentions_everyone(self, text, chat):
        everyone = {"scope": "all", "is_you": True, "username": "全体成员"}
        return self._post(f"<@all> {text}", chat, mentions=[everyone])

    def sends_file(self, name, data, chat=None):
        return self._post("", chat or self.chat, attachments=[self._attach("file", name, data)])

    def sends_photos(self, *images):
        photos = [self._attach("image/png", f"{new_id()}.png", image) for image in images]
        return [self._post("", self.chat, attachments=[photo]) for photo in photos][-1]

    def sends_voice(self, data, transcript=""):
        voice = self._attach("voice", f"{new_id()}.amr", b"\x02#!SILK_V3")
        voice |= {"voice_wav_url": self._server.files.offer(data), "asr_refer_text": transcript}
        return self._post("", self.chat, attachments=[voice])

    async def presses(self, label, card, times=1):
        chat, results = card.chat, []
        shown = label if label in card.buttons else next(t for t in card.labels if label in t)
        who = {"chat_type": 2, "user_openid": self._qq_id}
        if chat.scene == "group":
            who = {"chat_type": 1, "group_openid": chat.qq_id, "group_member_openid": self._qq_id}
        for _ in range(times):
            results.append(asyncio.get_running_loop().create_future())
            self._server.presses[press_id := new_id()] = results[-1]
            data = {"type": 11, "resolved": {"button_data": card.buttons[shown]}}
            self._cause("INTERACTION_CREATE", chat, id=press_id, type=11, data=data, **who)
        return NOTICES[(await asyncio.wait_for(asyncio.gather(*results), PATIENCE))[-1]]

    def adds_bot(self, group):
        self._cause("GROUP_ADD_ROBOT", group, **self._as_admin(group))

    def allows_proactive(self, chat=None):
        (chat or self.chat).takes_proactive = True
        if chat:
            self._cause("GROUP_MSG_RECEIVE", chat, **self._as_admin(chat))
        else:
            self._cause("C2C_MSG_RECEIVE", self.chat, openid=self._qq_id)

    def _as_admin(self, group):
        return {"group_openid": group.qq_id, "op_member_openid": self._qq_id}

    def _cause(self, kind, chat, **data):
        chat.open_window("event_id", event_id := new_id(f"{kind}:"))
        self._server.socket.dispatch(kind, data, event_id)

    def _attach(self, content_type, name, data):
        url = self._server.files.offer(data)
        return {"content_type": content_type, "filename": name, "size": len(data), "url": url}

    def _post(self, text, chat, reply_to=None, to_bot=False, **fields):
        author = {"id": self._qq_id, "username": self.name, "bot": self._is_bot}
        message = Message(
            chat=chat, id=new_id("ROBOT1.0_"), from_bot=False, text=text, author=author
        )
        message.attachments = fields.get("attachments", [])
        self._server.messages[message.id] = chat.add(message)
        shape = self._in_guild if chat.in_guild else self._in_qq
        kind, data = shape(message, reply_to, to_bot)
        if kind:
            data |= {"id": message.id, "timestamp": datetime.now(UTC).isoformat()} | fields
            message.event = (kind, data)
            chat.open_window("msg_id", message.id)
            self._server.socket.dispatch(kind, data)
        return message

    def _in_qq(self, message, reply_to, to_bot):
        chat = message.chat
        data = {"content": message.text, "message_type": 0}
        data["message_scene"] = {"source": "default", "ext": [f"msg_idx={message.index}"]}
        if reply_to:  # it does not say whose words they are
            quoted = {"msg_idx": reply_to.index, "content": reply_to.text}
            quoted["attachments"] = reply_to.attachments or None
            data |= {"message_type": 103, "msg_elements": [quoted]}
        if chat.scene == "user":
            data["author"] = message.author | {"user_openid": self._qq_id, "username": ""}
            return "C2C_MESSAGE_CREATE", data
        data["author"] = message.author | {"member_openid": self._qq_id}
        data["group_openid"] = chat.qq_id
        if not chat.hears_all:
            return to_bot and "GROUP_AT_MESSAGE_CREATE", data | {"content": f" {message.text} "}
        if to_bot:
            bot = {"id": _BOT_IN_GROUPS, "scope": "single", "bot": True, "is_you": True}
            data |= {"content": f"<@{_BOT_IN_GROUPS}> {message.text}", "mentions": [bot]}
        return "GROUP_MESSAGE_CREATE", data

    def _in_guild(self, message, reply_to, to_bot):
        chat, me = message.chat, self._server.me
        data = {"author": message.author, "content": html.escape(message.text, quote=False)}
        if reply_to:
            data["message_reference"] = {"message_id": reply_to.id}
        if chat.scene == "guilduser":
            return "DIRECT_MESSAGE_CREATE", data | {"guild_id": chat.route, "channel_id": "1"}
        data |= {"content": f"<@!{me['id']}> {data['content']}", "mentions": [me]}
        return to_bot and "AT_MESSAGE_CREATE", data | {"guild_id": "2", "channel_id": chat.qq_id}
