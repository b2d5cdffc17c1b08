"""What people do in the app."""

import base64
import os

from .. import platform
from ..chats import Chat, Message


class Person(platform.Person):
    def __init__(self, server, account, name, is_bot):
        super().__init__(account, name, Chat(server, account, name))
        self.server, self.is_bot = server, is_bot

    def sends(self, *items, text="", **fields):
        """Any items. `fields` replace those of the message; None leaves one out."""
        message = Message(chat=self.chat, id=self.server.next_id(), from_bot=False, text=text)
        self.server.post(self, message, list(items), fields)
        return self.chat.add(message)

    def says(self, text, chat=None, reply_to=None, **fields):
        quote = {"ref_msg": {"svr_id": reply_to.id}} if reply_to else {}
        return self.sends({"type": 1, "text_item": {"text": text}} | quote, text=text, **fields)

    def sends_file(self, name, data):
        content = {"media": self._media(data), "file_name": name, "len": str(len(data))}
        return self.sends({"type": 4, "file_item": content})

    def sends_photos(self, *images):
        """Each with its key in another of the three ways that the app has."""
        for number, image in enumerate(images):
            key = os.urandom(16) if number % 3 < 2 else None
            content = {"media": self.server.cdn.hold(image, key)}
            if number % 3 == 0:
                content["aeskey"] = key.hex()
            elif key:
                content["media"]["aes_key"] = base64.b64encode(key).decode()
            message = self.sends({"type": 2, "image_item": content})
        return message

    def sends_voice(self, data, transcript=""):
        content = {"media": self._media(data), "encode_type": 6, "playtime": 1200}
        heard = {"text": transcript} if transcript else {}
        return self.sends({"type": 3, "voice_item": content | heard})

    def sends_video(self, data):
        content = {"media": self._media(data), "video_size": len(data)}
        return self.sends({"type": 5, "video_item": content})

    def _media(self, data):
        key = os.urandom(16)
        encoded = base64.b64encode(key.hex().encode()).decode()
        return self.server.cdn.hold(data, key) | {"aes_key": encoded}
