"""An adapter that has room to remember one chat still hears all of them, in order."""

import asyncio
import contextlib
from collections import defaultdict

import pytest

from channels.discord import DiscordSettings
from channels.feishu import FeishuSettings
from channels.protocol import Receipt
from channels.slack import SlackSettings
from gateway.store.notes import ChannelNotes
from gateway.store.sqlite import Sqlite
from tests.standins.serving import until

SETTINGS = {"discord": DiscordSettings, "feishu": FeishuSettings, "slack": SlackSettings}


class Inbox:
    """Drops repeats, as the gateway's does."""

    def __init__(self, notes):
        self.notes, self.seen, self.heard, self.links = notes, set(), defaultdict(list), 0

    def connected(self):
        self.links += 1

    async def accept(self, events, notes=()):
        await self.notes.put(*notes)
        for event in events:
            if (key := (event.chat.id, event.id)) not in self.seen:
                self.seen.add(key)
                self.heard[event.chat.id].append(event.text)
        return [Receipt()] * len(events)


@pytest.mark.parametrize("name", SETTINGS)
async def test_nothing_is_lost_or_doubled(name, serve, tmp_path, monkeypatch):
    for setting, value in {
        "recent.KEPT": 1,
        "recent.PAGE": 2,
        "slack.catchup._AT_HAND": 2,
        "feishu.history._PACE": 0.01,
    }.items():
        monkeypatch.setattr(f"channels.{setting}", value)
    platform, database = await serve(name), Sqlite(tmp_path / "peergate.db")
    if name == "feishu":
        platform.socket.repeating = False
    people = [platform.person(100 + number, f"P{number}") for number in range(5)]
    inbox, said = Inbox(ChannelNotes(database, name)), defaultdict(list)

    def say(text, who):
        for person in who:
            person.says(text)
            said[person.id].append(text)

    @contextlib.asynccontextmanager
    async def running():
        channel, links = SETTINGS[name](**platform.settings()).open(inbox.notes), inbox.links
        task = asyncio.create_task(channel.run(inbox, []))
        try:
            await until(lambda: inbox.links > links)
            yield
            await until(lambda: inbox.heard == said)
        finally:
            task.cancel()
            await asyncio.wait([task])
            await channel.close()

    try:
        async with running():
            say("before", people)
        if name == "discord":  # its cursors are exact, so it may come back after the inbox forgets
            inbox.seen.clear()
        say("missed", people)
        async with running():
            for text in ("live", "again"):
                say(text, people[:2])
    finally:
        database.close()
