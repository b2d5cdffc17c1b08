"""Channels, and signing one in from afar. An attempt lasts only as long as its process.

It is followed through the database, since the next request may reach another node.
"""

import asyncio
import contextlib
import logging
import secrets
import time
from typing import Annotated, Literal
from urllib.parse import quote

from msgspec import Meta, Raw, Struct, json, structs

from channels import signing
from channels.errors import ChannelError
from channels.settings import ChannelSettings
from gateway import admission
from gateway.admin.calls import Asked, Changed, Refused, Word, found
from gateway.admin.live import Live
from gateway.store import sign_ins
from gateway.store.database import StoreError, Tx
from gateway.store.notes import ChannelNotes

log = logging.getLogger(__name__)

_FIRST_NEWS = 10  # seconds that a request waits for something to show
_GIVE_UP = 1200
_LOOK_EVERY = 0.2
_LAPSES = 15  # after the last word from its process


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
        self.id, self.shown = secrets.token_hex(8), SignIn()
        self.has_news = asyncio.Event()  # and it is stored
        self._call, self._name = call, name
        self._page = f"{call.origin}/chat/{quote(name, safe='')}/"
        self._answers: asyncio.Queue[str] = asyncio.Queue()

    async def run(self) -> None:
        """Until it is over, or another has replaced it, or it has been given up."""
        signing_in, renew_at = asyncio.create_task(self._sign_in()), 0.0
        database, scope = self._call.database, sign_ins.scope(self._name)
        try:
            while True:
                await asyncio.wait([signing_in], timeout=_LOOK_EVERY)
                shown, is_over = structs.replace(self.shown), signing_in.done()
                if renews := time.monotonic() > renew_at:
                    renew_at = time.monotonic() + _LAPSES / 3
                record = await database.insist_within(scope, self._store, shown, is_over, renews)
                if record and record.answer is not None:
                    self.shown.state, self.shown.text = "waiting", ""
                    self._answers.put_nowait(record.answer)
                if shown.qr or shown.state != "waiting":
                    self.has_news.set()
                if is_over or not record:
                    return
        except StoreError as error:
            log.error("Signing %s in failed: %s", self._name, error)
        finally:
            signing_in.cancel()
            self.has_news.set()

    def _store(self, tx: Tx, shown: SignIn, is_over: bool, renews: bool) -> sign_ins.Record | None:
        """Return what was there, if it is still this attempt's."""
        if (record := sign_ins.get(tx, self._name)) is None or record.attempt != self.id:
            return None
        if is_over:  # a link that is the result lets anyone in, so only the first answer has it
            shown, record.answer = structs.replace(shown, link=""), None
        stored = _raw(shown) if record.answer is None else record.shown
        if renews or record.answer is not None or stored != record.shown:
            lasts = _GIVE_UP if is_over else _LAPSES
            sign_ins.put(tx, self._name, sign_ins.Record(self.id, stored), lasts)
        return record

    async def _sign_in(self) -> None:
        call, name = self._call, self._name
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

    def _show(self, step: signing.Step) -> None:
        self.shown.text = step.text
        if step.link:
            self.shown.link = self._page * step.link.startswith("#") + step.link
            self.shown.qr = signing.qr_rows(step.link) if step.scan else []

    async def _ask(self, question: str) -> str:
        self.shown.state, self.shown.text = "asking", question.rstrip(": ")
        return await self._answers.get()


def describe(call: Live) -> list[Channel]:
    listed = []
    for name, link in call.gateway.links.items():
        settings = call.config.channels.get(name)
        platform = type(link.channel).__module__.removeprefix("channels.").partition(".")[0]
        platform = "workflow" if platform == "gateway" else platform
        listed.append(Channel(name, platform, link.works, link.trouble, _signs_in(settings)))
    return listed


async def start_sign_in(call: Live, asked: Named) -> SignIn:
    """Begin anew: get a QR code to scan, or a one-time link. Whoever comes first owns it."""
    if not _signs_in(found(call.config.channels.get(asked.name), f"channel {asked.name}")):
        why = f"{asked.name} needs no sign-in: its credentials go in the configuration."
        raise Refused(409, why)
    attempt = Attempt(call, asked.name)
    record = sign_ins.Record(attempt.id, _raw(attempt.shown))
    await call.act(asked.name, lambda tx: sign_ins.put(tx, asked.name, record, _LAPSES))
    call.attempts.add(task := asyncio.create_task(attempt.run()))
    task.add_done_callback(call.attempts.discard)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(attempt.has_news.wait(), _FIRST_NEWS)
    return attempt.shown


async def get_sign_in(call: Live, asked: Named) -> SignIn:
    """How far the sign-in has got. A QR code that expires is replaced."""
    return (await call.database.read(_under_way, asked.name))[1]


async def answer_sign_in(call: Live, asked: Answer) -> SignIn:
    """Answer its question, such as for the digits that the phone shows."""

    def answer(tx: Tx) -> SignIn:
        attempt, shown = _under_way(tx, asked.name)
        if shown.state != "asking":
            raise Refused(409, "It has asked nothing.")
        shown.state, shown.text = "waiting", ""
        sign_ins.put(tx, asked.name, sign_ins.Record(attempt, _raw(shown), asked.answer), _LAPSES)
        return shown

    return await call.database.within(sign_ins.scope(asked.name), answer)


async def cancel_sign_in(call: Live, asked: Named) -> Changed:
    """Give the sign-in up."""

    def cancel(tx: Tx) -> Changed:
        record = sign_ins.get(tx, asked.name)
        sign_ins.put(tx, asked.name, None)
        return Changed(int(bool(record and _shown(record).state in ("waiting", "asking"))))

    return await call.database.within(sign_ins.scope(asked.name), cancel)


def _signs_in(settings: ChannelSettings | None) -> bool:
    return settings is not None and settings.signs_in()


def _under_way(tx: Tx, name: str) -> tuple[str, SignIn]:
    record = found(sign_ins.get(tx, name), f"sign-in of {name} under way")
    return record.attempt, _shown(record)


def _shown(record: sign_ins.Record) -> SignIn:
    return json.decode(record.shown, type=SignIn)


def _raw(shown: SignIn) -> Raw:
    return Raw(json.encode(shown))
