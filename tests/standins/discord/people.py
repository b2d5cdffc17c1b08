"""The human side of Discord."""

from .. import platform
from ..chats import File
from .chats import BOT, THREAD, VOICE, Chat
from .interactions import AUTOCOMPLETE, COMMAND, PRESS, SUBMIT, Interaction, filled


class Person(platform.Person):
    def __init__(self, chat, user):
        super().__init__(user["id"], user["global_name"], chat)
        self.user, self.locale = user, "en-GB"

    def says(self, text, chat=None, reply_to=None, files=(), **extra):
        """`extra` holds further fields of a message, such as `message_snapshots`."""
        chat = chat or (reply_to.chat if reply_to else self.chat)
        fields = {"reply_to": reply_to, "files": files, "extra": extra}
        return chat.post(self.user, text=text, content=text, **fields)

    def mentions(self, text, chat, reply_to=None):
        return self.says(f"<@{BOT['id']}> {text}", chat, reply_to)

    def mentions_everyone(self, text, chat):
        return self.says(f"@everyone {text}", chat)

    def opens_thread(self, under, kind=THREAD):
        """A thread has the id of its opener. A private one has none."""
        discord = under.chat.platform
        thread_id = under.id if kind == THREAD else discord.new_id()
        thread = Chat(discord, thread_id, "A thread", kind, under.chat)
        discord.socket.dispatch("THREAD_CREATE", thread.wire() | thread.server)
        return thread

    def posts(self, text, forum):
        """Return the thread that the post opens."""
        discord = forum.platform
        thread = Chat(discord, discord.new_id(), "A post", THREAD, forum)
        discord.socket.dispatch("THREAD_CREATE", thread.wire() | thread.server)
        thread.post(self.user, thread.id, text=text, content=text)
        return thread

    def sends_file(self, name, data):
        return self.says("", files=[File(name, data)])

    def sends_photos(self, *images):
        return self.says("", files=[File("image.png", image, "image") for image in images])

    def sends_voice(self, data):
        return self.says("", files=[File("voice-message.ogg", data, "audio")], flags=VOICE)

    async def presses(self, label, card, times=1):
        presses = [self.press(label, card) for _ in range(times)]
        return [await press for press in presses][-1].notice

    def press(self, label, card):
        [button] = [button for button in card.buttons if button["label"] == label]
        data = {"custom_id": button["custom_id"], "component_type": 2}
        return Interaction(self, card.chat, PRESS, data, card)

    async def opens(self, card):
        """Return the card's modal."""
        return (await self.press("Answer", card)).data

    async def submits(self, card, answers, modal=None):
        if modal is None:
            modal = await self.opens(card)
            assert [label["label"] for label in modal["components"]] == card.inputs
        assert answers.keys() <= {label["label"] for label in modal["components"]}
        components = [
            {"type": 18, "component": filled(label["component"], answers.get(label["label"]))}
            for label in modal["components"]
        ]
        data = {"custom_id": modal["custom_id"], "components": components}
        return (await Interaction(self, card.chat, SUBMIT, data, card)).notice

    def runs(self, name, text=None, chat=None, kind=COMMAND):
        """Pick an application command from the menu. Await it for the response."""
        command = self.chat.platform.commands[name]
        options = []
        if text is not None:
            [option] = command["options"]
            assert kind == COMMAND or option["autocomplete"]
            options = [{"name": option["name"], "type": 3, "value": text}]
        return Interaction(self, chat or self.chat, kind, {"name": name, "options": options})

    async def is_suggested(self, name, typed):
        choices = (await self.runs(name, typed, kind=AUTOCOMPLETE)).data["choices"]
        return [choice["value"] for choice in choices]
