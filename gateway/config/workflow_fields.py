"""Kinds of value that a workflow's tables have in common."""

import base64
import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from channels.settings import Section, split_address
from gateway.automation.workflows import template


def _credential(text: str) -> str:
    if len(text) < 16:
        raise ValueError("must have at least 16 characters; `openssl rand -hex 24` makes one")
    return text


def signing_key(secret: str) -> bytes:
    """Standard Webhooks writes a key as `whsec_` and base64. Any other secret is its own key."""
    if not secret.startswith("whsec_"):
        return secret.encode()
    return base64.b64decode(secret.removeprefix("whsec_") + "==")


def _redis_address(url: str) -> str:
    parts = split_address(url)
    if parts.scheme not in ("redis", "rediss", "unix") or parts.port == 0:
        raise ValueError("must be an address that starts with redis://, rediss:// or unix://")
    return url


def _chat(name: str) -> str:
    if not re.fullmatch(r"[\w-]+:\S+", name):
        raise ValueError("must be a channel and an id, such as telegram:1234")
    return name


def _template(text: str) -> str:
    template.fields(text)
    return text


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,60}$")]
Words = Annotated[str, Field(min_length=1)]
Credential = Annotated[str, AfterValidator(_credential)]
RedisAddress = Annotated[str, AfterValidator(_redis_address)]
ChatName = Annotated[str, AfterValidator(_chat)]
Template = Annotated[Words, AfterValidator(_template)]


class Table(Section):
    model_config = ConfigDict(defer_build=True)  # a gateway with no workflows starts no slower
