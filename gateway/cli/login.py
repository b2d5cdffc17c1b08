"""`peergate login`."""

import argparse
import asyncio
import contextlib

from channels.errors import ChannelError
from gateway import admission
from gateway.config.load import load_channel
from gateway.home import Fatal, Home
from gateway.store.admissions import Grant
from gateway.store.database import Database
from gateway.store.notes import ChannelNotes


def login(home: Home, options: argparse.Namespace) -> None:
    name: str = options.channel
    settings, config, is_new = load_channel(home, name)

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

    with contextlib.closing(Database(home.database)) as database:
        grant = asyncio.run(main(database))
    if is_new:
        home.add_to_config(f"\n[channels.{name}]\n")
    next_step = " Start or restart `peergate run`." if is_new else ""
    print(
        f"Signed in, and admitted as {'an owner' if grant == 'owner' else 'a member'}.{next_step}"
    )
