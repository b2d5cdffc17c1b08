"""Checks of the home, its disk and its database, and of the gateway that may be running there."""

import os
import shlex
import shutil
from collections.abc import AsyncIterator, Iterator
from urllib.parse import urlsplit

import aiohttp

from channels.findings import Finding
from gateway.admin import local
from gateway.checkup.running import refusal
from gateway.checkup.stored import stored
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.owners import owners as owners_of
from gateway.store import inspection
from gateway.store.database import StoreError, Tx
from gateway.store.opening import needs_cluster
from gateway.store.schema import REVISION

_FULL, _LOW = 50 << 20, 1 << 30  # bytes free
_RESTORE = "Stop Peergate, keep a copy of the file, and restore the latest backup."


def permissions(home: Home) -> Iterator[Finding]:
    for path in (home.path, home.database):
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            fix = "Run Peergate as the user who owns it, or change its owner."
            yield Finding("error", f"This user cannot write to {path}.", fix)
    private = {
        home.config: "its keys",
        home.path / ".env": "its keys",
        home.database: "everyone's conversations",
        home.path / "peers": "everyone's files",
    }
    for path, holds in private.items():
        if os.access(path, os.F_OK) and (mode := path.stat().st_mode) & 0o066:
            text = f"Other users may {'change' if mode & 0o022 else 'read'} {path}, with {holds}."
            yield Finding("warning", text, f"chmod go-rwx {shlex.quote(str(path))}")


def disk(home: Home) -> Iterator[Finding]:
    free = shutil.disk_usage(home.path).free
    text = f"{size(free)} is free for {home.path}."
    if free < _LOW:
        fix = "Free some space. On a full disk no message is accepted."
        yield Finding("error" if free < _FULL else "warning", text, fix)
    else:
        yield Finding("ok", text)


def database(home: Home, seconds: float) -> Iterator[Finding]:
    if home.token:
        yield refusal(needs_cluster(home))
        return
    if not home.database.exists():
        yield Finding("ok", "There is none yet. The first start makes it.")
        return
    try:
        with inspection.reading(home.database, seconds) as tx:
            revision = inspection.revision(tx)
            if revision > REVISION:
                yield Finding("error", "A newer Peergate wrote it.", "Upgrade Peergate.")
                return
            if revision < REVISION:
                text = "It is in an older format."
                yield Finding("note", text, "Start or restart `peergate run`, which upgrades it.")
            else:
                yield from dead_letters(tx)
            if fault := inspection.damage(tx):
                raise StoreError(fault)
    except TimeoutError:
        text = f"It was not read through in {seconds:g} s."
        yield Finding("note", text, "Allow longer with --timeout.")
    except StoreError as error:
        readable = os.access(home.database, os.R_OK)
        fix = _RESTORE if readable else "Run this as the user who owns it."
        yield Finding("error", f"{home.database} cannot be used: {error}.", fix)
    else:
        yield Finding("ok", f"It is sound, and holds {size(home.database.stat().st_size)}.")


def dead_letters(tx: Tx) -> Iterator[Finding]:
    if dead := inspection.dead_messages(tx):
        fix = "See why with `peergate outbox`, and then `peergate outbox replay`."
        yield Finding("warning", f"{dead} message(s) could not be delivered.", fix)


def ownerless(home: Home, config: Config) -> list[str]:
    names = [name for name, settings in config.channels.items() if not settings.owners]
    if names:
        with stored(home) as tx:
            if tx:
                return [name for name in names if not owners_of(tx, config, name)]
    return names


def owners(home: Home, config: Config) -> Iterator[Finding]:
    try:
        names = ownerless(home, config)
    except (StoreError, Fatal):
        return  # the database's own check says why
    for name in names:
        if config.channels[name].signs_in():
            fix = f"Run `peergate login {name}`, or set `owners`."
        else:
            fix = "Send the bot the pairing code that `peergate run` prints, or set `owners`."
        yield Finding("warning", f"{name} has no owner, so nobody there can admit anyone.", fix)


async def gateway(home: Home, config: Config) -> AsyncIterator[Finding]:
    """Asks at its address. Trying its lock or its port could make one that is starting fail."""
    url, listen = config.server.local_url, config.server.listen
    if config.cluster and (node := local.running_at(home)):  # each has an address of its own
        url, listen = node, urlsplit(node).netloc
    try:
        async with aiohttp.request(
            "GET", f"{url}/ready", allow_redirects=False, timeout=aiohttp.ClientTimeout(total=5)
        ) as response:
            parts = dict((await response.json())["parts"])
    except aiohttp.ClientConnectorError:
        yield Finding("note", f"Nothing is running at {listen}.", "Start `peergate run`.")
    except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        yield Finding(
            "error",
            f"What listens at {listen} does not answer as Peergate does.",
            "If it is another program, choose another `listen` under [server].",
        )
    else:
        if down := [name for name, works in parts.items() if not works]:
            text = f"It is running, but this is down: {', '.join(down)}."
            yield Finding("error", text, "Its log says why.")
        else:
            yield Finding("ok", f"It is running at {listen}.")


def size(count: int) -> str:
    return f"{count / (1 << 30):.1f} GB" if count >= 1 << 30 else f"{count / (1 << 20):.1f} MB"
