"""QQ's chats, with the windows and quotas that bind a bot in them."""

import time
import uuid
from collections import deque
from dataclasses import dataclass, field

from .. import chats
from .rules import require

# Seconds, and replies.
WINDOWS = {"user": (3600, 4), "group": (300, 5), "channel": (300, None), "guilduser": (300, None)}
_PROACTIVE = {  # how many, in how many seconds, or else which code
    "user": (20, 60, 40034100),
    "group": (20, 60, 40034100),
    "channel": (20, 86400, 304045),
    "guilduser": (2, 86400, 304049),
}


def new_id(prefix=""):
    return prefix + uuid.uuid4().hex


@dataclass(eq=False, repr=False, kw_only=True)
class Message(chats.Message):
    index: str = field(default_factory=lambda: new_id("REFIDX_"))  # what a quote knows it by
    author: dict = field(default_factory=dict)
    source: str = ""
    buttons: dict = field(default_factory=dict)
    attachments: list = field(default_factory=list)
    event: tuple = ()  # as it was delivered
    answers: str | None = None  # the id of a message or an event; None if it was proactive
    msg_seq: int | None = None
    frame: int = -1  # of a stream

    @property
    def labels(self):
        return list(self.buttons)


@dataclass
class Window:
    opened_at: float
    used: set = field(default_factory=set)


class Chat(chats.Chat):
    def __init__(self, platform, scene, qq_id, name, route=None):
        super().__init__(platform, f"{scene}:{qq_id}", name)
        self.scene, self.qq_id = scene, qq_id
        self.route = route or qq_id  # a direct message goes by a guild of its own
        self.in_guild = scene in ("channel", "guilduser")
        self.takes_proactive = scene != "group"  # as it is until someone changes it
        self.takes_links = self.takes_markdown = self.takes_buttons = self.has_bot = True
        self.hears_all = False  # the owner lets the bot read every message
        self._windows = {}
        self._proactive = deque()
        self._lately = deque(maxlen=5)
        platform.chats[scene, self.route] = self

    def open_window(self, field_name, qq_id):
        self._windows[field_name, qq_id] = Window(self.platform.now())

    def spend(self, body):
        """Count a send against its window or the proactive quota. Returns fields of its message."""
        now, strict = self.platform.now(), self.platform.validate
        require(self.has_bot, 40054003 if self.scene == "group" else 40054004, "not in this chat")
        if self.scene == "channel" and strict:
            busy = len(self._lately) == 5 and time.monotonic() - self._lately[0] < 1
            require(not busy, 20028, "over five messages a second")
            self._lately.append(time.monotonic())
        named = [(name, body[name]) for name in ("msg_id", "event_id") if name in body]
        require(len(named) < 2, 40034025, "both msg_id and event_id")
        if not named:
            most, seconds, code = _PROACTIVE[self.scene]
            require(self.takes_proactive, 304046 if self.in_guild else 40034105, "no proactive")
            while self._proactive and now - self._proactive[0] > seconds:
                self._proactive.popleft()
            require(len(self._proactive) < most or not strict, code, "the proactive quota is spent")
            self._proactive.append(now)
            return {}
        window, (seconds, most) = self._windows.get(named[0]), WINDOWS[self.scene]
        require(window, 40034024, f"no such {named[0][0]} in this chat")
        number = None if self.in_guild else body.get("msg_seq", 1)
        require(number is None or number not in window.used, 40054005, "a duplicate msg_seq")
        expired = 304027 if self.in_guild else 40034005
        require(now - window.opened_at < seconds, expired, "the window has closed")
        require(most is None or len(window.used) < most, 40034128, "the replies are used up")
        window.used.add(number)
        return {"answers": named[0][1], "msg_seq": number}
