"""What the web chat keeps: its bounds, and that a page's copy always catches up."""

import contextlib
import os
import random
import re
from pathlib import Path

import pytest
from msgspec import json

from channels.errors import Rejected
from channels.forms.widgets import Button
from channels.web import files, transcript, visitors
from channels.web.transcript import PAGE, Entry, Transcript
from channels.web.visitors import Door, visitor_named
from gateway.store.notes import ChannelNotes
from gateway.store.sqlite import Sqlite


@pytest.fixture
def notes(tmp_path):
    with contextlib.closing(Sqlite(tmp_path / "peergate.db")) as database:
        yield ChannelNotes(database, "web")


async def test_a_page_catches_up_with_what_another_process_wrote(notes, monkeypatch):
    monkeypatch.setattr(transcript, "MAX_ENTRIES", 80)
    writer, reader, dice = Transcript(notes), Transcript(notes), random.Random(1)
    card = await writer.add("ann", Entry("card", buttons=[[Button("Yes", "1")]]))
    truth, held, shown, seen = {card: ""}, {}, {}, ""

    async def sync(earlier=False):
        nonlocal seen
        news = await reader.news("ann", await reader.state("ann"), held, earlier)
        assert len(news.changed) <= 2 * PAGE
        for at in news.gone:
            del held[at], shown[at]
        for each in news.changed:
            held[each.id], shown[each.id] = each.version, json.decode(each.entry, type=Entry).text
        seen = news.state
        return news

    for number in range(200):
        text = str(number)
        if number > 5 and dice.random() < 0.3:
            await writer.replace(
                "ann", at := dice.choice(list(truth)[1:][-50:]), Entry("", text=text)
            )
        else:
            at = await writer.add("ann", Entry(text, text=text))
        truth[at] = text
        if dice.random() < 0.03:
            await sync()
    while seen != await reader.state("ann") or (await sync(earlier=True)).earlier:
        await sync()
    assert shown == {at: truth[at] for at in [card, *list(truth)[-79:]]}
    assert len(await notes.under("said/")) == 80
    assert not (await reader.news("an", "", {}, False)).changed


async def test_a_link_expires(notes, monkeypatch):
    monkeypatch.setattr(visitors, "LINK_SECONDS", -1)
    assert await Door(notes).enter(await Door(notes).invite(visitor_named(None))) is None


@pytest.mark.parametrize("name", ["operator", " Operator", "ｏperator", "", "*", "a/b", "a" * 65])
def test_no_name_stands_for_the_operator_or_another_chat(name):
    with pytest.raises(Rejected):
        visitor_named(name)


def test_the_oldest_files_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_KEPT", 25)
    for age, name in enumerate("abc"):
        files.Shelf(tmp_path).write(name, name, bytes(10))
        os.utime(tmp_path / name, (age, age))
    assert {path.name for path in tmp_path.iterdir()} == {"b", "c"}
    assert (tmp_path / "c").read_bytes() == bytes(10)


def test_the_page_says_everything_in_both_languages():
    folder = Path(files.__file__).with_name("static")
    english, chinese = (
        {key: set(re.findall(r"{\w+}", text)) for key, text in re.findall(r'(\w+): "(.*)"', half)}
        for half in (folder / "words.js").read_text("utf-8").split("  zh: {")
    )
    source = "".join(path.read_text("utf-8") for path in folder.glob("*.js"))
    assert english == chinese
    assert set(re.findall(r'\bt\("(\w+)"', source)) <= english.keys()
