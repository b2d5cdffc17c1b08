"""Channels and messages, and how Discord spells them."""

import bisect
import re
import time
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from .. import chats

BOT = {"id": "900000000000000001", "username": "peergate", "bot": True}
APPLICATION, SERVER, ROLE = (f"90000000000000000{n}" for n in (2, 3, 4))
TEXT, PRIVATE, THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
NO_EMBEDS, EPHEMERAL, VOICE = 1 << 2, 1 << 6, 1 << 13


class Ids:
    """They count time, as Discord's do. Raising `ahead` moves its clock."""

    def __init__(self):
        self.ahead = self._last = 0

    def __call__(self):
        milliseconds = int((time.time() + self.ahead) * 1000) - 1_420_070_400_000
        self._last = max(self._last + 1, milliseconds << 22)
        return str(self._last)


class Chat(chats.Chat):
    def __init__(self, platform, chat_id, name, kind, parent=None):
        super().__init__(platform, chat_id, name)
        self.kind, self.parent = kind, parent
        self.archived = False
        self.denied = set()  # of "view", "history" and "attach"
        self.by_id = {}
        platform.channels[chat_id] = self

    @property
    def server(self):
        return {} if self.kind == PRIVATE else {"guild_id": SERVER}

    def wire(self):
        last = self._messages[-1].id if self._messages else None
        channel = {"id": self.id, "type": self.kind, "last_message_id": last}
        parent = self.parent.id if self.parent else None
        return channel | ({"name": self.name, "parent_id": parent} if self.server else {})

    def post(self, author, message_id=None, **fields):
        message_id = message_id or self.platform.new_id()
        message = Message(chat=self, id=message_id, author=author, from_bot=author is BOT, **fields)
        self.by_id[message.id], self.archived = message, False
        self.platform.socket.announce(self.add(message))
        return message

    def history(self, after, limit):
        """The oldest that follow `after`, newest first."""
        start = bisect.bisect_right(self._messages, after, key=lambda message: int(message.id))
        return [m for m in self._messages[start : start + limit] if not m.deleted][::-1]


@dataclass(eq=False, repr=False, kw_only=True)
class Message(chats.Message):
    author: dict
    content: str = ""
    files: list = field(default_factory=list)
    components: list = field(default_factory=list)
    extra: dict = field(default_factory=dict)  # further fields of Discord's
    code: list = field(default_factory=list)
    pings: bool = False

    @property
    def buttons(self):
        return [button for row in self.components for button in row["components"]]

    @property
    def labels(self):
        return [button["label"] for button in self.buttons]

    @property
    def inputs(self):
        """As the card lists them. `submits` checks that its modal has the same."""
        return re.findall(r"^• (.*)", self.text, re.MULTILINE) if "Answer" in self.labels else []

    def wire(self, readable=True, nested=False):
        """Without the message content intent, a bot reads only what is meant for it."""
        users = self.chat.platform.users
        mentions = [users[n] for n in re.findall(r"<@!?(\d+)>", self.content) if n in users]
        open_ = readable or self.from_bot or not self.chat.server or BOT in mentions
        message = {
            "id": self.id,
            "channel_id": self.chat.id,
            "type": 19 if self.reply_to else 0,
            "author": self.author,
            "content": self.content if open_ else "",
            "timestamp": "2026-01-01T00:00:00+00:00",
            "mention_everyone": "@everyone" in self.content and not self.from_bot,
            "mentions": mentions,
            "mention_roles": re.findall(r"<@&(\d+)>", self.content),
            "attachments": [self._attachment(*each) for each in enumerate(self.files) if open_],
            "embeds": [],
            "components": self.components,
        }
        if quoted := self.reply_to:
            message["message_reference"] = {"type": 0, "message_id": quoted.id}
            if not nested:
                shown = None if quoted.deleted else quoted.wire(readable, nested=True)
                message["referenced_message"] = shown
        return message | self.extra

    def _attachment(self, index, file):
        discord = self.chat.platform
        name = re.sub(r"[^\w.-]", "", file.name.replace(" ", "_"), flags=re.ASCII)
        url = f"{discord.url}/attachments/{self.chat.id}/{self.id}/{index}?hm={discord.signature}"
        title = {} if name == file.name else {"title": PurePosixPath(file.name).stem}
        return {"id": str(index + 1), "filename": name, "size": len(file.data), "url": url} | title
