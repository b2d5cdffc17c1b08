"""Who may do what. Rights are worked out each time they are needed, and never cached."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

from channels.catalogue import Voice, language_of, voice
from channels.events import Chat, Sender
from gateway.config.model import Config, SharedWorkspace
from gateway.config.permissions import Profile
from gateway.store import admissions, chats, links, people
from gateway.store.chats import ChatRow
from gateway.store.database import Tx
from gateway.store.links import Account
from gateway.store.people import Peer, Person
from runtime.tools.executor import MODES, Mode

Trust = Literal["guest", "member", "owner"]


@dataclass(frozen=True, slots=True)
class Seat:
    """A person in a chat that they may use, with the rights that they have there."""

    config: Config
    chat: ChatRow
    peer: Peer
    person: Person
    trust: Trust
    who: str  # the CHANNEL:ID that the configuration knows the person by
    names: list[str]  # and each that it may know the peer by
    unvetted: bool = False  # a guest, or admitted only by "*"

    @property
    def language(self) -> str:
        return language_for(self.config, self.person.language)

    @property
    def voice(self) -> Voice:
        return voice(self.language)

    @property
    def zone(self) -> tzinfo:
        return self.config.zone(self.peer.timezone)

    @property
    def workspaces(self) -> dict[str, SharedWorkspace]:
        """The shared ones. A person's own access never carries into a group."""
        names = {"*", *self.names}
        everything = self.trust == "owner" and not self.chat.is_group
        return {w.name: w for w in self.config.workspaces if everything or names & w.allow}

    @property
    def peer_profile(self) -> Profile:
        return self.config.profile(*self.names, "member" if self.chat.is_group else self.trust)

    @property
    def profile(self) -> Profile:
        """What both the person and the peer hold."""
        own, peers = self.config.profile(self.who, self.trust), self.peer_profile
        return own if own is peers else own & peers

    @property
    def approves_own_calls(self) -> bool:
        return self.config.defaults.approvers == "person" or self.trust == "owner"

    def is_offered(self, allow: frozenset[str]) -> bool:
        """Whether the peer has a tool. A group is never among the "owners"."""
        owners = {"owners"} if self.trust == "owner" and not self.chat.is_group else set()
        return not allow.isdisjoint({"*", "members", *owners, *self.names})

    def may_use(self, allow: frozenset[str]) -> bool:
        return self.is_offered(allow) and (self.trust != "guest" or "*" in allow)

    @property
    def approval(self) -> Mode:
        default = self.config.defaults.approval
        chosen = self.peer.approval or default
        return (
            chosen
            if self._stands(self.peer.approval_by_owner)
            else min(chosen, default, key=MODES.index)
        )

    @property
    def chosen_model(self) -> str | None:
        """The peer's choice, for as long as the configuration allows it."""
        model = self.peer.model
        if model is None or model in self.config.offered_models:
            return model
        return (
            model if self._stands(self.peer.model_by_owner) and self.config.knows(model) else None
        )

    @property
    def model(self) -> str:
        return self.chosen_model or self.config.defaults.chat_model

    def chat_models(self, model: str) -> list[str]:
        return list(dict.fromkeys([model, *self.config.defaults.fallback_models]))

    def side_models(self, model: str) -> list[str]:
        return self.chat_models(self.config.defaults.flash_model or model)

    def _stands(self, by_owner: bool | None) -> bool:
        """Whether a choice may go beyond the configuration: in private, while they own the bot."""
        return bool(by_owner) and (self.chat.is_group or self.trust == "owner")


def language_for(config: Config, tag: str) -> str:
    return language_of(tag) if config.defaults.language == "auto" else config.defaults.language


def language_of_account(tx: Tx, config: Config, channel: str, account: str) -> str:
    person = people.find(tx, channel, account)
    return language_for(config, person.language if person else "")


def language_of_chat(tx: Tx, config: Config, chat: ChatRow) -> str:
    return language_for(config, people.language_in(tx, chat))


def granted(tx: Tx, config: Config, channel: str, address: str) -> admissions.Grant | None:
    """What the configuration or a pairing gives a person or a group."""
    found = _admission(tx, config, channel, address)
    return "member" if found == "anyone" else found


def is_vetted(tx: Tx, config: Config, channel: str, address: str) -> bool:
    """Whether somebody chose to admit them in particular."""
    return _admission(tx, config, channel, address) in ("member", "owner")


def _admission(
    tx: Tx, config: Config, channel: str, address: str
) -> admissions.Grant | Literal["anyone"] | None:
    settings = config.channels[channel]
    if address in settings.owners:
        return "owner"
    paired = admissions.find(tx, channel, address)
    if paired and paired.state in ("member", "owner"):
        return "owner" if paired.state == "owner" else "member"
    everyone = "*" in settings.allow and not (paired and paired.state == "denied")
    return "member" if address in settings.allow else "anyone" if everyone else None


def is_denied(tx: Tx, channel: str, address: str) -> bool:
    known = admissions.find(tx, channel, address)
    return known is not None and known.state == "denied"


def standing(
    tx: Tx, config: Config, channel: str, chat: Chat, account: str
) -> tuple[Trust, str, list[str], bool] | None:
    """The last fields of the person's `Seat` in this chat. None for a stranger."""
    host = links.host_of(tx, channel, account)
    first = host or Account(channel, account)
    found = _admission(tx, config, *first) if first.channel in config.channels else None
    own: Trust | None = "member" if found == "anyone" else found
    unvetted = found in (None, "anyone")
    if host and is_denied(tx, channel, account):
        return None
    if not chat.is_group:
        return (own, str(first), [str(first)], unvetted) if own else None
    if not own and is_denied(tx, *first):
        return None
    addresses = chats.addresses(tx, channel, chat.id)
    if any(granted(tx, config, channel, address) for address in addresses):
        names = [f"{channel}:{address}" for address in addresses]
        return own or "guest", str(first), names, unvetted
    return None


def take_seat(tx: Tx, config: Config, channel: str, chat: Chat, sender: Sender) -> Seat | None:
    """For someone who has just acted. A stranger gets no person, peer or workspace."""
    found = standing(tx, config, channel, chat, sender.id)
    if found is None:
        return None
    person = people.meet(tx, channel, sender.id, sender.name, sender.language)
    row = chats.ensure(tx, channel, chat)
    peer_id = row.peer_id
    if peer_id is None:
        peer_id = _peer_for(tx, row, person)
        row = chats.set_peer(tx, row, peer_id)
    return Seat(config, row, people.peer(tx, peer_id), person, *found)


def resume_seat(tx: Tx, config: Config, chat: ChatRow, account: str) -> Seat | None:
    """For someone whom a turn is working for. None if they have lost their access."""
    found = standing(tx, config, chat.channel, chat.on_platform, account)
    person = people.find(tx, chat.channel, account)
    if found is None or person is None or chat.peer_id is None:
        return None
    return Seat(config, chat, people.peer(tx, chat.peer_id), person, *found)


def _peer_for(tx: Tx, chat: ChatRow, person: Person) -> int:
    if not chat.is_group:
        return people.own_peer_id(tx, person.id)
    known = (thread.peer_id for thread in chats.threads(tx, chat.channel, chat.address))
    return next(filter(None, known), None) or people.add_group_peer(tx)
