"""One try at delivering an outcome that is not a message. The outbox owns the retries."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from channels.errors import RateLimited, Unavailable, Unreachable
from channels.events import Chat
from channels.http import Http, reaching
from channels.outgoing import Upload
from gateway.automation.workflows import outcomes, signatures
from gateway.cards.view import visible
from gateway.config.model import Config
from gateway.config.workflow_outcomes import FileOutcome, LogOutcome, RedisOutcome, WebhookOutcome
from gateway.config.workflow_triggers import RedisTrigger
from runtime.redact import Quoting
from runtime.workspace import FileProblem, Workspace

if TYPE_CHECKING:
    from redis.asyncio import Redis

log = logging.getLogger(__name__)


class Sinks:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._sessions: dict[str | None, Http] = {}  # by proxy
        self._clients: dict[str, Redis] = {}

    async def deliver(self, chat: Chat, file: Upload) -> None:
        """The chat is a workflow, and its thread an outcome. `file.name` is an idempotency key."""
        flow, lane = self.config.workflows.get(chat.id), chat.thread
        if lane == outcomes.FAILURES:
            run = file.name.rpartition("-")[0]
            instead = f"run {run} failed. To see why: peergate workflows runs {chat.id} {run}"
            why = Quoting.of(one_line(file.data.decode()), instead)  # a model's or a tool's words
            log.warning("Workflow %s: %s", chat.id, why)
            return
        if lane == outcomes.DEAD_LETTERS and flow and isinstance(flow.trigger, RedisTrigger):
            source = flow.trigger
            await self._append(source.url, source.dead_letters or f"{source.stream}:dead", file)
            return
        match outcome := flow.lanes.get(lane) if flow else None:
            case WebhookOutcome():
                await self._post(outcome, file)
            case RedisOutcome():
                await self._append(outcome.url, outcome.stream, file, outcome.max_length)
            case FileOutcome():
                try:
                    await asyncio.to_thread(Workspace(outcome.folder).write, file.name, file.data)
                except FileProblem as problem:
                    raise Unavailable(str(problem)) from None
            case LogOutcome():
                log.info("Workflow %s: %s", chat.id, one_line(file.data.decode()))
            case _:
                raise Unreachable(f"the workflow has no outcome for {lane or 'files from tools'}")

    async def close(self) -> None:
        await asyncio.gather(*(http.close() for http in self._sessions.values()))
        await asyncio.gather(*(client.aclose() for client in self._clients.values()))

    async def _post(self, outcome: WebhookOutcome, file: Upload) -> None:
        key, stamp = file.name, str(int(time.time()))
        headers = {"Content-Type": "application/json", "Idempotency-Key": key} | outcome.headers
        if outcome.secret:
            signature = signatures.sign(outcome.secret, key, stamp, file.data)
            headers |= {"webhook-id": key, "webhook-timestamp": stamp}
            headers["webhook-signature"] = signature
        session = self._sessions.setdefault(outcome.proxy, Http(outcome.proxy)).session
        with reaching():
            async with session.post(
                outcome.url, data=file.data, headers=headers, allow_redirects=False
            ) as response:
                status, wait = response.status, response.headers.get("Retry-After", "")
        if status == 429 and wait.isdecimal():
            raise RateLimited(min(max(int(wait[:9]), 1), 3600), everywhere=False)
        if status >= 300:
            passing = status in (408, 425, 429) or status >= 500
            raise (Unavailable if passing else Unreachable)(f"the webhook answered HTTP {status}")

    async def _append(self, url: str, stream: str, file: Upload, most: int | None = None) -> None:
        from gateway.automation.workflows import streams

        if url not in self._clients:
            self._clients[url] = streams.connect(url)
        await streams.append(self._clients[url], stream, file.name, file.data, most)


def one_line(text: str) -> str:
    """A payload must not write lines of its own into the log."""
    return visible(text[:10_000]).replace("\n", "\\n")
