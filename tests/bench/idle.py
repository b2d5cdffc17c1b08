"""What known peers and open cards cost a gateway that has nothing to do."""

import argparse
import asyncio
import json
import sqlite3
import time
from contextlib import closing

from tests.bench.stage import PATIENCE, stage
from tests.standins.models import call
from tests.standins.serving import until
from tests.standins.slack import methods

_FIRST = 1000  # id, well past those in use
_SETTLING = 10  # seconds after the first reply
_SURE = [{"name": "sure", "label": "Sure", "type": "confirm"}]
# Each table's row of one person is copied for many, with these columns made each copy's own.
_OWN = ("id", "person_id", "peer_id", "chat_id", "conversation_id", "turn_id", "account", "address")
_KNOWN = {
    "people": "id = {person}",
    "identities": "person_id = {person}",
    "peers": "person_id = {person}",
    "chats": "id = {chat}",
    "conversations": "chat_id = {chat}",
    "entries": "conversation_id IN (SELECT conversation_id FROM chats WHERE id = {chat})",
    "turns": "chat_id = {chat}",
}
_ASKED = {"inbox": "chat_id = {chat}", "cards": "chat_id = {chat}", "slots": "chat_id = {chat}"}


def _copy(gateway, person, tables, ids):
    [(chat,)] = gateway.query(f"SELECT id FROM chats WHERE address = '{person.id}'")
    [(who,)] = gateway.query(f"SELECT person_id FROM identities WHERE account = '{person.id}'")
    numbers = f"SELECT {ids.start} UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {ids.stop}"
    for table, which in tables.items():
        own = (*_OWN, "name") if table == "slots" else _OWN
        names = [
            name for (name,) in gateway.query(f"SELECT name FROM pragma_table_info('{table}')")
        ]
        values = ", ".join("i" if name in own else f'"{name}"' for name in names)
        original = f"SELECT * FROM {table} WHERE {which.format(person=who, chat=chat)}"
        gateway.alter(
            f"WITH RECURSIVE n(i) AS ({numbers}), original AS MATERIALIZED ({original}) "
            f"INSERT INTO {table} SELECT {values} FROM n, original"
        )


def _slack(ready, people):
    chats = [{"id": person.chat.id} for person in people]

    def listed(slack, given):  # in pages of the size that Slack allows
        end = (start := int(given.get("cursor") or 0)) + int(given["limit"])
        following = {"next_cursor": str(end) if end < len(chats) else ""}
        return {"channels": chats[start:end], "response_metadata": following}

    _, *rules = methods.METHODS["users.conversations"]
    methods.METHODS["users.conversations"] = (listed, *rules)
    return [(f"dm:{person.id}", person.chat.id) for person in people]


def _discord(ready, people):
    [(key, mark)] = ready.gateway.query("SELECT key, value FROM notes WHERE key LIKE '%cursor:all'")
    bot = key.removesuffix("cursor:all")
    chats = [(f"{bot}dm:{person.id}", person.chat.id) for person in people]
    return chats + [(f"{bot}cursor:{person.chat.id}", mark) for person in people]


def _feishu(ready, people):
    """As if all had written in the two weeks for which a cursor is kept."""
    now = int(time.time() * 1000)
    return [(f"cursor {each.chat.id}", json.dumps([now, each.id, False])) for each in people]


_NOTES = {"telegram": None, "slack": _slack, "discord": _discord, "feishu": _feishu}


def _note(ready, ids):
    """What the adapter would have stored, of chats that the platform knows too."""
    if notes := _NOTES[ready.platform.name]:
        rows = notes(ready, [ready.platform.person(number, "Known") for number in ids])
        [(channel,)] = ready.gateway.query("SELECT DISTINCT channel FROM identities")
        with closing(sqlite3.connect(ready.gateway.home / "peergate.db")) as database, database:
            database.executemany(f"INSERT INTO notes VALUES ('{channel}', ?, ?, '', NULL)", rows)


async def _start(ready, seconds):
    [person] = ready.people(1)
    links = ready.platform.connections if _NOTES[ready.platform.name] else None
    began = time.monotonic()
    ready.gateway.spawn()
    if links is not None:  # or the question would wait for its turn in history
        await until(lambda: ready.platform.connections > links, PATIENCE)
    await ready.ask(person)
    answered = time.monotonic() - began
    if ready.platform.name == "slack":  # as it does after 50 reads, which sets the scan's pace
        ready.platform.fail("conversations.history", "ratelimited")
    figures = {"Start to first reply, s": answered, "CPU until then, s": (cpu := ready.cpu)}
    await asyncio.sleep(_SETTLING)
    figures[f"CPU in the next {_SETTLING} s, ms"] = 1000 * (ready.cpu - cpu)
    cpu, began = ready.cpu, time.monotonic()
    await asyncio.sleep(seconds)
    figures["CPU after that, ms a second"] = 1000 * (ready.cpu - cpu) / (time.monotonic() - began)
    figures["Memory, MiB"] = ready.mebibytes
    await ready.gateway.stop()
    return figures


async def measure(platform, peers, cards, seconds):
    async with stage(platform, "openai", defaults={"language": "en"}) as ready:
        gateway, (_, known, asked) = ready.gateway, ready.people(3)
        await ready.ask(known)
        ready.model.will(call("ask_user", title="Go on?", fields=_SURE))
        asked.says("Ask me")
        await asked.is_offered("Yes", timeout=PATIENCE)
        await gateway.delivered()
        await gateway.stop()
        columns = {"Empty": await _start(ready, seconds)}
        gateway.alter("UPDATE conversations SET stirred_at = NULL")  # their lulls are long past
        _copy(gateway, asked, _KNOWN | _ASKED, range(_FIRST, _FIRST + cards))
        _copy(gateway, known, _KNOWN, range(_FIRST + cards, _FIRST + peers))
        _note(ready, range(_FIRST, _FIRST + peers))
        for number in range(_FIRST, _FIRST + peers, 10):
            (gateway.home / f"peers/{number}/workspace").mkdir(parents=True)
        columns[f"{peers:,} peers, {cards:,} cards"] = await _start(ready, seconds)
        gateway.alter("DELETE FROM notes WHERE key LIKE 'pruned %'")
        columns["The same, with housekeeping due"] = await _start(ready, seconds)
        assert gateway.query("SELECT count(*) FROM cards") == [(cards + 1,)]
        assert not gateway.problems()
    print("| |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for label in columns["Empty"]:
        print("|", label, "|", " | ".join(f"{c[label]:.4g}" for c in columns.values()), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=_NOTES, default="telegram")
    parser.add_argument("--peers", type=int, default=100_000, help="a tenth have folders")
    parser.add_argument("--cards", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=20, help="of idling")
    options = parser.parse_args()
    if not 0 < options.cards < options.peers:
        parser.error("--cards must be above 0 and below --peers")
    asyncio.run(measure(options.platform, options.peers, options.cards, options.seconds))


if __name__ == "__main__":
    main()
