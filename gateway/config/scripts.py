"""`[scripts]`."""

from typing import Annotated

from pydantic import Field

from channels.settings import Section
from gateway.config.permissions import OWNERS, Audience
from runtime.redact import encodings

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class ScriptSettings(Section):
    enabled: bool | None = None
    """Whether the tools are offered. Default: while there is a script."""
    allow: Audience = OWNERS
    """Who has them: `owners`, `members`, `"*"` or ids such as `telegram:1234`."""
    secrets: dict[_Name, Annotated[str, Field(min_length=1)]] = Field(
        default_factory=dict, repr=False
    )
    """Names and values that scripts can ask for."""
    timeout: Annotated[float, Field(gt=0, le=600)] = 30
    """Seconds for a run, with its requests."""
    memory_mb: Annotated[int, Field(ge=64, le=16_384)] = 256
    """For a run's process."""
    max_requests: Annotated[int, Field(ge=0)] = 20
    """In a run."""
    max_response_mb: Annotated[int, Field(ge=1, le=50)] = 5
    """For a response, after decompression."""

    def secret_values(self) -> list[str]:
        return [form for secret in self.secrets.values() for form in encodings(secret)]
