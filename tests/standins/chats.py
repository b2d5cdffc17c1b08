"""Chats and messages as people see them, on any platform."""

import asyncio
import time
import uuid
from dataclasses import dataclass, field

from .serving import PATIENCE


@dataclass
class File:
    name: str
    data: bytes = field(repr=False)
    kind: str = "document"  # or image, audio, video: how the app shows it
    id: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False)


@dataclass(eq=False, repr=False, kw_only=True)
class Message:
    """A platform adds its own fields. `text` is what a reader sees, with no markup left in it."""

    chat: "Chat"
    id: object
    from_bot: bool
    text: str = ""
    file: File | None = None
    reply_to: "Message | None" = None
    deleted: bool = False
    versions: list = field(default_factory=list)  # each text it has shown, the current one last
    sent_at: float = field(default_factory=time.perf_counter)

    labels = ()  # of its buttons
    inputs = ()  # the labels of the inputs in it, or in the dialog that it opens
    code = ()  # the texts that are shown as code
    pings = False  # it notifies somebody, or holds a live control that its text drew
    streaming = False  # a native stream that was never ended

    @property
    def answered_in(self):
        return self.chat

    def __repr__(self):
        parts = [repr(self.text), self.file, self.inputs, self.labels]
        who = "Bot" if self.from_bot else "Person"
        return f"<{who} in {self.chat.name}: {' '.join(str(part) for part in parts if part)}>"


class Chat:
    """A match is a substring or a predicate. A chat does not show what is in its threads."""

    def __init__(self, platform, chat_id, name):
        self.platform, self.id, self.name = platform, chat_id, name
        self.drafts = []  # previews that are not messages; each has `text`
        self.actions = []  # each time the bot showed that it is at work
        self.busy = False  # such a sign is showing, and will not fade by itself
        self._messages = []
        self._unread = {}
        self._unoffered = {}  # apart from _unread, so a card can be both seen and offered
        self._changed = asyncio.Event()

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
        """A preview of any kind: a draft, or a message that is still being written."""

        def find():
            return next(
                (p for p in (self.replies() + self.drafts)[::-1] if _matches(match, p)), None
            )

        return await self.wait(find, f"a draft of {match!r}", timeout)

    async def wait(self, find, wanted, timeout=PATIENCE):
        try:
            async with asyncio.timeout(timeout):
                while not (found := find()):
                    await self._changed.wait()
        except TimeoutError:
            lines = [f"{self.name} waited {timeout} s for {wanted}. The chat:"]
            lines += [repr(message)[:500] for message in self._messages[-30:]]
            lines += [*self.platform.refusals, self.platform.log_tail()]
            raise AssertionError("\n".join(lines)) from None
        return found

    def notify(self):
        self._changed.set()
        self._changed.clear()

    def add(self, message):
        self._messages.append(message)
        self.revise(message)
        return message

    def revise(self, message, **fields):
        vars(message).update(fields, changed_at=time.perf_counter())
        message.versions.append(message.text)
        if message.from_bot:
            self._unread[message] = self._unoffered[message] = None
            self.notify()


def _matches(match, message):
    return match in message.text if isinstance(match, str) else match(message)


def _take(messages, match):
    found = next((m for m in messages if not m.deleted and _matches(match, m)), None)
    messages.pop(found, None)
    return found
