"""What known peers and open cards cost a gateway that has nothing to do."""

import argparse
import asyncio
import time

from tests.bench.stage import PATIENCE, stage
from tests.standins.models import call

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


async def _start(ready, seconds):
    [person] = ready.people(1)
    answered = ready.ask(person)
    ready.gateway.spawn()
    figures = {"Start to first reply, s": await answered, "CPU until then, s": (cpu := ready.cpu)}
    await asyncio.sleep(_SETTLING)
    figures[f"CPU in the next {_SETTLING} s, ms"] = 1000 * (ready.cpu - cpu)
    cpu, began = ready.cpu, time.monotonic()
    await asyncio.sleep(seconds)
    figures["CPU after that, ms a second"] = 1000 * (ready.cpu - cpu) / (time.monotonic() - began)
    figures["Memory, MiB"] = ready.mebibytes
    await ready.gateway.stop()
    return figures


async def measure(peers, cards, seconds):
    async with stage("telegram", "openai") as ready:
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
    parser.add_argument("--peers", type=int, default=100_000, help="a tenth have folders")
    parser.add_argument("--cards", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=20, help="of idling")
    options = parser.parse_args()
    if not 0 < options.cards < options.peers:
        parser.error("--cards must be above 0 and below --peers")
    asyncio.run(measure(options.peers, options.cards, options.seconds))


if __name__ == "__main__":
    main()
