"""Channels, threads and messages as Slack keeps them."""

from dataclasses import dataclass, field

from .. import chats
from .rules import Seen

BOT, TEAM = "UBOT", "T0001"


@dataclass(eq=False, repr=False, kw_only=True)
class Message(chats.Message):
    raw: dict  # as history gives it
    seen: Seen = field(default_factory=Seen)
    thread: "Chat | None" = None
    markdown: str = ""  # what has been streamed
    streaming: bool = False
    reactions: set = field(default_factory=set)

    labels = property(lambda self: tuple(self.seen.buttons))
    inputs = property(lambda self: tuple(self.seen.fields))
    code = property(lambda self: self.seen.code)
    pings = property(lambda self: self.seen.pings)

    @property
    def answered_in(self):
        return self.chat if self.chat.opener or self.chat.kind == "im" else self.replies

    @property
    def replies(self):
        """The thread under it."""
        chat = self.chat
        if self.thread is None:
            self.thread = Chat(chat.platform, chat.id, f"a thread of {chat.name}", chat.kind, self)
        return self.thread

    def listed(self, with_metadata):
        raw = {key: value for key, value in self.raw.items() if with_metadata or key != "metadata"}
        if self.thread and (replies := self.thread.transcript()):
            raw |= {"thread_ts": self.id, "reply_count": len(replies)}
            raw["latest_reply"] = replies[-1].id
        return raw


class Chat(chats.Chat):
    def __init__(self, platform, chat_id, name, kind, opener=None):
        super().__init__(platform, chat_id, name)
        self.kind, self.opener = kind, opener
        self.notices = []  # ephemeral messages: who saw each, and its text

    def post(self, user, raw, **fields):
        """Add a message, and tell the app of it: of its own too."""
        slack = self.platform
        raw = {"type": "message", "user": user, "team": TEAM, "ts": slack.next_ts()} | raw
        if self.opener:
            raw["thread_ts"] = self.opener.id
            if "root" not in raw:  # a broadcast has the whole opener instead
                raw["parent_user_id"] = self.opener.raw["user"]
        message = Message(chat=self, id=raw["ts"], from_bot=user == BOT, raw=raw, **fields)
        slack.messages[self.id, message.id] = self.add(message)
        self.announce(raw)
        return message

    def announce(self, raw):
        self.platform.sockets.publish(raw | {"channel": self.id, "channel_type": self.kind})
