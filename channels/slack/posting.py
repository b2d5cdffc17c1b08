"""Messages and files on their way out."""

import contextlib
from collections.abc import Callable

from channels.errors import Rejected
from channels.events import Chat
from channels.outgoing import Attempt, Outgoing, Upload
from channels.protocol import Note, Notes
from channels.recent import Recent
from channels.slack import controls
from channels.slack.api import Api
from channels.slack.reading import Heard
from channels.slack.render import RichText, escaped, notification
from channels.slack.wire import Json

_CLOCK_SKEW = 300  # seconds that our clock may be ahead of Slack's


class Poster:
    def __init__(self, api: Api, notes: Notes) -> None:
        self._api = api
        self._notes = notes
        self._private = Recent[str, str]()  # Slack's id for our chat with each person

    def learn(self, heard: Heard) -> list[Note]:
        """What to store with an event, so that answering it takes no look-up."""
        chat = heard.event.chat
        if chat.is_group or heard.channel in ("", self._private.get(chat.id, "")):
            return []
        self._private[chat.id] = heard.channel
        return [Note(f"dm:{chat.id}", heard.channel, chat.id)]

    async def address(self, chat: Chat) -> str:
        if chat.is_group:
            return chat.id
        channel = self._private.get(chat.id, "") or await self._notes.get(f"dm:{chat.id}")
        if not channel:
            opened = await self._api.call("conversations.open", users=chat.id)
            channel = str(opened["channel"]["id"])
        self._private[chat.id] = channel
        return channel

    async def send(self, chat: Chat, message: Outgoing) -> str:
        channel, key = await self.address(chat), message.attempt.key

        def is_this(raw: Json) -> bool:
            marks = [block.get("block_id") for block in raw.get("blocks", ())]
            return key in (*marks, raw.get("metadata", {}).get("event_payload", {}).get("key"))

        if earlier := await self._landed(channel, chat, message.attempt, is_this):
            return earlier
        # Slack takes no idempotency key. Metadata outlasts an edit, but Slack may drop it with
        # no more than a warning, so the first block is marked too.
        content = _content(message)
        content["blocks"][0]["block_id"] = key
        sent = await self._api.call(
            "chat.postMessage",
            channel=channel,
            thread_ts=chat.thread or None,
            metadata={"event_type": "peergate_sent", "event_payload": {"key": key}},
            unfurl_links=False,  # or Slack would fetch whatever address a model wrote
            unfurl_media=False,
            **content,
        )
        return str(sent["ts"])

    async def edit(self, chat: Chat, ts: str, message: Outgoing) -> None:
        channel = await self.address(chat)
        await self._api.call("chat.update", channel=channel, ts=ts, **_content(message))

    async def whisper(self, chat: Chat, user: str, text: str) -> None:
        """For one person's eyes, until they reload Slack."""
        place = {"channel": await self.address(chat), "thread_ts": chat.thread or None}
        await self._api.call("chat.postEphemeral", **place, user=user, text=escaped(text))

    async def send_file(self, chat: Chat, file: Upload) -> None:
        """Slack tells by itself what it can show or play."""
        channel, note = await self.address(chat), f"upload:{file.attempt.key}"
        earlier = await self._notes.get(note) if file.attempt.in_doubt_since else None

        def is_this(raw: Json) -> bool:
            return any(each.get("id") == earlier for each in raw.get("files", ()))

        if earlier and await self._landed(channel, chat, file.attempt, is_this):
            return
        file_id = await self._api.upload(file.name, file.data)
        await self._notes.put(Note(note, file_id, seconds=86400))
        await self._api.call(
            "files.completeUploadExternal",
            files=[{"id": file_id, "title": file.name}],
            channel_id=channel,
            thread_ts=chat.thread or None,
        )

    async def _landed(
        self, channel: str, chat: Chat, attempt: Attempt, is_this: Callable[[Json], bool]
    ) -> str | None:
        """The message that an earlier try left, if there is one."""
        if attempt.in_doubt_since is not None:
            with contextlib.suppress(Rejected):  # with no way to look, twice beats never
                since = attempt.in_doubt_since - _CLOCK_SKEW
                recent = await self._api.history(channel, chat.thread, since)
                return next((raw["ts"] for raw in recent if is_this(raw)), None)
        return None


def _content(message: Outgoing) -> Json:
    assert isinstance(message.dialect, RichText)
    blocks = message.dialect.draw(message.blocks) + controls.draw(message.sheet, message.buttons)
    return {"blocks": blocks, "text": notification(message.blocks), "parse": "none"}
