"""A turn's transactions. Each step commits together with all that it causes."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from msgspec import json

from channels.catalogue import Problem
from gateway import spending
from gateway.access import Seat, resume_seat
from gateway.announcing import Herald
from gateway.automation.crew import Awaiting
from gateway.cards import approvers
from gateway.config.model import Config
from gateway.kits.kit import Work
from gateway.store import chats, conversations, doubts, errands, inbox, leases, turns
from gateway.store.chats import ChatRow
from gateway.store.conversations import Conversation
from gateway.store.database import Signal, Tx
from gateway.store.inbox import Queued
from gateway.store.turns import Turn
from runtime.entries import Call, Doubt, Ended, Entry, Order, Recorded, Reply, Result
from runtime.loop import Step
from runtime.providers.models import Charge
from runtime.tools.executor import Wait

_CRASHES = 3  # in a row and without progress, before a turn is tried alone


class Suspect:
    """The next turn may be what keeps crashing the process. Claim it again, alone."""


@dataclass(frozen=True, slots=True)
class Progress:
    """Where a turn stands after a commit."""

    conversation: Conversation
    turn: Turn
    seat: Seat | None  # the rights for the next step; none if there is no next step for now
    entries: Sequence[Recorded] = ()  # for the session's history
    downloads: Sequence[Queued] = ()  # messages that join once all of them is fetched
    spent: bool = False  # a budget allows no further model call


@dataclass(frozen=True, slots=True)
class Done:
    """A step, and what goes with it."""

    step: Step
    notices: Sequence[Problem] = ()
    effects: Sequence[Work] = ()
    tab: Sequence[Charge] = ()


def claim(
    tx: Tx, config: Config, served: Collection[str], conversation_id: int, known: int, alone: bool
) -> Progress | Suspect | None:
    """Take the conversation's next turn. The session already has its first `known` entries."""
    queue = inbox.queue(tx, conversation_id)
    added: list[Entry] = []
    turn = turns.next_due(tx, conversation_id)
    if not (turn or queue):
        return None
    chat = chats.get(tx, turn.chat_id if turn else queue[0].chat_id)
    if chat.channel not in served:  # it waits for the process that serves its channel
        return None
    if not leases.take_chat(tx, chat, Signal("work", conversation_id)):
        return None
    if turn:
        if turn.outcome:
            added = [conversations.decode_entry(turn.outcome)]
        elif turn.tries > _CRASHES:
            added = [Ended("crashed")]
        elif turn.tries == _CRASHES and not alone:
            return Suspect()
        turn = turns.set_running(tx, turn, turn.tries + 1)
    else:
        turn = turns.start(tx, conversation_id, first := queue[0])
        if turn.ordered:
            words = json.encode({"words": first.letter.input.text}).decode()
            added = [Order(Call(f"order-{turn.id}", first.letter.order, words))]
            inbox.assign(tx, queue.pop(0).id, turn.id)
    conversation = conversations.claim(tx, conversation_id)
    missed = conversations.load(tx, conversation, known)
    claimed = Progress(conversation, turn, None)
    progress = _advance(tx, config, claimed, Done(Step(added)), queue, chat)
    return progress and replace(progress, entries=[*missed, *progress.entries])


def record(tx: Tx, config: Config, before: Progress, done: Done) -> Progress | None:
    """None, with nothing written but its cost, if the turn was stopped or taken over meanwhile."""
    if done.tab and before.seat:
        spending.charge(tx, before.seat, done.tab)
    if before.seat and before.seat.chat.channel not in config.channels:
        config = before.seat.config  # its channel was removed during the step, so it pauses next
    after = _advance(tx, config, before, done, inbox.queue(tx, before.conversation.id))
    if after and after.seat and after.turn.tries > 1:
        return replace(after, turn=turns.set_running(tx, after.turn, 1))
    return after


def _advance(
    tx: Tx,
    config: Config,
    before: Progress,
    done: Done,
    queue: list[Queued],
    chat: ChatRow | None = None,
) -> Progress | None:
    turn, step, added = before.turn, done.step, list(done.step.entries)
    seat, over = before.seat, step.ends_turn
    # A note can wait for the turn's end, and must not hold back what they say after it.
    theirs = (q for q in queue if q.person_id == turn.person_id and q.letter.order != "note")
    own = [] if turn.ordered else list(itertools.takewhile(lambda q: not q.letter.order, theirs))
    if over:  # or a message that fails before it is all here would start turn after turn
        own = [
            q
            for q in queue[:1]
            if (q.person_id, q.letter.message_id) == (turn.person_id, turn.reply_to)
        ]
    else:
        seat = resume_seat(tx, config, chat or chats.get(tx, turn.chat_id), turn.account)
        if seat is None:
            added.append(Ended("revoked"))
            over = True
    # What the person has said since joins the turn, in order, as far as it is all here.
    ready = next((n for n, queued in enumerate(own) if not queued.letter.ready), len(own))
    joining = own if over else own[:ready]
    lost: tuple[str, ...] = ()
    if not over:
        if any(isinstance(entry, Reply | Result) for entry in added):  # a call may be next
            lost = doubts.waiting(tx, turn.conversation_id)
        added += [Doubt(lost)] * bool(lost) + [queued.letter.input for queued in joining]
    conversation = conversations.append(tx, before.conversation, turn.id, added)
    if conversation is None:
        return None
    if lost:
        doubts.clear(tx, conversation.id)
    for queued in joining:
        inbox.assign(tx, queued.id, turn.id)
    for effect in done.effects:
        effect(tx)
    Herald(tx, config, seat, turn, conversation.brief).announce(added, done.notices, over)
    entries = [Recorded(n, turn.id, e) for n, e in enumerate(added, before.conversation.head + 1)]
    wait = step.wait if step.wait and (step.wait.resumes or not own) else None
    if over:
        last = added[-1]
        turns.finish(tx, turn, last.reason if isinstance(last, Ended) else None)
        inbox.answered(tx, turn.person_id, turn.id)
    elif seat and not (wait and _set_aside(tx, seat, conversation, turn, wait)):
        spent = spending.is_spent(tx, seat)
        return Progress(conversation, turn, seat, entries, own[ready : ready + 1], spent)
    if queue or turns.next_due(tx, conversation.id):
        tx.signals.append(Signal("work", conversation.id))
    return Progress(conversation, turn, None, entries)


def _set_aside(tx: Tx, seat: Seat, conversation: Conversation, turn: Turn, wait: Wait) -> bool:
    """False if what it would wait for has happened meanwhile."""
    if not isinstance(wait.question, Awaiting):
        turns.set_waiting(tx, turn)
        approvers.ask_for_turn(tx, seat, turn, wait, conversation.brief)
    elif wait.question.keys <= errands.working(tx, turn.id).keys():
        turns.park(tx, turn)
    else:
        return False
    return True
