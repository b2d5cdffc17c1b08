"""`peergate login`."""

import argparse
import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import TypeVar

from channels.errors import ChannelError
from gateway import admission
from gateway.access import granted
from gateway.admin import local
from gateway.config.load import load_channel, load_server
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.invitations import Inviting, page
from gateway.store.admissions import Grant
from gateway.store.database import Database, StoreError
from gateway.store.notes import ChannelNotes
from gateway.store.opening import open_database

T = TypeVar("T")


def login(home: Home, options: argparse.Namespace) -> None:
    name: str = options.channel
    settings, config, is_new = load_channel(home, name)
    if isinstance(settings, Inviting):
        _by_link(home, options, settings, config, is_new)
        return
    if options.person is not None or options.sign_out:
        raise Fatal(f"--for and --sign-out are for the web chat, and {name} is not one.")

    async def ask(question: str) -> str:
        try:
            return input(question)  # noqa: ASYNC250 - nothing else runs, and Ctrl-C must work
        except EOFError:
            raise Fatal("Signing in needs an answer here. Run it in a terminal.") from None

    async def main(database: Database) -> Grant:
        try:
            account = await settings.sign_in(ChannelNotes(database, name), ask)
        except ChannelError as error:
            raise Fatal(f"Signing in failed: {error}") from None
        if account is None:
            raise Fatal(f"{name} needs no sign-in: its credentials go in the configuration.")
        return await database.run(admission.signed_in, config, name, account)

    grant = _with_database(home, config, main)
    if is_new:
        home.add_to_config(f"\n[channels.{name}]\n")
    next_step = " Start `peergate run`, unless it is running." if is_new else ""
    print(
        f"Signed in, and admitted as {'an owner' if grant == 'owner' else 'a member'}.{next_step}"
    )


def _by_link(
    home: Home, options: argparse.Namespace, settings: Inviting, config: Config, is_new: bool
) -> None:
    name, person = options.channel, options.person
    address = page(load_server(home), name, local.running_at(home))

    async def main(database: Database) -> str:
        notes = ChannelNotes(database, name)
        if options.sign_out:
            return f"Sessions and unused links ended: {await settings.sign_out(notes, person)}."
        account, code = await settings.invite(notes, person)
        who = f"in as {name}:{account}" if person else "you in as its owner"
        text = f"This link signs {who}. It works once, for ten minutes:\n\n  {address}#{code}\n"
        if not await database.run(granted, config, name, account):
            text += f"\nThey are not admitted yet. Run: peergate pair admit {name}:{account}"
        return text

    try:
        text = _with_database(home, config, main)
    except ChannelError as error:
        raise Fatal(f"Cannot use that name: {error}.") from None
    if is_new and not options.sign_out:
        home.add_to_config(f"\n[channels.{name}]\n")
    print(text)
    if not (options.sign_out or local.is_running(home)):
        print("Start `peergate run` before it is opened.")


def _with_database(
    home: Home, config: Config, work: Callable[[Database], Coroutine[None, None, T]]
) -> T:
    with contextlib.closing(open_database(home, config)) as database:
        try:
            return asyncio.run(work(database))
        except StoreError as error:
            raise Fatal(f"The database failed: {error}") from None
