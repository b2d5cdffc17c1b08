"""What people do in Slack."""

import asyncio

from .. import platform
from ..chats import File
from .chats import BOT
from .rules import escape, shown


class Person(platform.Person):
    def __init__(self, slack, account, name, chat, is_bot):
        super().__init__(account, name, chat)
        self._slack, self._marks = slack, {"bot_id": f"B{account}"} if is_bot else {}

    def posts(self, markup, chat=None, reply_to=None, **more):
        """Text as it is on the wire. A reply is a message in the thread of the other."""
        chat = chat or self.chat
        if reply_to:
            chat = reply_to.chat if reply_to.chat.opener else reply_to.replies
        return chat.post(self.id, {"text": markup} | self._marks | more, text=markup)

    def says(self, text, chat=None, reply_to=None):
        return self.posts(escape(text), chat, reply_to)

    def mentions(self, text, chat, reply_to=None):
        return self.posts(f"<@{BOT}> {escape(text)}", chat, reply_to)

    def mentions_everyone(self, text, chat):
        return self.posts(f"<!channel> {escape(text)}", chat)

    def opens_thread(self, under):
        return under.replies

    def broadcasts(self, text, thread):
        """A reply with "Also send to the channel" ticked."""
        return self.posts(escape(text), thread, subtype="thread_broadcast", root=thread.opener.raw)

    def forwards(self, message, text):
        author = self._slack.people.get(message.raw["user"])
        shared = {"is_msg_unfurl": True, "is_share": True, "ts": message.id}
        shared |= {"author_id": message.raw["user"], "author_name": author.name if author else ""}
        shared["text"] = message.raw["text"]
        shared["message_blocks"] = [{"message": {"blocks": message.raw.get("blocks", [])}}]
        return self.posts(escape(text), attachments=[shared])

    def invites_bot(self, chat):
        joined = {"type": "member_joined_channel", "user": BOT, "inviter": self.id}
        self._slack.sockets.publish(joined | {"channel": chat.id})

    def shares(self, *files, **more):
        described = [self._slack.described(file) | more for file in files]
        return self.posts("", subtype="file_share", files=described)

    def sends_file(self, name, data):
        return self.shares(File(name, data))

    def sends_photos(self, *images):
        return self.shares(*(File(f"photo{n}.png", data) for n, data in enumerate(images)))

    def sends_voice(self, data, transcript=None):
        done = {"status": "complete", "preview": {"content": transcript, "has_more": False}}
        state = done if transcript else {"status": "processing"}
        clip = File("audio_message.m4a", data)
        return self.shares(clip, subtype="slack_audio", transcription=state)

    async def commands(self, text, chat=None):
        """The app's slash command."""
        payload = {"command": "/peergate", "text": text, "user_id": self.id}
        payload["channel_id"] = (chat or self.chat).id
        await self._slack.sockets.interact("slash_commands", payload)

    async def presses(self, label, card, times=1):
        buttons = card.seen.buttons
        button = buttons.get(label) or next(buttons[text] for text in buttons if label in text)
        return await self._press(card, button, {}, times)

    async def submits(self, card, answers):
        assert set(answers) <= set(card.inputs)
        for label, (_, element) in card.seen.fields.items():
            if label in answers and "options" in element:  # Slack reports each choice at once
                await self._act(card, element, answers)
        return await self._press(card, card.seen.buttons["Submit"], answers, 1)

    async def _press(self, card, button, answers, times):
        chat = card.chat
        notices, versions = len(chat.notices), len(card.versions)

        def notice():
            return "".join([text for user, text in chat.notices[notices:] if user == self.id][-1:])

        await asyncio.gather(*[self._act(card, button, answers) for _ in range(times)])
        await chat.wait(lambda: notice() or len(card.versions) > versions, "an answer to a press")
        if not notice() and self._slack.validate:
            await asyncio.sleep(0.3)  # it is a call of its own, which the redraw may overtake
        return notice()

    def _act(self, card, element, answers):
        chat = card.chat
        values = {
            block_id: {each["action_id"]: _state(each, answers.get(label))}
            for label, (block_id, each) in card.seen.fields.items()
        }
        container = {"type": "message", "message_ts": card.id, "channel_id": chat.id}
        payload = {
            "type": "block_actions",
            "user": {"id": self.id, "username": self.name.lower()},
            "channel": {"id": chat.id},
            "container": container | ({"thread_ts": chat.opener.id} if chat.opener else {}),
            "message": card.listed(True),
            "state": {"values": values},
            "actions": [element],
        }
        return self._slack.sockets.interact("interactive", payload)


def _state(element, answer):
    """What an input holds once this is entered. With None, it is left alone."""
    kind = element["type"]
    options = {shown(option["text"]): option for option in element.get("options", ())}
    if kind == "plain_text_input":
        held = {"value": element.get("initial_value") if answer is None else answer or None}
    elif kind == "datepicker":
        held = {"selected_date": answer or element.get("initial_date")}
    elif kind in ("radio_buttons", "static_select"):
        held = {"selected_option": options[answer] if answer else element.get("initial_option")}
    elif answer is None:
        held = {"selected_options": element.get("initial_options", [])}
    else:
        names = list(options)[:answer] if isinstance(answer, bool) else answer
        held = {"selected_options": [options[name] for name in names]}
    return {"type": kind} | held
