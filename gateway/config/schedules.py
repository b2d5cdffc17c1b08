"""`[schedules]`."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from channels.settings import Section
from gateway.config.permissions import OWNERS, Audience


def _chat(chat: str) -> str:
    if not all(chat.partition(":")):
        raise ValueError("must be a channel, a colon and an id, such as telegram:-1009876")
    return chat


class Destination(Section):
    """A chat that `send_message` can reach from others."""

    chat: Annotated[str, AfterValidator(_chat)]
    """A channel and an id, such as `telegram:-1009876`."""
    allow: Audience = OWNERS
    """Who can send there."""
    ask: bool = True
    """Treat each message as an `outside` call."""


class ScheduleSettings(Section):
    max_jobs: Annotated[int, Field(ge=0, le=100)] = 25
    """For each peer. With 0 the tool is not offered."""
    min_interval: Annotated[int, Field(ge=1)] = 60
    """Seconds between a job's runs."""
    max_failures: Annotated[int, Field(ge=1)] = 3
    """In a row, before a job is paused."""
    send_to: dict[str, Destination] = Field(default_factory=dict)
    """Chats that `send_message` can reach from others, by name."""

    @field_validator("send_to")
    @classmethod
    def _check_names(cls, named: dict[str, Destination]) -> dict[str, Destination]:
        taken = {"me"}
        for name in named:
            if not name or ":" in name or name.casefold() in taken:
                raise ValueError(f"the name {name!r} is empty, has a colon or is already taken")
            taken.add(name.casefold())
        return named
