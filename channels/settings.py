"""Settings that every channel takes, and the value types that settings share."""

import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, ClassVar, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, field_validator

from channels.findings import Finding
from channels.protocol import Channel, Notes
from channels.signing import Show, on_terminal

_PROXY = re.compile(
    r"(http|socks[45])://([^\s/?#\[\]]*@)?(\[[0-9A-Fa-f:.]+\]|[^\s/?#\[\]@:]+):(?P<port>[0-9]{1,5})/?"
)


def _listed(value: object) -> object:
    if isinstance(value, str):  # as in a variable: "12, 34"
        return value.replace(",", " ").split()
    return [value] if isinstance(value, int) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def split_address(url: str) -> SplitResult:
    """The library's own errors would quote a password that it took for the port or the host."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ValueError(
            "has a wrong host or port; in a password, percent-encode any / ? # [ ]"
        ) from None
    return parts


def passwords_in(*urls: str | None) -> list[str]:
    """Each as it is written, and as it is sent."""
    written = filter(None, (urlsplit(url or "").password for url in urls))
    return [form for password in written for form in (password, unquote(password))]


def _web_address(url: str) -> str:
    parts = split_address(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with http:// or https://")
    return url


def _proxy(proxy: str | None) -> str | None:
    proxy = re.sub(r"^socks(5h)?://", "socks5://", proxy or "")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    found = _PROXY.fullmatch(proxy)
    if proxy and not (found and 0 < int(found["port"]) < 65536):
        raise ValueError(
            "must look like http://host:port or socks5://host:port, with any / ? # [ ] in a "
            "password percent-encoded"
        )
    return proxy or None


AnyCase = BeforeValidator(_lower)
Proxy = Annotated[str | None, AfterValidator(_proxy)]
Ids = Annotated[frozenset[str], BeforeValidator(_listed)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Recall = Callable[[str], Awaitable[str | None]]  # reads one of a channel's notes


class Question(NamedTuple):
    text: str
    secret: bool = True


class Section(BaseModel):
    """A table of the configuration file."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        defer_build=True,  # few homes use most tables
    )


class Admitted(Section):
    allow: Ids = frozenset()
    """Ids of people and groups, or `"*"` for everyone."""
    owners: Ids = frozenset()
    """Ids of the people who control the bot."""


class ChannelSettings(Admitted):
    origin: ClassVar[str] = ""  # of the platform's API, unless `api_base` names another
    needs: ClassVar[str] = ""  # a module that comes with the platform's extra
    id_shape: ClassVar[tuple[str, str]] = (r"\S+", "an id")  # a pattern, and the same in words
    group_shape: ClassVar[str] = "(?!)"  # a pattern for the ids that can only be a group's
    # Without a file, these variables set these keys. Any of them switches the channel on.
    variables: ClassVar[dict[str, str]] = {}
    switch: ClassVar[str] = ""  # for one that needs no keys: the variable that does
    # For `peergate setup`. A platform with no questions is signed in to with `peergate login`.
    title: ClassVar[str] = ""
    guide: ClassVar[str] = ""  # where the answers are found
    questions: ClassVar[dict[str, Question]] = {}  # by key

    proxy: Proxy = None
    """`http://host:port` or `socks5://host:port`. Default: the system's. `""` for none."""
    api_base: WebAddress | None = None
    """Another origin for the platform's API."""

    @field_validator("allow", "owners")
    @classmethod
    def check_ids(cls, ids: frozenset[str]) -> frozenset[str]:
        pattern, words = cls.id_shape
        for given in ids - {"*"}:
            if not re.fullmatch(pattern, given):
                raise ValueError(f"{given!r} is not {words}; the bot tells strangers theirs")
        return ids

    @staticmethod
    def as_id(typed: str) -> str:
        """In the one spelling that the channel uses, where there are several."""
        return typed

    @property
    def api_origin(self) -> str:
        return (self.api_base or self.origin).rstrip("/")

    def secrets(self) -> list[str]:
        return passwords_in(self.proxy)

    @abstractmethod
    def open(self, notes: Notes) -> Channel:
        """Import the SDK and build the adapter. There is no event loop yet, and no network."""

    async def sign_in(
        self, notes: Notes, ask: Callable[[str], Awaitable[str]], show: Show = on_terminal
    ) -> str | None:
        """For `peergate login` and the console. Return who signed in; None if nobody can."""
        return None

    @classmethod
    def signs_in(cls) -> bool:
        return cls.sign_in is not ChannelSettings.sign_in

    def check(self, recall: Recall) -> AsyncIterator[Finding] | None:
        """Import the SDK, and return what tries the credentials. It may raise `ChannelError`.

        A gateway may be running, so it must receive nothing, open no socket and change nothing.
        """
        return None
