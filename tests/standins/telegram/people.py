"""The human side of Telegram."""

import asyncio
import re
import time
import uuid

from .. import platform
from ..chats import File
from ..serving import PATIENCE
from .chats import ADMIN
from .messages import BOT, Message
from .rules import utf16_length

_ENTITY = re.compile(
    r"(?<![\w/@])(?:(?P<bot_command>/\w+(?:@\w+)?)(?![\w/])|(?P<mention>@\w+))", re.ASCII
)


class Person(platform.Person):
    def __init__(self, telegram, chat, user):
        super().__init__(user["id"], user["first_name"], chat)
        self.user = user
        self._telegram = telegram
        self._tapped = set()

    def says(self, text, chat=None, reply_to=None, quote=None, anonymously=False, **extra):
        """Send a message. `extra` holds further Bot API fields, such as `forward_origin`."""
        chat = chat or (reply_to.chat if reply_to else self.chat)
        if quote:
            position = utf16_length(reply_to.text[: reply_to.text.index(quote)])
            extra["quote"] = {"text": quote, "position": position, "is_manual": True}
        if anonymously:
            extra["sender_chat"] = chat.wire()
        sender = ADMIN if anonymously else self.user
        return self._send(chat, sender, text, reply_to=reply_to, extra=extra)

    def mentions(self, text, chat, reply_to=None):
        return self.says(f"@{BOT['username']} {text}", chat, reply_to)

    def mentions_everyone(self, text, chat):
        return self.says(f"@all {text}", chat)

    def opens_thread(self, under):
        return under.chat.topic("A topic")

    def sends_photos(self, *images):
        album = uuid.uuid4().hex
        for image in images:
            self.sends_file("", image, kind="image", media_group_id=album)

    def sends_voice(self, data):
        return self.sends_file("", data, kind="voice")

    async def presses(self, label, card, times=1):
        [data] = [button["callback_data"] for button in card.buttons if button["text"] == label]
        toasts = asyncio.gather(*(self.sends_callback(card, data) for _ in range(times)))
        return (await asyncio.wait_for(toasts, PATIENCE))[-1]

    def sends_file(self, name, data, caption="", chat=None, kind="document", **extra):
        file = File(name, data, kind)
        self._telegram.files[file.id] = file
        return self._send(chat or self.chat, self.user, caption, file=file, extra=extra)

    def edits(self, message, text):
        message.chat.revise(message, text=text, entities=_entities(text))
        self._telegram.push({"edited_message": message.wire()})

    def deletes(self, message):
        message.deleted = True  # no update tells a bot of this

    async def taps(self, label, on=None, timeout=PATIENCE):
        """Wait for a button, press it and return the toast.

        Unless `on` is a message, a keyboard's button is pressed once until it is redrawn, so two
        taps in a row reach two cards even if the first is slow to close.
        """
        pinned = isinstance(on, Message)
        chat = on.chat if pinned else on or self.chat

        def find():
            buttons = [
                (message, len(message.versions), button["text"], button["callback_data"])
                for message in ([on] if pinned else chat.replies()[::-1])
                for button in message.buttons
                if label in button["text"] and "callback_data" in button
            ]
            fresh = [button for button in buttons if pinned or button not in self._tapped]
            return min(fresh, key=lambda button: button[2] != label, default=None)

        message, _, _, data = button = await chat.wait(find, f"a button {label!r}", timeout)
        self._tapped.add(button)
        toast = self.sends_callback(message, data)
        await chat.wait(toast.done, f"the answer to a tap on {label!r}", timeout)
        return toast.result()

    def sends_callback(self, message, data):
        """Press by payload, as a stale or altered client can. Returns a future of the toast."""
        query = {"id": str(uuid.uuid4().int >> 65), "from": self.user, "data": data}
        query |= {"message": message.wire(), "chat_instance": str(message.chat.id)}
        toast = asyncio.get_running_loop().create_future()
        toast.add_done_callback(lambda _: message.chat.notify())
        self._telegram.presses[query["id"]] = toast
        self._telegram.push({"callback_query": query})
        return toast

    def stops_draft(self, chat=None):
        chat = chat or self.chat
        assert chat.drafts, "there is no draft to stop"
        assert chat.drafts[-1].can_stop, "the draft has no stop button"
        stopped = {"chat": chat.wire(), "draft_id": chat.drafts[-1].id}
        if chat.thread:
            stopped["message_thread_id"] = chat.thread
        self._telegram.push({"stopped_message_generation": stopped})

    def adds_bot(self, group):
        group.forbidden = None
        self._changes_membership(group, "left", status="member")
        self._send(group, self.user, "", extra={"new_chat_members": [BOT]})

    def removes_bot(self, group):
        group.forbidden = f"bot was kicked from the {group.kind} chat"
        self._changes_membership(group, "member", status="left")

    def blocks_bot(self):
        """Block the bot until this person next writes to it."""
        self.chat.forbidden = "bot was blocked by the user"
        self._changes_membership(self.chat, "member", status="kicked", until_date=0)

    def _changes_membership(self, chat, was, **now):
        change = {"chat": chat.wire(), "from": self.user, "date": int(time.time())}
        change["old_chat_member"] = {"user": BOT, "status": was}
        change["new_chat_member"] = {"user": BOT} | now
        self._telegram.push({"my_chat_member": change})

    def _send(self, chat, sender, text, **fields):
        if chat.root is self.chat:
            self.chat.forbidden = None
        message = chat.post(sender, text=text, entities=_entities(text), **fields)
        self._telegram.announce(message)
        return message


def _entities(text):
    return [
        {"type": m.lastgroup, "offset": utf16_length(text[: m.start()]), "length": len(m[0])}
        for m in _ENTITY.finditer(text)
    ]
