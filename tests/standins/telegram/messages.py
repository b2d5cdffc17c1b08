"""Messages as a reader sees them and as the Bot API spells them."""

import mimetypes
import re
import time
from dataclasses import dataclass, field

from .. import chats
from .rules import covered, rich_texts

BOT = {"id": 7000000001, "is_bot": True, "first_name": "Peergate", "username": "peergate_bot"}


_LIVE = re.compile(r"(?<![\w/@])(@[A-Za-z]\w{2,}|/approve)")


def file_wire(file):
    return {"file_id": file.id, "file_unique_id": file.id, "file_size": len(file.data)}


@dataclass
class Draft:
    id: int
    text: str
    entities: list
    can_stop: bool


@dataclass(eq=False, repr=False, kw_only=True)
class Message(chats.Message):
    sender: dict
    entities: list = field(default_factory=list)
    blocks: list = field(default_factory=list)
    keyboard: list = field(default_factory=list)
    extra: dict = field(default_factory=dict)  # further Bot API fields

    def __post_init__(self):
        self.update = None  # what told the bot of it
        self._header = {"message_id": self.id, "date": int(time.time()), "chat": self.chat.wire()}

    @property
    def code(self):
        return self.styled("pre") + self.styled("code")

    @property
    def pings(self):
        links = [entity.get("url", "") for entity in self.entities] + [str(self.blocks)]
        bare = len(_LIVE.findall(self.text)) - sum(len(_LIVE.findall(c)) for c in self.code)
        return bare > 0 or any(re.search(r"(^|'url': ')tg://", link) for link in links)

    @property
    def thread(self):
        return self.chat.thread

    @property
    def buttons(self):
        return [button for row in self.keyboard for button in row]

    @property
    def labels(self):
        return [button["text"] for button in self.buttons]

    def styled(self, kind):
        """The texts under the entities, or the rich blocks and spans, of one type."""
        plain = [covered(self.text, entity) for entity in self.entities if entity["type"] == kind]
        return plain + list(rich_texts(self.blocks, kind))

    def wire(self, nested=False):
        out = self._header | {"from": self.sender}
        if self.file and self.file.kind == "image":
            out["photo"] = [file_wire(self.file) | {"width": 32, "height": 24}]
        elif self.file and self.file.kind == "voice":
            out["voice"] = file_wire(self.file) | {"duration": 1}
        elif self.file:
            mime = mimetypes.guess_type(self.file.name)[0] or "application/octet-stream"
            out["document"] = file_wire(self.file) | {
                "file_name": self.file.name,
                "mime_type": mime,
            }
        if self.blocks:
            out["rich_message"] = {"blocks": self.blocks}
        elif self.text:
            out["caption" if self.file else "text"] = self.text
        if self.entities:
            out["caption_entities" if self.file else "entities"] = self.entities
        if self.keyboard:
            out["reply_markup"] = {"inline_keyboard": self.keyboard}
        if len(self.versions) > 1:
            out["edit_date"] = int(time.time())
        if self.thread:
            out |= {"message_thread_id": self.thread, "is_topic_message": True}
        elif self.reply_to and out["chat"]["type"] == "supergroup":
            # A reply chain has a thread id too, though it is no topic.
            out["message_thread_id"] = self.reply_to.wire(True).get(
                "message_thread_id", self.reply_to.id
            )
        # In a topic, a message that answers nothing answers the topic's opening.
        if not nested and (target := self.reply_to or self.chat.opening):
            out["reply_to_message"] = target.wire(nested=True)
        return out | self.extra
