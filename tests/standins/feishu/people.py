"""The human side of Feishu."""

import asyncio

from .. import platform
from ..chats import File
from .chats import BOT

_THE_BOT = (BOT["open_id"], BOT["name"])


class Person(platform.Person):
    def __init__(self, feishu, account, name, chat, kind):
        super().__init__(account, name, chat)
        self.kind = kind
        self._feishu = feishu

    def sends(self, kind, content, chat=None, **fields):
        chat = chat or (fields.get("reply_to") or self).chat
        message = chat.post(self, kind, content, **fields)
        self._feishu.announce(message)
        return message

    def says(self, text, chat=None, reply_to=None, mentioning=()):
        """`@_user_1` in the text stands for the first of `mentioning`, an id and a name."""
        fields = {"text": text, "reply_to": reply_to, "mentions": list(mentioning)}
        return self.sends("text", {"text": text}, chat, **fields)

    def mentions(self, text, chat, reply_to=None):
        return self.says(f"@_user_1 {text}", chat, reply_to, [_THE_BOT])

    def mentions_everyone(self, text, chat):
        return self.says(f"@_all {text}", chat)

    def opens_thread(self, under):
        return under.chat.topic_under(under)

    def sends_file(self, name, data, chat=None):
        file = File(name, data)
        return self.sends("file", {"file_key": file.id, "file_name": name}, chat, file=file)

    def sends_photos(self, *images):
        for image in images:
            file = File("", image, "image")
            self.sends("image", {"image_key": file.id}, file=file)

    def sends_voice(self, data):
        file = File("", data, "audio")
        return self.sends("audio", {"file_key": file.id, "duration": 2000}, file=file)

    def forwards(self, *messages):
        return self.sends("merge_forward", "Merged and Forwarded Message", inner=list(messages))

    def adds_bot(self, group):
        event = {"chat_id": group.id, "operator_id": {"open_id": self.id}, "name": group.name}
        self._feishu.socket.push("im.chat.member.bot.added_v1", event)

    async def presses(self, label, card, times=1):
        action = {"tag": "button", "value": card.shown.buttons[label]["behaviors"][0]["value"]}
        return (await asyncio.gather(*(self._acts(card, action) for _ in range(times))))[-1]

    async def submits(self, card, answers, with_value=True):
        """Some clients leave out the button's value."""
        assert answers.keys() <= set(card.inputs)
        values = {}
        for label, elements in card.shown.controls.items():
            for element in elements:
                value = _entered(element, answers[label]) if label in answers else _held(element)
                if element.get("required") and not value:
                    return "Required fields are empty"  # the client's own words; nothing is sent
                if value is not None:
                    values[element["name"]] = value
        button = card.shown.submit
        action = {"tag": "button", "name": button["name"], "form_value": values}
        value = {"value": button["value"]} if with_value else {}
        return await self._acts(card, action | value)

    async def _acts(self, card, action):
        if not self._feishu.has_card_callback:
            return "Error 200340"
        context = {"open_message_id": card.id, "open_chat_id": card.chat.id}
        event = {"operator": {"open_id": self.id}, "action": action, "context": context}
        answer = await self._feishu.socket.push("card.action.trigger", event, repeats=0)
        assert answer is not None, f"the press was not answered\n{self._feishu.log_tail()}"
        return answer.get("toast", {}).get("content", "")


def _entered(element, answer):
    options = {each["text"]["content"]: each["value"] for each in element.get("options", ())}
    match element["tag"]:
        case "checker":
            return answer if isinstance(answer, bool) else element["text"]["content"] in answer
        case "select_static":
            return options[answer]
        case "multi_select_static":
            return [options[each] for each in answer]
        case "date_picker":
            return f"{answer} +0800"
    assert "\n" not in answer or element.get("input_type") == "multiline_text"
    return answer[:1000]


def _held(element):
    if first := element.get("initial_option"):
        return next(each["value"] for each in element["options"] if each["value"] == first)
    if day := element.get("initial_date"):
        return f"{day} +0800"
    held = (
        element[key] for key in ("checked", "selected_values", "default_value") if key in element
    )
    return next(held, None)
