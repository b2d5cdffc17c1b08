"""Who may talk to the bot."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gateway import admission, linking
from gateway.admin.calls import Asked, Call, Page, Paged, Refused, Time, Word, bad_key
from gateway.config.load import TERMINAL
from gateway.config.model import Config
from gateway.config.workflows import Membership
from gateway.store import admissions, chats, links, survey
from gateway.store.database import Tx
from gateway.store.links import Account
from gateway.store.names import known as known_names

State = Literal["pending", "owner", "member", "denied", "linked"]

_SECTIONS = ("pending", "config", "link", "decided")


class Pairing(Struct):
    who: str
    state: State
    source: Literal["pairing", "config", "link"]
    name: str = ""
    is_group: bool = False
    host: Annotated[str, Meta(description="The account that it is linked to")] = ""
    at: Time | None = None


class WithState(Paged):
    state: State | None = None


class Who(Asked):
    who: Annotated[Word, Meta(description="CHANNEL:ID")]


class Admit(Who):
    owner: bool = False


class Decided(Struct):
    who: str
    only_link: Annotated[bool, Meta(description="A link was undone, and nothing else")] = False
    still_configured: bool = False


class NewCode(Asked):
    owner: bool = False


class PairingCode(Struct):
    code: str
    expires_at: Time


async def list_pairing(call: Call, asked: WithState) -> Page[Pairing]:
    """Who is waiting, then who is configured, linked, admitted or denied."""
    section, _, who = (asked.after or "pending:").partition(":")
    if section not in _SECTIONS:
        raise bad_key()

    def read(tx: Tx) -> list[tuple[str, Pairing]]:
        rows: list[tuple[str, Pairing]] = []
        channel, _, address = who.partition(":")
        for each in _SECTIONS[_SECTIONS.index(section) :]:
            after = (channel, address) if each == section else ("", "")
            if (room := asked.limit + 1 - len(rows)) > 0:
                rows += [
                    (each, p) for p in _section(tx, call.config, each, asked.state, after, room)
                ]
        _name(tx, [pairing for _, pairing in rows])
        return rows

    rows = await call.database.read(read)
    return asked.page(rows, lambda row: row[1], lambda row: f"{row[0]}:{row[1].who}")


async def admit(call: Call, asked: Admit) -> Decided:
    """Let a person or a group in."""

    def work(tx: Tx) -> Decided:
        account = _account(tx, call.config, asked.who)
        known = admissions.find(tx, *account)
        if asked.owner and known and known.is_group:
            raise Refused(409, "A group cannot be an owner.")
        admission.decide(tx, call.config, *account, "owner" if asked.owner else "member")
        return Decided(str(account))

    return await call.act(asked.who + " as owner" * asked.owner, work)


async def deny(call: Call, asked: Who) -> Decided:
    """Ignore a person or a group from now on."""

    def work(tx: Tx) -> Decided:
        account = _account(tx, call.config, asked.who)
        _check_not_configured(tx, call.config, account, star=False)
        admission.decide(tx, call.config, *account, None)
        admission.stop_if_barred(tx, call.config, *account)
        return Decided(str(account))

    return await call.act(asked.who, work)


async def revoke(call: Call, asked: Who) -> Decided:
    """Take back an admission, a denial or a link."""
    config = call.config

    def work(tx: Tx) -> Decided:
        account = _account(tx, config, asked.who)
        known = admissions.find(tx, *account)
        if links.host_of(tx, *account):
            linking.undo(tx, config, account)
            if known is None or _configured(tx, config, account):
                return Decided(str(account), only_link=True)
        if not (known and known.state in ("owner", "denied")):
            _check_not_configured(tx, config, account)
        if known is None:
            raise Refused(404, f"{account} is not paired. `peergate pair` lists who is.")
        admission.revoke(tx, config, *account)
        return Decided(str(account), still_configured=_configured(tx, config, account))

    return await call.act(asked.who, work)


async def make_code(call: Call, asked: NewCode) -> PairingCode:
    """Make a one-time code for /pair."""
    grant = "owner" if asked.owner else "member"
    code = await call.act(grant, lambda tx: admission.new_code(tx, grant))
    return PairingCode(code, time.time() + admission.CODE_HOURS * 3600)


def _section(
    tx: Tx, config: Config, section: str, only: State | None, after: tuple[str, str], most: int
) -> Iterator[Pairing]:
    if section == "config":
        for name in (name for name in _channels(config) if name >= after[0]):
            settings = config.channels[name]
            members = settings.allow - settings.owners
            ids = {None: members | settings.owners, "owner": settings.owners, "member": members}
            for address in sorted(a for a in ids.get(only, ()) if (name, a) > after)[:most]:
                state: State = "owner" if address in settings.owners else "member"
                yield Pairing(f"{name}:{address}", state, "config")
    elif section == "link":
        for row in survey.links_page(tx, after, most) if only in (None, "linked") else ():
            yield Pairing(str(Account(*row[:2])), "linked", "link", host=str(Account(*row[2:])))
    else:
        states = ["pending"] if section == "pending" else ["owner", "member", "denied"]
        for row in survey.admissions_page(
            tx, [s for s in states if only in (None, s)], after, most
        ):
            who = f"{row.channel}:{row.address}"
            yield Pairing(who, row.state, "pairing", row.name, row.is_group, at=row.at)


def _name(tx: Tx, pairings: list[Pairing]) -> None:
    by_channel = defaultdict[str, list[tuple[str, Pairing]]](list)
    for pairing in pairings:
        channel, _, address = pairing.who.partition(":")
        by_channel[channel].append((address, pairing))
    for channel, some in by_channel.items():
        known = known_names(tx, channel, [address for address, _ in some])
        for address, pairing in some:
            pairing.name = known.get(address, "")


def _channels(config: Config) -> list[str]:
    """Those that the operator has configured."""
    everything = config.channels.items()
    return sorted(n for n, each in everything if n != TERMINAL and not isinstance(each, Membership))


def _account(tx: Tx, config: Config, given: str) -> Account:
    channel, _, address = given.strip().partition(":")
    names = _channels(config)
    if channel not in names and len(names) == 1:  # an id can hold a colon of its own
        channel, address = names[0], given.strip()
    address = config.channels[channel].as_id(address) if channel in names else ""
    if address in ("", "*"):
        raise Refused(
            400, f"Write it as CHANNEL:ID, where the channel is one of: {', '.join(names)}."
        )
    try:
        config.channels[channel].check_ids(frozenset({address}))
    except ValueError as error:
        raise Refused(400, f"Write it as CHANNEL:ID. {error}.") from None
    return Account(channel, chats.current_address(tx, channel, address))


def _configured(tx: Tx, config: Config, account: Account, star: bool = True) -> bool:
    settings = config.channels[account.channel]
    names = {*chats.addresses(tx, *account), *["*"] * star}
    return bool(names & (settings.allow | settings.owners))


def _check_not_configured(tx: Tx, config: Config, account: Account, star: bool = True) -> None:
    if _configured(tx, config, account, star):
        raise Refused(409, f"The configuration admits {account}. Change `allow` or `owners` there.")
