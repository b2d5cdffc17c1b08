"""A peer's model, role, workspace and approval mode: what can be chosen, and choosing it."""

import contextlib
from dataclasses import replace
from pathlib import Path

from channels.catalogue import Problem, shorten
from channels.forms.answers import choose, fold
from gateway import queueing
from gateway.access import Seat
from gateway.desk import Desk
from gateway.home import Home
from gateway.kits.kit import Shop
from gateway.store import chats, people, roles
from gateway.store.people import Setting
from runtime.roles import Role, RoleProblem, load_role, role_files
from runtime.tools.executor import MODES

DEFAULT = "default"


def options(desk: Desk, setting: Setting) -> list[str]:
    match setting:
        case "model":
            return desk.seat.config.offered_models
        case "role":
            return [*role_names(desk.home, desk.seat), DEFAULT]
        case "workspace":
            return [*desk.seat.workspaces, DEFAULT]
        case "approval":
            return list(MODES)


def current(desk: Desk, setting: Setting) -> str:
    seat = desk.seat
    match setting:
        case "model":
            role = None
            with contextlib.suppress(Problem):  # its turns fail, and say why
                role = role_of(desk.shop, seat, seat.peer.role)
            return model_of(seat, role)
        case "approval":
            return seat.approval
        case _:
            return getattr(seat.peer, setting) or DEFAULT


def own_roles(home: Home, peer_id: int) -> Path:
    """The folder of those that the agent made for a peer. No tool can reach it."""
    return home.peer(peer_id) / "roles"


def role_names(home: Home, seat: Seat) -> list[str]:
    """The operator's, then the peer's. Blocks."""
    files = role_files(home.roles) | role_files(own_roles(home, seat.peer.id))
    return [name for name in files if name != DEFAULT]


def role_of(shop: Shop, seat: Seat, name: str | None) -> Role | None:
    """Blocks. A role that is gone is an error: the default could allow more than it did."""
    if name is None:
        return None
    is_own = name not in role_files(shop.home.roles)  # the operator's wins, even if it came later
    try:
        role = load_role(own_roles(shop.home, seat.peer.id) if is_own else shop.home.roles, name)
    except RoleProblem as problem:
        raise Problem("scope.broken_role", cause=problem) from None
    if is_own and role.model not in seat.config.offered_models:  # it has been withdrawn
        role = replace(role, model="")
    if unknown := (role.tools or frozenset[str]()) - shop.tool_names:
        raise Problem("scope.role_tools", role=name, tool=min(unknown))
    if role.model and not seat.config.knows(role.model):
        raise Problem("scope.role_model", role=name, model=role.model)
    return role


def model_of(seat: Seat, role: Role | None) -> str:
    return seat.chosen_model or (role and role.model) or seat.config.defaults.chat_model


def find(desk: Desk, setting: Setting, typed: str) -> str:
    """The option that a number or a name stands for."""
    if fold(typed) in (DEFAULT, "默认"):
        return DEFAULT
    offered = options(desk, setting)
    with contextlib.suppress(Problem):
        return offered[choose(offered, typed)]
    if setting == "model":
        with contextlib.suppress(Problem):
            return offered[choose([ref.partition("/")[2] for ref in offered], typed)]
        if _unlisted_model(desk.seat, typed):
            return typed
    raise _unknown(setting, typed, offered)


def change(desk: Desk, setting: Setting, choice: str) -> tuple[str, str]:
    """Return a catalogue key and the value, for saying what happened."""
    seat = desk.seat
    if seat.trust == "guest":
        raise Problem("access.guest")
    offered = options(desk, setting)  # again: a list on screen may be old
    if choice not in (DEFAULT, *offered) and not (
        setting == "model" and _unlisted_model(seat, choice)
    ):
        raise _unknown(setting, choice, offered)
    value = None if choice == DEFAULT else choice
    if setting == "role":
        role_of(desk.shop, seat, value)
    elif setting == "approval":
        choice = value or seat.config.defaults.approval
        # In private, going back to the operator's default loosens nothing of anyone else's.
        loosest = seat.approval if seat.chat.is_group else seat.config.defaults.approval
        if seat.trust != "owner" and choice not in MODES[: MODES.index(loosest) + 1]:
            raise Problem("scope.only_owners_loosen")
    if setting in ("role", "workspace"):
        if value == getattr(seat.peer, setting):
            return "scope.unchanged", choice
        for chat in chats.of_peer(desk.tx, seat.peer.id):
            queueing.start_afresh(desk.tx, chat.id, seat.person.id)
    if setting == "role" and value:
        roles.count_use(desk.tx, seat.peer.id, value)
    people.set_scope(desk.tx, seat.peer.id, setting, value, seat.trust == "owner")
    if setting == "model" and value is None:
        unchosen = replace(seat, peer=seat.peer._replace(model=None))
        choice = current(replace(desk, seat=unchosen), setting)
    return f"scope.{setting}_set", choice


def _unlisted_model(seat: Seat, ref: str) -> bool:
    """Only owners choose beyond the list, since the operator pays."""
    return seat.trust == "owner" and seat.config.knows(ref) and len(ref) < 200 and " " not in ref


def _unknown(setting: Setting, typed: str, offered: list[str]) -> Problem:
    listed = shorten(", ".join(offered), 1000)
    return Problem(f"scope.unknown_{setting}", given=shorten(typed, 80), options=listed)
