"""Private chats, groups and topics, as their members see them."""

import asyncio
import itertools
import time

from ..serving import PATIENCE
from .messages import Message

ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}


class Chat:
    """A match is a substring or a predicate. A chat does not show what is in its topics."""

    thread = None
    opening = None

    def __init__(self, telegram, chat_id, name, kind):
        self.telegram, self.id, self.name, self.kind = telegram, chat_id, name, kind
        self.root = self
        self.forum = False
        self.forbidden = None  # why the bot may not write here
        self.topics = {}
        self.by_id = {}  # topics' messages too
        self.drafts = []
        self.actions = []
        self._ids = itertools.count(2)  # 1 would be the General topic
        self._messages = []
        self._unread = {}
        self._unoffered = {}  # apart from _unread, so a card can be both seen and offered
        self._changed = asyncio.Event()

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

    def transcript(self):
        """What is on screen now, from everyone."""
        return [message for message in self._messages if not message.deleted]

    def replies(self, match=""):
        return [m for m in self.transcript() if m.from_bot and _matches(match, m)]

    def mark_read(self):
        self._unread.clear()
        self._unoffered.clear()

    async def sees(self, match="", timeout=PATIENCE):
        """The oldest matching bot message not yet returned. An edit makes it unread again."""
        return await self.wait(lambda: _take(self._unread, match), repr(match), timeout)

    async def is_offered(self, *labels, timeout=PATIENCE):
        """Like `sees`, for a message with a button containing each label."""

        def offers(message):
            shown = message.labels
            return shown and all(any(label in text for text in shown) for label in labels)

        return await self.wait(lambda: _take(self._unoffered, offers), f"buttons {labels}", timeout)

    async def sees_draft(self, match="", timeout=PATIENCE):
        def find():
            return next((draft for draft in self.drafts[::-1] if _matches(match, draft)), None)

        return await self.wait(find, f"a draft of {match!r}", timeout)

    async def wait(self, find, wanted, timeout):
        try:
            async with asyncio.timeout(timeout):
                while not (found := find()):
                    await self._changed.wait()
        except TimeoutError:
            lines = [f"{self.name} waited {timeout} s for {wanted}. The chat:"]
            lines += map(repr, self.root.by_id.values())
            lines += [*self.telegram.refusals, self.telegram.log_tail()]
            raise AssertionError("\n".join(lines)) from None
        return found

    def notify(self):
        self._changed.set()
        self._changed.clear()

    def post(self, sender, **fields):
        message = Message(self, next(self.root._ids), sender, **fields)
        self.root.by_id[message.id] = message
        self._messages.append(message)
        self.revise(message)
        return message

    def revise(self, message, **fields):
        vars(message).update(fields, changed_at=time.perf_counter())
        message.versions.append(message.text)
        if message.from_bot:
            self._unread[message] = self._unoffered[message] = None
            self.notify()

    def wire(self):
        root = self.root
        name = "first_name" if root.kind == "private" else "title"
        forum = {"is_forum": True} if root.forum else {}
        return {"id": root.id, "type": root.kind, name: root.name} | forum


def _matches(match, message):
    return match in message.text if isinstance(match, str) else match(message)


def _take(messages, match):
    found = next((m for m in messages if not m.deleted and _matches(match, m)), None)
    messages.pop(found, None)
    return found
