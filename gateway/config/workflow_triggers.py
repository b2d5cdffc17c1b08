"""What starts a workflow's run."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from channels.settings import Ids
from gateway.config.workflow_fields import Credential, RedisAddress, Table, Words


def _route(path: str) -> str:
    names = re.findall(r"\{(\w+)\}", path)
    if not re.fullmatch(r"(/([\w.~-]+|\{[A-Za-z_]\w*\}))+/?|/", path, re.ASCII):
        raise ValueError("must look like /orders or /orders/{id}")
    if len(set(names)) < len(names):
        raise ValueError("has two parameters of the same name")
    return path


Route = Annotated[str, AfterValidator(_route)]
Reply = Literal["json", "sse", "accepted"]


class HttpTrigger(Table):
    type: Literal["http"]
    """A request with a bearer token."""
    path: Route
    """Such as `/orders` or `/orders/{id}`."""
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    """Of the request."""
    token: Credential
    """The bearer token, of 16 characters or more."""
    reply: Reply = "json"
    """The result, a stream of events, or 202 at once."""
    wait: Annotated[float, Field(ge=0, le=3600)] = 120
    """Seconds before `json` answers with a status URL."""


class WebhookTrigger(Table):
    type: Literal["webhook"]
    """A signed request."""
    path: Route
    """Such as `/github`."""
    method: Literal["POST"] = "POST"
    """Of the request."""
    scheme: Literal["github", "standard"]
    """How it is signed: as GitHub does, or as Standard Webhooks."""
    secret: Credential
    """The signing secret, of 16 characters or more."""
    token: Credential | None = None
    """A bearer token for its status URLs, of which it has none otherwise."""
    events: Ids = frozenset()
    """GitHub's names of events. Default: all."""
    when: dict[str, Any] = Field(default_factory=dict)
    """Fields of the payload, each with the value or values that it must have."""
    reply: Reply = "accepted"
    """The result, a stream of events, or 202 at once."""
    wait: Annotated[float, Field(ge=0, le=3600)] = 120
    """Seconds before `json` answers 202."""


class CronTrigger(Table):
    type: Literal["cron"]
    """The clock."""
    cron: Words
    """Five fields, or a word such as `@daily`."""
    timezone: str | None = None
    """Default: `defaults.timezone`."""


class RedisTrigger(Table):
    type: Literal["redis"]
    """An entry in a Redis stream."""
    url: RedisAddress
    """Starts with `redis://`, `rediss://` or `unix://`."""
    stream: Words
    """The stream's key."""
    group: str = ""
    """The consumer group. Default: `peergate-NAME`."""
    start: Literal["beginning", "new"] = "beginning"
    """Where a group that does not exist yet begins."""
    tries: Annotated[int, Field(ge=1, le=20)] = 3
    """For each entry."""
    retry_after: Annotated[float, Field(ge=0, le=3600)] = 10
    """Seconds before another try, doubled each time."""
    dead_letters: str = ""
    """The stream for entries that failed. Default: `STREAM:dead`."""


Trigger = HttpTrigger | WebhookTrigger | CronTrigger | RedisTrigger
