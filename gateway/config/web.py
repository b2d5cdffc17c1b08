"""The `[web]` table."""

import functools
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from channels.settings import AnyCase, Ids, Proxy, Section, WebAddress, passwords_in
from runtime.web.guard import Guard

Service = Literal["brave", "tavily", "searxng"]

_KEYS: dict[Service, str] = {
    "brave": "brave_api_key",
    "tavily": "tavily_api_key",
    "searxng": "searxng_url",
}


def _destinations(names: frozenset[str]) -> frozenset[str]:
    Guard(names)
    return names


def _key(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("has characters that no key has; copy it again")
    return key


class WebSettings(Section):
    allow: Annotated[Ids, AfterValidator(_destinations)] = frozenset()
    """Names, addresses and networks that may be reached although they are not public."""
    proxy: Proxy = None
    """Default: `HTTPS_PROXY`, else `ALL_PROXY`. `""` for none."""
    no_proxy: Ids = frozenset()
    """Hosts and domains that are reached directly."""
    search: Annotated[Literal[Service, "off"] | None, AnyCase] = None
    """Default: the first service that is set up."""
    brave_api_key: Annotated[str, AfterValidator(_key), Field(repr=False)] = ""
    """Default: `BRAVE_API_KEY`."""
    tavily_api_key: Annotated[str, AfterValidator(_key), Field(repr=False)] = ""
    """Default: `TAVILY_API_KEY`."""
    searxng_url: WebAddress | None = None
    """Default: `SEARXNG_URL`."""
    api_base: WebAddress | None = None
    """Another origin for Brave or Tavily."""

    @model_validator(mode="after")
    def _check_search(self) -> Self:
        if self.search and self.search != "off" and not getattr(self, key := _KEYS[self.search]):
            raise ValueError(f'search = "{self.search}" needs `{key}`, or {key.upper()}')
        return self

    @property
    def service(self) -> Service | None:
        if self.search == "off":
            return None
        return self.search or next((n for n, key in _KEYS.items() if getattr(self, key)), None)

    @functools.cached_property
    def guard(self) -> Guard:
        return Guard(self.allow)

    def secrets(self) -> list[str]:
        return [
            self.brave_api_key,
            self.tavily_api_key,
            *passwords_in(self.proxy, self.searxng_url),
        ]
