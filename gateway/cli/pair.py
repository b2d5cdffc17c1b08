"""`peergate pair`."""

import argparse

from gateway import admission, linking
from gateway.cli.offline import print_table, transact
from gateway.config.load import load_access
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.store import admissions, chats, links
from gateway.store.database import Tx
from gateway.store.links import Account


def show(home: Home, options: argparse.Namespace) -> None:
    config = load_access(home)
    rows = [
        [f"{name}:{address}", "owner" if address in settings.owners else "member", "config", ""]
        for name, settings in config.channels.items()
        for address in sorted(settings.owners | settings.allow)
    ]
    everyone, linked = transact(home, lambda tx: (admissions.everyone(tx), links.everyone(tx)))
    rows += [[str(account), f"as {host}", "link", ""] for account, host in linked]
    for known in everyone:
        rows.append([known.key, known.state, "pairing", known.name + " (group)" * known.is_group])
    if rows:
        print_table(["WHO", "STATE", "FROM", "NAME"], rows)
    else:
        print("Nobody is admitted or waiting.")


def admit(home: Home, options: argparse.Namespace) -> None:
    grant: admissions.Grant = "owner" if options.owner else "member"
    config = load_access(home)

    def work(tx: Tx) -> str:
        channel, address = _who(tx, config, options.who)
        known = admissions.find(tx, channel, address)
        if options.owner and known and known.is_group:
            raise Fatal("A group cannot be an owner.")
        admission.decide(tx, config, channel, address, grant)
        return f"{channel}:{address}"

    print(f"Admitted {transact(home, work)} as {'an owner' if options.owner else 'a member'}.")


def deny(home: Home, options: argparse.Namespace) -> None:
    config = load_access(home)

    def work(tx: Tx) -> str:
        channel, address = _who(tx, config, options.who)
        _check_not_configured(tx, config, channel, address, star=False)
        admission.decide(tx, config, channel, address, None)
        admission.stop_if_barred(tx, config, channel, address)
        return f"{channel}:{address}"

    print(f"Denied {transact(home, work)}.")


def revoke(home: Home, options: argparse.Namespace) -> None:
    config = load_access(home)

    def work(tx: Tx) -> str:
        channel, address = _who(tx, config, options.who)
        known = admissions.find(tx, channel, address)
        if links.host_of(tx, channel, address):
            linking.undo(tx, config, Account(channel, address))
            if known is None or _configured(tx, config, channel, address):
                return f"the link of {channel}:{address}"
        if not (known and known.state in ("owner", "denied")):
            _check_not_configured(tx, config, channel, address)
        if known is None:
            raise Fatal(f"{channel}:{address} is not paired. `peergate pair` lists who is.")
        admission.revoke(tx, config, channel, address)
        remains = _configured(tx, config, channel, address)
        return f"{channel}:{address}" + (", but the configuration still admits them" * remains)

    print(f"Revoked {transact(home, work)}.")


def code(home: Home, options: argparse.Namespace) -> None:
    grant: admissions.Grant = "owner" if options.owner else "member"
    made = transact(home, lambda tx: admission.new_code(tx, grant))
    print(f"Send this to the bot within {admission.CODE_HOURS} hours: /pair {made}")


def _who(tx: Tx, config: Config, given: str) -> tuple[str, str]:
    channel, _, address = given.strip().partition(":")
    names = sorted(config.channels)
    if channel not in names and len(names) == 1:  # an id can hold a colon of its own
        channel, address = names[0], given.strip()
    if channel not in names or not address or address == "*":
        raise Fatal(f"Write it as CHANNEL:ID, where the channel is one of: {', '.join(names)}.")
    try:
        config.channels[channel].check_ids(frozenset({address}))
    except ValueError as error:
        raise Fatal(f"Write it as CHANNEL:ID. {error}.") from None
    return channel, chats.current_address(tx, channel, address)


def _configured(tx: Tx, config: Config, channel: str, address: str, star: bool = True) -> bool:
    settings = config.channels[channel]
    names = {*chats.addresses(tx, channel, address), *["*"] * star}
    return bool(names & (settings.allow | settings.owners))


def _check_not_configured(
    tx: Tx, config: Config, channel: str, address: str, star: bool = True
) -> None:
    if _configured(tx, config, channel, address, star):
        raise Fatal(
            f"The configuration admits {channel}:{address}. "
            "Change `allow` or `owners` there, and restart."
        )
