"""`[cluster]`."""

import re
from typing import Annotated
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field, field_validator

from channels.settings import Section

_USER = re.compile(r"([^/?#@\[\]%\s]|%(?!00)[0-9a-fA-F]{2})*")


def _escaped(url: str) -> str:
    """Or a driver would take part of the password for the host, and quote it in an error."""
    if not _USER.fullmatch(url.partition("://")[2].rpartition("@")[0]):
        raise ValueError("in the password, write @ as %40, / as %2F, % as %25, # as %23 and so on")
    try:
        urlsplit(url)
    except ValueError:
        raise ValueError("is not a valid URL") from None
    return url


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
        return _escaped(url)

    @field_validator("redis_url")
    @classmethod
    def _check_redis(cls, url: str) -> str:
        if not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must be like redis://:password@host")
        if not re.search(r"(^|@)([^:]*|\[.*\])(:\d{1,5})?$", urlsplit(_escaped(url)).netloc):
            raise ValueError("its port must be a number, and a password must end with @")
        return url

    def secrets(self) -> list[str]:
        parts = [urlsplit(url) for url in (self.database_url, self.redis_url)]
        written = [each.password or dict(parse_qsl(each.query)).get("password") for each in parts]
        return [form for each in written if each for form in (each, unquote(each))]
