"""Tries a channel's credentials."""

from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from channels.errors import BadCredentials, ChannelError, RateLimited, SignedOut
from channels.findings import Finding
from channels.settings import ChannelSettings
from gateway.checkup.running import Check, listed, sentence
from gateway.checkup.stored import stored
from gateway.home import Home
from gateway.store import inspection


def check_channel(home: Home, name: str, settings: ChannelSettings) -> Check:
    async def recall(key: str) -> str | None:
        with stored(home) as tx:
            return inspection.note(tx, name, key) if tx else None

    host = urlsplit(settings.api_origin).hostname
    way = "through its proxy" if settings.proxy else "or set `proxy`"
    reach = f"Check that this machine can reach {host}, {way}."

    async def explained(findings: AsyncIterator[Finding]) -> AsyncIterator[Finding]:
        try:
            async for finding in findings:
                yield finding
        except SignedOut as error:
            yield Finding("error", sentence(error), f"Run `peergate login {name}`.")
        except BadCredentials as error:
            cause, _, fix = str(error).rpartition("; ")
            yield Finding("error", sentence(cause or fix), sentence(fix))
        except RateLimited as error:
            yield Finding("warning", f"The check was {error}.", "Try again in a minute.")
        except ChannelError as error:
            yield Finding("error", f"It could not be checked: {error}.", reach)

    findings = settings.check(recall) or listed([Finding("ok", "It has no credential to check.")])
    return Check(f"channel {name}", explained(findings), reach)
