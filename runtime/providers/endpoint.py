"""A provider as the operator configures it."""

import ipaddress
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

_DEFAULT_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com"}


class Endpoint(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    id: Annotated[str, Field(pattern=r"^[\w.-]+$")]
    provider: Literal["anthropic", "openai"]
    api_key: str = ""
    base_url: str = ""
    proxy: str = ""
    models: tuple[str, ...] = ()
    reasoning: Effort | Annotated[int, Field(ge=1024)] | None = None  # an effort, or a token budget
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    timeout: Annotated[float, Field(gt=0)] = 180  # seconds of silence
    max_connections: Annotated[int, Field(ge=1)] = 1000
    extra_body: dict[str, Any] = {}

    @field_validator("api_key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if not (key.isascii() and key.isprintable()):
            raise ValueError("holds a character that no key has; copy it again")
        return key

    @field_validator("models", mode="before")
    @classmethod
    def _listed(cls, models: object) -> object:
        return [models] if isinstance(models, str) else models

    @field_validator("provider", mode="before")
    @classmethod
    def _check_format(cls, provider: object) -> object:
        if str(provider).strip().lower() not in _DEFAULT_URLS:
            raise ValueError(
                'must be "anthropic", or "openai" with a base_url for any other server'
            )
        return str(provider).strip().lower()

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, proxy: str) -> str:
        proxy = re.sub(
            r"^socks5?://",
            "socks5h://",
            proxy if "://" in proxy or not proxy else f"http://{proxy}",
        )
        if proxy and not re.fullmatch(r"(https?|socks5h)://\S+:[0-9]{1,5}/?", proxy):
            raise ValueError("must look like http://host:port or socks5://host:port")
        return proxy

    @field_validator("base_url")
    @classmethod
    def _complete_url(cls, url: str) -> str:
        if url and "://" not in url:
            url = f"{'http' if _is_local(urlsplit(f'//{url}').hostname or '') else 'https'}://{url}"
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
            raise ValueError("must be a host, or an address that starts with http:// or https://")
        return url

    @property
    def wire(self) -> Literal["anthropic", "openai"]:
        return self.provider

    @property
    def url(self) -> str:
        """Where requests go, whether `base_url` is a host, an API root or the whole address."""
        parts = urlsplit(self.base_url or _DEFAULT_URLS[self.provider])
        path = parts.path.rstrip("/")
        if self.provider == "anthropic":
            path = path.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"
        elif not path.endswith("/chat/completions"):
            path = f"{path or '/v1'}/chat/completions"
        return parts._replace(path=path).geturl()


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal"))
