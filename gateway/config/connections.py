"""`[connections]`."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from channels.settings import Ids, Section, WebAddress, passwords_in
from gateway.config.permissions import OWNERS, Audience
from runtime.redact import encodings


def _feed(url: str) -> str:
    url = re.sub(r"^webcals?://", "https://", url, flags=re.IGNORECASE)
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # its text would quote the address
        usable = False
    if not usable or not url.isprintable():
        raise ValueError("must be an address that starts with https://, webcal:// or http://")
    return url


def _token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError("is empty, or has characters that no token has; copy it again")
    return token


def _repositories(names: frozenset[str]) -> frozenset[str]:
    if not names or not all(re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", n, re.ASCII) for n in names):
        raise ValueError('must list at least one, each like "owner/name"')
    return names


class CalendarSettings(Section):
    url: Annotated[str, AfterValidator(_feed), Field(repr=False)]
    """Starts with `https://`, `http://` or `webcal://`."""
    allow: Audience = OWNERS
    """Who has it."""
    email: Ids = frozenset()
    """Your address, or several. Invitations that they declined are left out."""
    cache: Annotated[float, Field(ge=0, le=86_400)] = 120
    """Seconds for which a download is kept."""

    def secrets(self) -> list[str]:
        """Also the parts that look like a key, since a feed may repeat them in links of its own."""
        parts = urlsplit(self.url)
        pieces = re.findall(r"[\w-]{20,}", f"{parts.path} {parts.query}", re.ASCII)
        keys = [piece for piece in pieces if re.search(r"\d", piece)]
        return [*encodings(self.url.partition("://")[2]), *keys, *passwords_in(self.url)]


class VaultSettings(Section):
    path: Annotated[str, Field(min_length=1)]
    """The vault's folder."""
    allow: Audience = OWNERS
    """Who has it."""
    sync: bool = False
    """Keep it in step with its git upstream."""
    sync_every: Annotated[float, Field(ge=0)] = 30
    """Seconds for which reads trust the last sync."""
    sync_timeout: Annotated[float, Field(gt=0, le=600)] = 30
    """Seconds for each fetch and push."""


class GitHubSettings(Section):
    token: Annotated[str, AfterValidator(_token), Field(repr=False)]
    """With the permission Issues."""
    repositories: Annotated[Ids, AfterValidator(_repositories)]
    """The only ones that the tools reach, as `owner/name`."""
    allow: Audience = OWNERS
    """Who has it."""
    api_base: WebAddress = "https://api.github.com"
    """On Enterprise Server, `https://HOST/api/v3`."""


class ConnectionSettings(Section):
    calendars: dict[str, CalendarSettings] = Field(default_factory=dict)
    """iCalendar feeds, by name."""
    vault: VaultSettings | None = None
    """A folder of Markdown notes."""
    github: GitHubSettings | None = None
    """GitHub's issues."""

    def secrets(self) -> list[str]:
        found = [secret for feed in self.calendars.values() for secret in feed.secrets()]
        return [*found, *(encodings(self.github.token) if self.github else ())]
