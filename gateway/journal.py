"""A turn's transactions. Each step commits together with the messages that it causes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import json

from channels.catalogue import Problem, shorten, voice
from channels.markdown.blocks import CODE, Block, Span
from gateway.access import Seat, language_of_account, resume_seat
from gateway.cards import approvers
from gateway.config.model import Config
from gateway.store import chats, conversations, inbox, outbox, turns
from gateway.store.conversations import Conversation
from gateway.store.database import Signal, Tx
from gateway.store.inbox import Queued
from gateway.store.outbox import File, Post
from gateway.store.turns import Turn
from gateway.uploads import kind_of
from runtime.entries import Call, Ended, Entry, Order, Reply, Result
from runtime.loop import Step

_CRASHES = 3  # in a row and without progress, before a turn is tried alone


class Suspect:
    """The next turn may be what keeps crashing the process. Claim it again, alone."""


@dataclass(frozen=True, slots=True)
class Progress:
    """Where a turn stands after a commit."""

    conversation: Conversation
    turn: Turn
    seat: Seat | None  # the rights for the next step; none if there is no next step for now
    entries: Sequence[tuple[int, Entry]] = ()  # for the session's history, each with its turn
    downloads: Sequence[Queued] = ()  # messages that join once all of them is fetched


def claim(
    tx: Tx, config: Config, conversation_id: int, known: int, alone: bool
) -> Progress | Suspect | None:
    """Take the conversation's next turn. The session already has its first `known` entries."""
    queue = inbox.queue(tx, conversation_id)
    added: list[Entry] = []
    if turn := turns.next_due(tx, conversation_id):
        if turn.outcome:
            added = [conversations.decode_entry(turn.outcome)]
        elif turn.tries > _CRASHES:
            added = [Ended("crashed")]
        elif turn.tries == _CRASHES and not alone:
            return Suspect()
        turn = turns.set_running(tx, turn, turn.tries + 1)
    elif queue:
        turn = turns.start(tx, conversation_id, first := queue[0])
        if turn.ordered:
            words = json.encode({"words": first.letter.input.text}).decode()
            added = [Order(Call(f"order-{turn.id}", first.letter.order, words))]
            inbox.assign(tx, queue.pop(0).id, turn.id)
    else:
        return None
    conversation = conversations.claim(tx, conversation_id)
    missed = conversations.since(tx, conversation_id, known) if conversation.head > known else []
    progress = _advance(tx, config, Progress(conversation, turn, None), Step(added), (), queue)
    return progress and replace(progress, entries=[*missed, *progress.entries])


def record(
    tx: Tx, config: Config, before: Progress, step: Step, notices: Sequence[Problem] = ()
) -> Progress | None:
    """None, with nothing written, if the turn was stopped or taken over meanwhile."""
    after = _advance(tx, config, before, step, notices, inbox.queue(tx, before.conversation.id))
    if after and after.seat and after.turn.tries > 1:
        return replace(after, turn=turns.set_running(tx, after.turn, 1))
    return after


def _advance(
    tx: Tx,
    config: Config,
    before: Progress,
    step: Step,
    notices: Sequence[Problem],
    queue: list[Queued],
) -> Progress | None:
    turn, added = before.turn, list(step.entries)
    seat, over = before.seat, step.ends_turn
    theirs = (queued for queued in queue if queued.person_id == turn.person_id)
    own = [] if turn.ordered else list(itertools.takewhile(lambda q: not q.letter.order, theirs))
    if over:  # or a message that fails before it is all here would start turn after turn
        own = [
            q
            for q in queue[:1]
            if (q.person_id, q.letter.message_id) == (turn.person_id, turn.reply_to)
        ]
    else:
        seat = resume_seat(tx, config, chats.get(tx, turn.chat_id), turn.account)
        if seat is None:
            added.append(Ended("revoked"))
            over = True
    # What the person has said since joins the turn, in order, as far as it is all here.
    ready = next((n for n, queued in enumerate(own) if not queued.letter.ready), len(own))
    joining = own if over else own[:ready]
    if not over:
        added += [queued.letter.input for queued in joining]
    conversation = conversations.append(tx, before.conversation, turn.id, added)
    if conversation is None:
        return None
    for queued in joining:
        inbox.assign(tx, queued.id, turn.id)
    _announce(tx, config, seat, turn, added, notices)
    entries = [(turn.id, entry) for entry in added]
    if over:
        last = added[-1]
        turns.finish(tx, turn, last.reason if isinstance(last, Ended) else None)
        inbox.answered(tx, turn.person_id, turn.id)
    elif seat and step.wait and (step.wait.resumes or not own):
        turns.set_waiting(tx, turn)
        approvers.ask_for_turn(tx, seat, turn, step.wait)
    else:
        return Progress(conversation, turn, seat, entries, own[ready : ready + 1])
    if queue or turns.next_due(tx, conversation.id):
        tx.signals.append(Signal("work", conversation.id))
    return Progress(conversation, turn, None, entries)


def _announce(
    tx: Tx,
    config: Config,
    seat: Seat | None,
    turn: Turn,
    added: Sequence[Entry],
    notices: Sequence[Problem],
) -> None:
    """Queue the messages that these entries cause."""
    language = seat.language if seat else _language_of(tx, config, turn)
    words = voice(language)

    def post(content: Post, slot: str | None = None) -> None:
        outbox.add(tx, turn.chat_id, content, reply_to=turn.reply_to, slot=slot)

    failing = bool(added) and isinstance(added[-1], Ended)
    lines: list[Block] = [words.line(notice.key, **notice.values) for notice in notices]
    for entry in added:
        match entry:
            case Reply() if entry.text:
                post(Post(markdown=entry.text), turn.slot)
                if entry.cut_off and not entry.calls:
                    lines.append(words.line("turn.cut_off"))
            case Result():
                for told in json.decode(entry.posts, type=list[Post]) if entry.posts else ():
                    post(told)
                for file in entry.files:
                    post(Post(file=File(file.name, language, file.ref, kind=kind_of(file.name))))
            case Ended() if entry.reason not in ("stopped", "scope"):  # those are said otherwise
                lines.append(words.line(f"failure.{entry.reason}", steps=config.defaults.max_steps))
                # A provider's own words can name the operator's account.
                if entry.detail and seat and seat.trust == "owner" and not seat.chat.is_group:
                    detail = Span(shorten(entry.detail, 300), CODE)
                    lines.append(words.line("turn.detail", detail=detail))
    if lines:
        post(Post(blocks=lines), turn.slot if failing else None)


def _language_of(tx: Tx, config: Config, turn: Turn) -> str:
    return language_of_account(tx, config, chats.get(tx, turn.chat_id).channel, turn.account)
