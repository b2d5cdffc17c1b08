"""Answers a command from the database, while the gateway is stopped."""

import asyncio
import contextlib
from typing import Any

from msgspec import json

from gateway.cli.client import not_running
from gateway.config.load import load, load_access
from gateway.config.own_channels import with_own_channels
from gateway.home import Fatal, Home
from gateway.observing import secrets
from gateway.store.database import StoreError
from gateway.store.opening import open_database


def answer(home: Home, method: str, path: str, given: dict[str, Any]) -> str:
    """What the admin API would, for the routes that need no running gateway."""
    from gateway.admin import routes
    from gateway.admin.calls import Call, Refused

    try:
        route, named = routes.find(method, path)
        if route.types["call"] is not Call:
            raise not_running(home)
        # These give no content, and must work in a shell that lacks the bot's secrets.
        bare = path.startswith(("/pairing", "/dead-letters")) and not path.endswith("/open")
        config = load_access(home) if bare else with_own_channels(load(home))
        with contextlib.closing(open_database(home, config)) as database:
            if not bare:
                asyncio.run(secrets.learn(database, config))
            call = Call(home, config, database, route.name, "command", "")
            text = json.encode(asyncio.run(route.answer(call, route.read(given | named)))).decode()
    except Refused as refusal:
        raise Fatal(str(refusal)) from None
    except StoreError as error:
        raise Fatal(f"The database failed: {error}") from None
    return text if bare else config.redact(text)
