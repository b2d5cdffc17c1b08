"""How strangers get in: an owner admits them, or they know a pairing code."""

from channels.catalogue import Problem, shorten, voice
from channels.events import Act, Chat
from channels.protocol import Note
from gateway import codes, queueing
from gateway.access import granted, is_denied, language_for, language_of_account, standing
from gateway.cards import lifecycle
from gateway.cards.kinds import Knock, Outcome
from gateway.config.model import Config
from gateway.owners import owners
from gateway.store import admissions, cards, chats, limits, links, notes, outbox, people
from gateway.store.admissions import Admission, Grant
from gateway.store.database import Tx

CODE_HOURS = 24

_CARDS_AN_HOUR = 5
_REPLIES_A_MINUTE = 30


def knock(tx: Tx, config: Config, channel: str, event: Act) -> None:
    """A stranger spoke, or an unknown group did. Each hears from us once, and so do the owners."""
    chat = event.chat
    if is_denied(tx, channel, event.sender.id):
        return
    name = shorten(chat.title if chat.is_group else event.sender.name, 60)
    known = admissions.find(tx, channel, chat.id)
    asking = known or Admission(channel, chat.id, chat.is_group, name, event.sender.language)
    if asking.state != "pending":
        return
    if not asking.told and may_answer_stranger(tx, channel):
        key = "access.unknown_group" if chat.is_group else "access.stranger"
        tell(tx, config, channel, chat, asking.language, key, id=chat.id)
        asking = asking._replace(told=True)
    if not asking.asked:
        asking = asking._replace(asked=_ask_owners(tx, config, asking))
    if asking != known:
        admissions.save(tx, asking)


def _ask_owners(tx: Tx, config: Config, asking: Admission) -> bool:
    accounts = owners(tx, config, asking.channel)
    if not accounts or not limits.take(tx, f"knocks {asking.channel}", _CARDS_AN_HOUR, 3600):
        return False
    body = Knock(asking.channel, asking.address, asking.is_group, asking.name)
    for account in accounts:
        language = language_of_account(tx, config, asking.channel, account)
        chat = chats.ensure(tx, asking.channel, Chat(account))
        face = lifecycle.new_face(tx, chat.id, body, language)
        lifecycle.open_card(tx, cards.Card(face, chat.id, subject=asking.key))
    return True


def decide(
    tx: Tx, config: Config, channel: str, address: str, grant: Grant | None, by: str = ""
) -> None:
    """Admit, or with no `grant` turn away for good, and close every card that asked."""
    outcome = Outcome("admitted" if grant else "denied", by)
    for each in chats.addresses(tx, channel, address):
        for card in cards.about(tx, f"{channel}:{each}"):
            lifecycle.close(tx, card, outcome)
    known = admissions.find(tx, channel, address)
    asking = known or Admission(channel, address, is_group=False)
    admissions.save(tx, asking._replace(state=grant or "denied"))
    if grant and known and known.told and known.state in ("pending", "denied"):
        key = "access.group_admitted" if known.is_group else "access.admitted"
        tell(tx, config, channel, Chat(address, known.is_group), known.language, key)


def signed_in(tx: Tx, config: Config, channel: str, account: str) -> Grant:
    """Whoever signs in first owns the channel."""
    owned = bool(owners(tx, config, channel))
    grant = granted(tx, config, channel, account) or "member" if owned else "owner"
    decide(tx, config, channel, account, grant)
    return grant


def revoke(tx: Tx, config: Config, channel: str, address: str) -> None:
    """Take back a pairing, and stop whatever was running on its strength."""
    admissions.remove(tx, channel, address)
    notes.put(tx, channel, [Note(f"revoked {address} ", "")])  # they may never have had a peer
    for card in cards.about(tx, f"{channel}:{address}"):
        lifecycle.close(tx, card, Outcome("cancelled"))
    stop_if_barred(tx, config, channel, address)


def is_shut_out(tx: Tx, config: Config, channel: str, address: str) -> bool:
    """Denied, or admitted once and no longer. A chat that was never let in is neither."""
    addresses = chats.addresses(tx, channel, address)
    if standing(tx, config, channel, Chat(address), address) or any(
        granted(tx, config, channel, each) for each in addresses
    ):
        return False
    return any(chat.peer_id for chat in chats.threads(tx, channel, address)) or any(
        is_denied(tx, channel, each) or notes.under(tx, channel, f"revoked {each} ")
        for each in addresses
    )


def forget_knock(tx: Tx, channel: str, address: str, outcome: Outcome) -> None:
    """For a stranger who has got in another way."""
    if (known := admissions.find(tx, channel, address)) and known.state == "pending":
        admissions.remove(tx, channel, address)
        for card in cards.about(tx, known.key):
            lifecycle.close(tx, card, outcome)


def forget_listed_knocks(tx: Tx, config: Config) -> None:
    """Those of strangers whose ids the operator has since put in the configuration."""
    for asking in admissions.waiting(tx):
        settings = config.channels.get(asking.channel)
        if settings and (asking.address in settings.allow or asking.address in settings.owners):
            forget_knock(tx, asking.channel, asking.address, Outcome("admitted"))


def stop_if_barred(tx: Tx, config: Config, channel: str, address: str) -> None:
    if not any(
        granted(tx, config, channel, each) for each in chats.addresses(tx, channel, address)
    ):
        for chat in chats.threads(tx, channel, address):
            queueing.stop(tx, chat.id, None, voice=None)


def new_code(tx: Tx, purpose: str) -> str:
    return codes.issue(tx, "pair", purpose, CODE_HOURS * 3600)


def pair(tx: Tx, config: Config, channel: str, event: Act, code: str) -> None:
    """`/pair CODE`, from anyone."""
    sender = event.sender
    if host := links.host_of(tx, channel, sender.id):
        raise Problem("link.pair_there", account=host)
    if (redeemed := codes.redeem(tx, "pair", channel, sender, code)) is None:
        return
    purpose, _, printed_for = redeemed.partition(" ")
    # Each start without an owner prints a code, and logs are kept.
    if printed_for and (printed_for not in config.channels or owners(tx, config, printed_for)):
        raise Problem("pair.wrong")
    grant: Grant = "owner" if purpose == "owner" else "member"
    if grant == "owner":
        codes.withdraw(tx, f"owner {printed_for or channel}")
    elif granted(tx, config, channel, sender.id) == "owner":
        grant = "owner"
    # Saved as not yet told, since the reply below says it.
    admissions.save(tx, Admission(channel, sender.id, False, sender.name, sender.language))
    decide(tx, config, channel, sender.id, grant)
    people.meet(tx, channel, sender.id, sender.name, sender.language)
    tell(tx, config, channel, event.chat, sender.language, f"pair.{grant}")


def may_answer_stranger(tx: Tx, channel: str) -> bool:
    return limits.take(tx, f"replies {channel}", _REPLIES_A_MINUTE, 60)


def tell(
    tx: Tx, config: Config, channel: str, chat: Chat, language: str, key: str, /, **values: object
) -> None:
    """Say something in a chat where nobody may have a seat."""
    line = voice(language_for(config, language)).line(key, **values)
    outbox.add(tx, chats.ensure(tx, channel, chat).id, outbox.Post(blocks=[line]))
