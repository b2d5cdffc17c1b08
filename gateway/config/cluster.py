"""`[cluster]`."""

from typing import Annotated
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field, field_validator

from channels.settings import Section


class ClusterSettings(Section):
    database_url: str = Field(repr=False)
    """PostgreSQL, as `postgresql://user:password@host/database`."""
    redis_url: str = Field(repr=False)
    """Redis, as `redis://:password@host`, or `rediss://` for TLS."""
    lease: Annotated[float, Field(ge=1, le=300)] = 6
    """Seconds of a node's silence, after which the others take its work."""
    handover: Annotated[float, Field(ge=0, le=3600)] = 20
    """Seconds that a node which is told to stop gives the steps that it has under way."""

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, url: str) -> str:
        if not url.startswith(("postgresql://", "postgres://")):
            raise ValueError("must be like postgresql://user:password@host/database")
        return url

    @field_validator("redis_url")
    @classmethod
    def _check_redis(cls, url: str) -> str:
        if not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must be like redis://:password@host")
        return url

    def secrets(self) -> list[str]:
        parts = [urlsplit(url) for url in (self.database_url, self.redis_url)]
        written = [each.password or dict(parse_qsl(each.query)).get("password") for each in parts]
        return [form for each in written if each for form in (each, unquote(each))]
