"""Channels, and signing one in from afar. An attempt lasts only as long as this process."""

import asyncio
import contextlib
import logging
from typing import Annotated, Literal
from urllib.parse import quote

from msgspec import Meta, Struct

from channels import signing
from channels.errors import ChannelError
from channels.settings import ChannelSettings
from gateway import admission
from gateway.admin.calls import Asked, Changed, Refused, Word, found
from gateway.admin.live import Live
from gateway.store.database import StoreError
from gateway.store.notes import ChannelNotes

log = logging.getLogger(__name__)

_FIRST_NEWS = 10  # seconds that a request waits for something to show
_GIVE_UP = 1200


class Channel(Struct):
    name: str
    platform: str
    up: bool
    reason: Annotated[str, Meta(description="Why it is down")]
    signs_in: Annotated[bool, Meta(description="By a QR code or a link")]


class SignIn(Struct):
    state: Literal["waiting", "asking", "done", "failed"] = "waiting"
    text: Annotated[str, Meta(description="The newest instruction, question or failure")] = ""
    link: str = ""
    qr: Annotated[list[str], Meta(description="Rows of 0 and 1, with no border")] = []
    account: Annotated[str, Meta(description="Who signed in")] = ""


class Named(Asked):
    name: Word


class Answer(Named):
    answer: Word


class Attempt:
    def __init__(self, call: Live, name: str) -> None:
        self.shown = SignIn()
        self._page = f"{call.origin}/chat/{quote(name, safe='')}/"
        self.answers: asyncio.Queue[str] = asyncio.Queue()
        self.has_news = asyncio.Event()
        self.task = asyncio.create_task(self._run(call, name))

    async def _run(self, call: Live, name: str) -> None:
        shown, shop = self.shown, call.gateway.shop
        try:
            async with asyncio.timeout(_GIVE_UP):
                notes = ChannelNotes(call.database, name)
                account = await call.config.channels[name].sign_in(notes, self._ask, self._show)
            if account:
                await call.act(
                    f"{name}:{account} signed in",
                    lambda tx: admission.signed_in(tx, shop.config, name, account),
                )
            shown.state, shown.account = "done", account or ""
        except (ChannelError, StoreError, TimeoutError) as error:
            shown.state, shown.text = "failed", f"Signing in failed: {str(error) or 'too slow.'}"
        except Exception:
            log.exception("Signing %s in failed", name)
            shown.state, shown.text = "failed", "Signing in failed. The log says why."
        if shown.qr:  # it is used up, while a link that is the result has yet to be opened
            shown.qr, shown.link = [], ""
        self.has_news.set()

    def _show(self, step: signing.Step) -> None:
        self.shown.text = step.text
        if step.link:
            self.shown.link = self._page * step.link.startswith("#") + step.link
            self.shown.qr = signing.qr_rows(step.link) if step.scan else []
        if step.scan:
            self.has_news.set()

    async def _ask(self, question: str) -> str:
        self.shown.state, self.shown.text = "asking", question.rstrip(": ")
        self.has_news.set()
        return await self.answers.get()


def describe(call: Live) -> list[Channel]:
    listed = []
    for name, link in call.gateway.links.items():
        settings = call.config.channels.get(name)
        platform = type(link.channel).__module__.removeprefix("channels.").partition(".")[0]
        reason = "" if link.up else link.cause
        platform = "workflow" if platform == "gateway" else platform
        listed.append(Channel(name, platform, link.up, reason, _signs_in(settings)))
    return listed


async def start_sign_in(call: Live, asked: Named) -> SignIn:
    """Begin anew: get a QR code to scan, or a one-time link. Whoever comes first owns it."""
    if not _signs_in(found(call.config.channels.get(asked.name), f"channel {asked.name}")):
        why = f"{asked.name} needs no sign-in: its credentials go in the configuration."
        raise Refused(409, why)
    await call.act(asked.name, lambda tx: None)
    _cancel(call, asked.name)
    attempt = call.attempts[asked.name] = Attempt(call, asked.name)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(attempt.has_news.wait(), _FIRST_NEWS)
    return attempt.shown


async def get_sign_in(call: Live, asked: Named) -> SignIn:
    """How far the sign-in has got. A QR code that expires is replaced."""
    return _attempt(call, asked).shown


async def answer_sign_in(call: Live, asked: Answer) -> SignIn:
    """Answer its question, such as for the digits that the phone shows."""
    if (attempt := _attempt(call, asked)).shown.state != "asking":
        raise Refused(409, "It has asked nothing.")
    attempt.shown.state, attempt.shown.text = "waiting", ""
    attempt.answers.put_nowait(asked.answer)
    return attempt.shown


async def cancel_sign_in(call: Live, asked: Named) -> Changed:
    """Give the sign-in up."""
    return Changed(_cancel(call, asked.name))


def _signs_in(settings: ChannelSettings | None) -> bool:
    return settings is not None and type(settings).sign_in is not ChannelSettings.sign_in


def _attempt(call: Live, asked: Named) -> Attempt:
    return found(call.attempts.get(asked.name), f"sign-in of {asked.name} under way")


def _cancel(call: Live, name: str) -> int:
    attempt = call.attempts.pop(name, None)
    return int(attempt is not None and attempt.task.cancel())
