"""Whom an owner means by an id."""

from typing import NamedTuple

from channels.catalogue import Problem, shorten
from channels.markdown.blocks import CODE, Span
from gateway.access import is_vetted
from gateway.config.model import Config
from gateway.spending import budgets
from gateway.spending.budgets import Budget
from gateway.store import chats, links, people
from gateway.store.database import Tx
from gateway.store.links import Account
from gateway.store.spending import Payer


class Target(NamedTuple):
    payer: Payer
    who: str
    name: str
    budgets: list[Budget]


def find(tx: Tx, config: Config, who: str, scope: str = "") -> Target:
    """A person or a group. With the scope "peer", a person's id stands for their private chat."""
    channel, _, address = who.partition(":")
    if person := people.find(tx, channel, address):
        account = links.host_of(tx, channel, address) or Account(channel, address)
        name = str(account)
        if scope == "peer":
            peer_id = people.own_peer_id(tx, person.id)
            return Target(
                Payer(peer_id), name, person.name, budgets.of_peer(config, peer_id, [name])
            )
        is_guest = account.channel in config.channels and not is_vetted(tx, config, *account)
        own = budgets.of_person(config, person.id, name, is_guest)
        return Target(Payer(person_id=person.id), name, person.name, own)
    address = chats.current_address(tx, channel, address)
    for chat in chats.threads(tx, channel, address):
        if chat.peer_id and scope != "person":
            names = [f"{channel}:{each}" for each in chats.addresses(tx, channel, address)]
            own = budgets.of_peer(config, chat.peer_id, names)
            return Target(Payer(chat.peer_id), names[0], "", own)
    raise Problem("budget.nobody", id=Span(shorten(who, 80), CODE))
