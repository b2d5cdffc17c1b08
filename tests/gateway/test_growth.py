"""What runs for each turn and each sweep finds its rows by an index."""

import itertools
from datetime import date

from sqlalchemy import text

from channels.events import Chat
from gateway.store import (
    admissions,
    cards,
    chats,
    conversations,
    deliveries,
    errands,
    inbox,
    limits,
    links,
    lulls,
    memories,
    notes,
    outbox,
    passages,
    people,
    schedules,
    spending,
    tickets,
    turns,
    workflows,
)
from gateway.store.spending import Payer, Used
from runtime.entries import Input, Reply

DAY = date(2027, 3, 14)
OTHERS = (  # people who were here before, and have left a card open
    "identities SELECT 'bot', i, i, '', ''",
    "peers (id, person_id) SELECT i, i",
    "admissions SELECT 'bot', i, false, '', '', 'member', true, true, 0",
    "links SELECT 'bot', i, 'bot', i, ''",
    "chats SELECT i, 'bot', i, '', false, i, i",
    "seen SELECT 'bot', i, 0",
    "limits SELECT i, 0, 0",
    "notes SELECT 'bot', i, '', '', NULL",
    "tickets SELECT i, '', 1, 1, 0",
    "slots SELECT i, i, ''",
    "conversations (id, peer_id, chat_id, created_at) SELECT i, i, i, 0",
    "entries SELECT i, 1, i, '', 0",
    "errands SELECT i, i, '', 1, 'accepted', '', NULL",
    "turns (id, conversation_id, chat_id, person_id, account, ordered, state, started_at) "
    "SELECT i, i, i, i, '', false, 'running', 0",
    "inbox (id, conversation_id, chat_id, person_id, account, turn_id, body) "
    "SELECT i, i, i, i, '', i, ''",
    "cards (id, chat_id, body, created_at) SELECT i, i, '', 0",
    "outbox (id, chat_id, body, frees_slot, state, created_at) SELECT i, i, '', true, 'dead', 0",
    "deliveries SELECT i, i, '', 0, 0",
    "spending SELECT 20270301 + i % 14, i, i, 0, 'm', 1, 1, 1, 1, 1, 1, 1",
    "shelves (id, name) SELECT i, i",
    "memories SELECT i, i, i, i, '', '', false, 0, 'm', 1, NULL",
    "schedules (peer_id, code, person_id, channel, account, address, thread, is_group, next_at, "
    "answer, spec) SELECT i, '', i, 'bot', i, i, '', false, i, '', ''",
    "workflow_runs (uid, workflow, peer_id, digest, state, due_at, created_at, expires_at, error, "
    "result, steps, left_out, kept, given) "
    "SELECT i, 'w', i, '', 'done', 0, 0, 1e10, '', '', '', '', '', ''",
)
_accounts = map("new {}".format, itertools.count())


def a_turn(tx):
    account = next(_accounts)
    inbox.first_sight(tx, "bot", account)
    admissions.find(tx, "bot", account)
    links.host_of(tx, "bot", account)
    limits.take(tx, account, 1, 1)
    notes.under(tx, "bot", f"{account}/")
    person, chat = people.meet(tx, "bot", account, "", ""), chats.ensure(tx, "bot", Chat(account))
    peer = people.peer(tx, people.own_peer_id(tx, person.id))
    cards.in_chat(tx, chat.id)
    turns.live(tx, chat.id)
    people.last_served(tx, [chat.id])
    turns.any_live(tx, peer.id, person.id)
    held = conversations.claim(tx, conversations.start(tx, chat.id, peer))
    inbox.unanswered(tx, person.id)
    inbox.add(tx, held.id, chat.id, person, inbox.Letter("1", said := Input("Hello", "")))
    turns.next_due(tx, held.id)
    turn = turns.start(tx, held.id, queued := inbox.queue(tx, held.id)[0])
    inbox.assign(tx, queued.id, turn.id)
    memories.add(tx, memories.own(peer.id), peer.id, turn.id, "Likes tea")
    memories.summary(tx, memories.own(peer.id))
    passages.behind(tx, peer.id)
    passages.add(tx, peer.id, held.id, [(1, 0, "tea")], 1)
    assert passages.best(tx, peer.id, "tea", 9) == passages.with_all(tx, peer.id, "tea", 9) != []
    conversations.load(tx, conversations.append(tx, held, turn.id, [said, Reply("Hi")]))
    spending.add(tx, DAY, Payer(peer.id, person.id), "m", Used(1))
    for payer in (Payer(), Payer(peer_id=peer.id), Payer(person_id=person.id)):
        spending.counted(tx, payer, DAY, whole_month=True)
    errands.working(tx, turn.id)
    turns.finish(tx, turn, None)
    inbox.answered(tx, person.id, turn.id)
    outbox.add(tx, chat.id, outbox.Post("Hi", turn=turn.id, progress=True), slot=turn.slot)
    tickets.take(tx, chat.id, 0)
    outbox.sent(tx, outbox.next_for(tx, chat.id), "2")
    deliveries.of_turn(tx, turn.id)


def a_sweep(tx):
    turns.conversations_with_work(tx, ["bot"])
    outbox.chats_owed(tx, ["bot"])
    lulls.due(tx, ["bot"], 60, 9)
    schedules.soonest(tx, ["bot"], 9)
    memories.unembedded(tx, "m", 9)
    workflows.due(tx, "w", 9)
    workflows.running(tx, "w")
    workflows.next_due(tx)
    workflows.prune(tx)


def test_nothing_reads_other_peoples_rows(connection, effort):
    """With the plans that were made for empty tables, and then with those for full ones."""
    is_server = connection.dialect.name == "postgresql"

    def most():
        # PostgreSQL may settle on one plan for a statement after ten runs.
        return max(effort(work)[1] for _ in range(12) for work in (a_turn, a_sweep))

    if is_server:
        connection.execute(text("VACUUM ANALYZE"))
    most()
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 4000)"
    for rows in OTHERS:
        connection.execute(text(f"{numbers} INSERT INTO {rows} FROM n"))
    connection.execute(text("UPDATE turns SET state = 'waiting' WHERE id >= 1000"))
    effort(a_sweep)  # the first to meet an old entry of an index marks it
    assert most() < 1500
    if is_server:
        connection.execute(text("ANALYZE"))
        assert most() < 1500
