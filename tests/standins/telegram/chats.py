"""Private chats, groups and topics, as their members see them."""

import itertools

from .. import chats
from .messages import BOT, Message

ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}


class Chat(chats.Chat):
    thread = None
    opening = None

    def __init__(self, telegram, chat_id, name, kind):
        super().__init__(telegram, chat_id, name)
        self.telegram, self.kind = telegram, kind
        self.root = self
        self.forum = False
        self.forbidden = None  # why the bot may not write here
        self.topics = {}
        self.by_id = {}  # topics' messages too
        self._ids = itertools.count(2)  # 1 would be the General topic

    def topic(self, name):
        opening = self.post(ADMIN, extra={"forum_topic_created": {"name": name, "icon_color": 0}})
        topic = self.topics[opening.id] = Chat(self.telegram, self.id, name, self.kind)
        topic.root, topic.thread, topic.opening = self, opening.id, opening
        return topic

    def migrate(self):
        """Become a supergroup: this object goes on under a new id. Returns the old id."""
        old, new = self.id, self.id - 1_000_000_000_000
        self.telegram.announce(self.post(ADMIN, extra={"migrate_to_chat_id": new}))
        self.id, self.kind, self.by_id = new, "supergroup", {}
        self.telegram.chats[new] = self
        self.telegram.announce(self.post(ADMIN, extra={"migrate_from_chat_id": old}))
        return old

    def post(self, sender, **fields):
        number, from_bot = next(self.root._ids), sender is BOT
        message = Message(chat=self, id=number, from_bot=from_bot, sender=sender, **fields)
        self.root.by_id[message.id] = message
        return self.add(message)

    def wire(self):
        root = self.root
        name = "first_name" if root.kind == "private" else "title"
        forum = {"is_forum": True} if root.forum else {}
        return {"id": root.id, "type": root.kind, name: root.name} | forum
