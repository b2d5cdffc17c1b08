"""Who the owners are, and where to reach them."""

from channels.events import Chat
from gateway.access import language_of_account, standing
from gateway.config.load import TERMINAL
from gateway.config.model import Config
from gateway.store import admissions, chats, links
from gateway.store.database import Tx


def owners(tx: Tx, config: Config, channel: str) -> list[str]:
    paired = {owner.address for owner in admissions.owners(tx) if owner.channel == channel}
    linked = {account.id for account in links.on_channel(tx, channel)}
    return [
        account
        for account in sorted(paired | linked | config.channels[channel].owners)
        if (found := standing(tx, config, channel, Chat(account), account)) and found[0] == "owner"
    ]


def owners_chats(tx: Tx, config: Config) -> list[tuple[int, str]]:
    """Each owner's private chat, with their language. Not the terminal, which is seldom open."""
    return [
        (chats.ensure(tx, name, Chat(account)).id, language_of_account(tx, config, name, account))
        for name in config.channels
        if name != TERMINAL
        for account in owners(tx, config, name)
    ]
