"""The routes by which a bot speaks."""

from ..chats import File
from . import rules
from .chats import Message, new_id
from .rules import require

_FIELDS = {"msg_type", "msg_id", "event_id", "msg_seq", "message_reference"}
_CONTENT = {0: {"content"}, 2: {"markdown", "keyboard"}, 7: {"media"}}
_GUILD_FIELDS = {"content", "file_image", "msg_id", "event_id", "message_reference"}
_STREAM_LIFE = 600  # seconds


class Sending:
    def __init__(self, platform):
        self.platform = platform
        self._streams = {}

    def messages(self, chat, body):
        require(None not in body.values(), 12002, "a null field")
        fields = self._in_guild(chat, body) if chat.in_guild else self._in_qq(chat, body)
        message = self._add(chat, **fields, **chat.spend(body))
        return {"id": message.id} if chat.in_guild else _receipt(message)

    def _in_qq(self, chat, body):
        kind = body["msg_type"]
        require(body.keys() <= _FIELDS | _CONTENT[kind], 22006, f"type {kind} with {list(body)}")
        if kind == 7:
            return {"file": self.platform.files.uploaded(chat, body["media"]["file_info"])}
        if kind == 0:
            rules.check_text(body["content"], chat.takes_links)
            return rules.read_plain(body["content"])
        fields = self._markdown(chat, body["markdown"]["content"])
        if "keyboard" in body:
            require(chat.takes_buttons, 305007, "no keyboards here")
            fields["buttons"] = rules.read_keyboard(body["keyboard"])
        return fields

    def _in_guild(self, chat, body):
        require(self.platform.socket.online, 304018, "the bot is not connected", 500)
        require(body.keys() <= _GUILD_FIELDS, 50056, f"a guild does not take {list(body)}")
        if "file_image" in body:
            return {"file": File("", body["file_image"], "image")}
        require(chat.takes_links or "://" not in body["content"], 304003, "URL not allowed", 500)
        rules.check_text(body["content"])
        quoted = self.platform.messages.get(body.get("message_reference", {}).get("message_id"))
        return rules.read_plain(body["content"], in_guild=True) | {"reply_to": quoted}

    def _markdown(self, chat, source):
        require(chat.takes_markdown, 40034011, "invalid Markdown")
        rules.check_text(source, chat.takes_links)
        read = rules.read_markdown if self.platform.validate else rules.skim_markdown
        return read(source) | {"source": source}

    def stream_messages(self, chat, body):
        require(chat.scene == "user" and body["content_type"] == "markdown", 22006, "no streams")
        source, streaming = body["content_raw"], {1: True, 10: False}[body["input_state"]]
        if "stream_msg_id" not in body:
            require(body["index"] == 0, 12002, "the first index is not 0")
            message = self._add(chat, **self._markdown(chat, source), **chat.spend(body), frame=0)
            message.streaming = streaming
            self._streams[message.id] = (message, self.platform.now())
            return _receipt(message)
        message, began = self._streams[body["stream_msg_id"]]
        ticket = (body.get("msg_id") or body.get("event_id"), body.get("msg_seq"))
        require(ticket == (message.answers, message.msg_seq), 40034024, "another msg_id or msg_seq")
        require(self.platform.now() - began < _STREAM_LIFE, 40034020, "the stream is too old")
        require(message.streaming, 40007, "the stream has ended")
        require(body["index"] > message.frame, 40054005, "a duplicate index")
        source = source if body["input_mode"] == "replace" else message.source + source
        require(source.startswith(message.source), 40007, "what was shown cannot change")
        fields = self._markdown(chat, source)
        chat.revise(message, **fields, frame=body["index"], streaming=streaming)
        return _receipt(message)

    def _add(self, chat, text="", pings=False, code=(), styled=(), **fields):
        message = Message(chat=chat, id=new_id("ROBOT1.0_"), from_bot=True, text=text, **fields)
        message.author, message.pings, message.code = self.platform.me, pings, code
        self.platform.messages[message.id] = message
        return chat.add(message)


def _receipt(message):
    return {"id": message.id, "ext_info": {"ref_idx": message.index}}
