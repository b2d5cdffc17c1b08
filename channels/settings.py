"""Settings that every channel takes, and the value types that settings share."""

from abc import abstractmethod
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from channels.protocol import Channel


def _listed(value: object) -> object:
    if isinstance(value, str):  # as in a variable: "12, 34"
        return value.replace(",", " ").split()
    return [value] if isinstance(value, int) else value


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with http:// or https://")
    return url


Ids = Annotated[frozenset[str], BeforeValidator(_listed)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class Section(BaseModel):
    """A table of the configuration file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


class Admitted(Section):
    allow: Ids = frozenset()
    owners: Ids = frozenset()


class ChannelSettings(Admitted):
    # Without a file, these variables set these keys. The first one switches the channel on.
    variables: ClassVar[dict[str, str]] = {}

    proxy: str | None = None
    api_base: WebAddress | None = None

    def secrets(self) -> list[str]:
        return [urlsplit(self.proxy or "").password or ""]

    @abstractmethod
    def open(self) -> Channel:
        """Import the platform's SDK and build the adapter, without touching the network."""
