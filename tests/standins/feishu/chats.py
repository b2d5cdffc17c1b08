"""Private chats, groups and topics, as their members see them."""

import json
import time
from collections import deque
from dataclasses import dataclass, field

from .. import chats
from .cards import Shown

APP_ID = "cli_standin"
BOT = {"open_id": "ou_bot", "name": "Peergate"}


@dataclass(eq=False, repr=False, kw_only=True)
class Message(chats.Message):
    author: object = None  # a `Person`, or None for the bot
    kind: str
    content: dict
    mentions: list = field(default_factory=list)  # of (open id, name), keyed by position
    shown: Shown = field(default_factory=Shown)
    inner: list = field(default_factory=list)  # the messages that it forwards
    reactions: set = field(default_factory=set)
    topic: "Chat | None" = None  # that hangs from it
    created: int = field(default_factory=lambda: int(time.time() * 1000))

    labels = property(lambda self: list(self.shown.buttons))
    inputs = property(lambda self: list(self.shown.controls))
    code = property(lambda self: self.shown.code)
    pings = property(lambda self: self.shown.pings)
    streaming = property(lambda self: self.shown.streaming)

    def event(self):
        sender = {"sender_id": {"open_id": self.author.id}, "sender_type": self.author.kind}
        message = self._placed(lambda account: {"open_id": account})
        message |= {"chat_type": self.chat.root.kind, "message_type": self.kind}
        return {"sender": sender, "message": message | {"content": json.dumps(self.content)}}

    def item(self, query):
        """History has a shape of its own."""
        sender = {"id": APP_ID, "sender_type": "app", "sender_name": BOT["name"]}
        if author := self.author:
            sender = {"id": author.id, "sender_type": author.kind, "sender_name": author.name}
        if query.get("with_sender_name") != "true":
            del sender["sender_name"]
        content = self.content
        if self.kind == "interactive" and query.get("card_msg_content_type") != "user_card_content":
            content = {"elements": [[{"tag": "text", "text": "请升级至最新版本客户端"}]]}
        body = "This message was recalled" if self.deleted else json.dumps(content)
        item = {"msg_type": self.kind, "sender": sender, "deleted": self.deleted}
        return self._placed(str) | item | {"body": {"content": body}}

    def _placed(self, spell):
        chat = self.chat
        placed = {"message_id": self.id, "chat_id": chat.id, "create_time": str(self.created)}
        if topic := self.topic or (chat.opener and chat):
            placed["thread_id"] = f"omt_{topic.opener.id}"
        if parent := chat.opener or self.reply_to:
            placed |= {"parent_id": parent.id, "root_id": (parent.reply_to or parent).id}
        if self.mentions:
            placed["mentions"] = [
                {"key": f"@_user_{number}", "id": spell(account), "name": name}
                for number, (account, name) in enumerate(self.mentions, 1)
            ]
        return placed


class Chat(chats.Chat):
    opener = None

    def __init__(self, feishu, chat_id, name, kind):
        super().__init__(feishu, chat_id, name)
        self.kind, self.root = kind, self
        self.of_topics = False  # each message in it opens a topic
        self.forbidden = None  # the code that a send is refused with
        self.history = []  # topics' messages too
        self.recent_sends = deque(maxlen=5)

    def topic_under(self, opener):
        if not opener.topic:
            opener.topic = Chat(self.platform, self.id, f"a topic in {self.name}", self.kind)
            opener.topic.root, opener.topic.opener = self, opener
        return opener.topic

    def post(self, author, kind, content, **fields):
        messages = self.platform.messages
        fields |= {"author": author, "kind": kind, "content": content, "from_bot": not author}
        message = Message(chat=self, id=f"om_{len(messages):032x}", **fields)
        messages[message.id] = message
        self.root.history.append(message)
        if self.of_topics:
            self.topic_under(message)
        return self.add(message)
