"""What is done with a run's result."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from channels.settings import Proxy, WebAddress
from gateway.config.workflow_fields import (
    ChatName,
    Credential,
    Name,
    RedisAddress,
    Table,
    Template,
    Words,
)


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line")
    return text


class _Outcome(Table):
    on: Literal["success", "failure", "always"] = "success"
    """After which runs."""


class MessageOutcome(_Outcome):
    type: Literal["message"]
    """A message in a chat."""
    chat: ChatName | None = None
    """Default: the workflow's."""
    group: bool = False
    """`chat` is a group, where the id does not show it."""
    text: Template | None = None
    """A template. Default: the result."""


class WebhookOutcome(_Outcome):
    type: Literal["webhook"]
    """A POST of the run as JSON."""
    url: WebAddress
    """Where to."""
    headers: dict[Name, Annotated[str, AfterValidator(_one_line)]] = Field(default_factory=dict)
    """Sent with it."""
    secret: Credential | None = None
    """Signs it as Standard Webhooks."""
    proxy: Proxy = None
    """Default: the system's. `""` for none."""


class RedisOutcome(_Outcome):
    type: Literal["redis"]
    """An entry in a Redis stream."""
    url: RedisAddress
    """Starts with `redis://`, `rediss://` or `unix://`."""
    stream: Words
    """The stream's key."""
    max_length: Annotated[int, Field(ge=1)] | None = None
    """Entries that the stream keeps."""


class FileOutcome(_Outcome):
    type: Literal["file"]
    """A file."""
    folder: Path
    """Absolute, or relative to the home."""
    name: Template = "{{run.id}}.json"
    """A template that takes the fields under `run`."""
    text: Template | None = None
    """A template for what it holds."""


class LogOutcome(_Outcome):
    type: Literal["log"]
    """A line in the log."""
    text: Template | None = None
    """A template for the line."""


Outcome = MessageOutcome | WebhookOutcome | RedisOutcome | FileOutcome | LogOutcome
