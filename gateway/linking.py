"""One person on several platforms: `/link` and `/unlink`."""

from channels.catalogue import Problem, shorten
from channels.events import Act, Chat
from channels.markdown.blocks import CODE, Span
from gateway import codes, queueing, spending
from gateway.access import Seat, granted, is_denied, resume_seat, take_seat
from gateway.admission import forget_knock, tell
from gateway.automation.schedules import jobs
from gateway.cards import lifecycle
from gateway.cards.kinds import Merge, Outcome
from gateway.config.model import Config
from gateway.store import cards, chats, inbox, leftovers, limits, links, outbox, people
from gateway.store.database import Tx
from gateway.store.links import Account

_MINUTES = 10
_CODES_AN_HOUR = 20


def link(tx: Tx, config: Config, channel: str, event: Act, code: str) -> None:
    """Alone it gives a code. With one, it asks the code's maker to confirm."""
    if event.chat.is_group:
        raise Problem("link.in_private")
    if not code:
        _give_code(tx, config, channel, event)
        return
    purpose = codes.redeem(tx, "link", channel, event.sender, code)
    if purpose is None or is_denied(tx, channel, event.sender.id):
        return
    chat = chats.get(tx, int(purpose.removeprefix("link ")))
    first = resume_seat(tx, config, chat, chat.address) if chat.channel in config.channels else None
    if first is None:
        raise Problem("pair.wrong")
    known = people.find(tx, channel, event.sender.id)
    name = shorten(event.sender.name or (known.name if known else ""), 60)
    body = Merge(channel, event.sender.id, name, event.sender.language)
    _check(tx, first, body)
    lifecycle.ask(tx, first, body, None, None)
    tell(tx, config, channel, event.chat, body.language, "link.confirm_there", channel=chat.channel)


def _give_code(tx: Tx, config: Config, channel: str, event: Act) -> None:
    seat = take_seat(tx, config, channel, event.chat, event.sender)
    if seat is None:
        raise Problem("link.usage")
    if limits.take(tx, f"link codes {seat.person.id}", _CODES_AN_HOUR, 3600):
        codes.withdraw(tx, purpose := f"link {seat.chat.id}")
        code = Span(codes.issue(tx, "link", purpose, _MINUTES * 60), CODE)
        tell(
            tx,
            config,
            channel,
            event.chat,
            seat.person.language,
            "link.code",
            code=code,
            minutes=_MINUTES,
        )
    elif limits.take(tx, f"link refusals {seat.person.id}", 1, 3600):
        raise Problem("pair.too_many")


def _check(tx: Tx, first: Seat, second: Merge) -> None:
    account = Account(second.channel, second.account)
    person = people.find(tx, *account)
    if person and person.id == first.person.id:
        raise Problem("link.already")
    if links.host_of(tx, *account) or links.to_host(tx, account):
        raise Problem("link.taken", account=account)
    known = second.channel in first.config.channels
    if known and granted(tx, first.config, *account) == "owner" and first.trust != "owner":
        raise Problem("link.would_demote", account=account)
    if person and inbox.unanswered(tx, person.id):
        raise Problem("link.busy", account=account)


def settle(tx: Tx, first: Seat, card: cards.Card, approved: bool) -> None:
    second = card.face.body
    assert isinstance(second, Merge)
    if approved:
        _check(tx, first, second)  # again: the card may be old
    lifecycle.close(tx, card, Outcome("linked" if approved else "denied"))
    paused = 0
    if approved:
        here = Account(first.chat.channel, first.person.account)
        was = people.meet(tx, second.channel, second.account, second.name, second.language)
        account, host = Account(second.channel, second.account), links.host_of(tx, *here) or here
        # An errand that went on would do so with the first person's files and rights.
        for chat_id in inbox.chats_of(tx, was.id, *account):
            queueing.stop(tx, chat_id, was.id, voice=None)
        links.add(tx, account, was.id, host, first.person.id)
        spending.carry(tx, first.config, was.id, first.person.id)
        paused = jobs.account_changed(tx, account, was.id, first.person.id)
        forget_knock(tx, *account, Outcome("linked"))
    key = "link.done" if approved else "link.refused"
    there = (first.config, second.channel, Chat(second.account), second.language)
    tell(tx, *there, key, name=first.person.label)
    if paused:
        tell(tx, *there, "schedules.set_aside", count=paused)


def unlink(tx: Tx, config: Config, channel: str, event: Act, words: str) -> None:
    """From a linked account, that one. From the first, all of them, in case one is lost."""
    if event.chat.is_group:
        raise Problem("link.in_private")
    here = Account(channel, event.sender.id)
    accounts = [here] if links.host_of(tx, *here) else links.to_host(tx, here)
    if not accounts:
        raise Problem("link.none")
    for account in accounts:
        undo(tx, config, account)
    if here not in accounts:
        listed = ", ".join(map(str, accounts))
        tell(
            tx,
            config,
            channel,
            event.chat,
            event.sender.language,
            "link.all_undone",
            accounts=listed,
        )


def undo(tx: Tx, config: Config, account: Account) -> None:
    """Nothing more of the first person's reaches the account, not even what was on its way."""
    person = people.find(tx, *account)
    assert person is not None
    for chat_id in inbox.chats_of(tx, person.id, *account):
        queueing.stop(tx, chat_id, person.id, voice=None)
    for chat in chats.threads(tx, *account):
        for card in cards.in_chat(tx, chat.id):
            cards.remove(tx, card)
        outbox.drop(tx, chat.id, lambda post: True)
        leftovers.halt(tx, chat.id)
    links.remove(tx, account)
    restored = people.find(tx, *account)
    assert restored is not None
    jobs.account_changed(tx, account, person.id, restored.id)
    spending.carry(tx, config, person.id, restored.id)
    tell(tx, config, account.channel, Chat(account.id), person.language, "link.undone")
