"""A provider as the operator configures it."""

import ipaddress
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from runtime.providers.presets import PRESETS, Preset

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

# The SDKs take other schemes than the channels' client does, and spell SOCKS differently.
_PROXY = re.compile(
    r"(https?|socks5h)://([^\s/?#\[\]]*@)?(\[[0-9A-Fa-f:.]+\]|[^\s/?#\[\]@:]+):(?P<port>[0-9]{1,5})/?"
)


class Endpoint(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    id: Annotated[str, Field(pattern=r"^[\w.-]+$")]
    """The part before the slash in a model's name. Default: the preset's name."""
    provider: str
    """A preset's name. `openai` with a `base_url` is any compatible server."""
    api_key: str = ""
    """Default: the preset's variable, unless the file gives `base_url`."""
    base_url: str = ""
    """A host, an API root or the whole address. Default: the vendor's."""
    region: str = ""
    """For Bedrock. Default: `AWS_REGION`."""
    proxy: str = ""
    """Default: the system's. `""` for none."""
    models: tuple[str, ...] = ()
    """What `/model` offers."""
    reasoning: Effort | Annotated[int, Field(ge=1024)] | None = None
    """An effort, or for `anthropic` and `bedrock` a token budget."""
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    """The longest reply."""
    timeout: Annotated[float, Field(gt=0)] = 180
    """Seconds of silence before a call fails."""
    max_connections: Annotated[int, Field(ge=1)] = 1000
    """Calls at once. More wait."""
    extra_body: dict[str, Any] = {}
    """Fields that are added to every request."""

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
    def _check_preset(cls, provider: object) -> object:
        if (name := str(provider).strip().lower()) not in PRESETS:
            raise ValueError(
                f'must be one of {", ".join(PRESETS)}; "openai" goes with a base_url for any other '
                "server"
            )
        return name

    @field_validator("region")
    @classmethod
    def _check_region(cls, region: str) -> str:
        # It becomes part of the host that the key is sent to.
        if region and not re.fullmatch(r"[a-z]{2,8}(-[a-z]+)+-[0-9]+", region):
            raise ValueError("must look like us-east-1")
        return region

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, proxy: str) -> str:
        proxy = re.sub(r"^socks5?://", "socks5h://", proxy)
        if proxy and "://" not in proxy:
            proxy = f"http://{proxy}"
        found = _PROXY.fullmatch(proxy)
        if proxy and not (found and 0 < int(found["port"]) < 65536):
            raise ValueError(
                "must look like http://host:port or socks5://host:port, with any / ? # [ ] in a "
                "password percent-encoded"
            )
        return proxy

    @field_validator("base_url")
    @classmethod
    def _complete_url(cls, url: str, info: ValidationInfo) -> str:
        try:
            if url and "://" not in url:
                preset = PRESETS.get(info.data.get("provider", ""))
                url = _with_scheme(url, preset.port if preset else None)
            parts = urlsplit(url)
            port = parts.port
        except ValueError:  # its words would quote a password that it took for one of these
            raise ValueError(
                "has a wrong host or port; in a password, percent-encode any / ? # [ ]"
            ) from None
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or port == 0):
            raise ValueError("must be a host, or an address that starts with http:// or https://")
        return url

    @model_validator(mode="after")
    def _check_against_preset(self) -> Self:
        preset = self.preset
        if not (self.base_url or preset.origin):
            raise ValueError(f'{preset.title} needs base_url, such as "${{{preset.url_variable}}}"')
        if preset.region_variables and not (self.base_url or self.region):
            raise ValueError(f"{preset.title} needs region, or {preset.region_variables[0]}")
        if self.region and not preset.region_variables:
            raise ValueError(f"{preset.title} has no region; set base_url instead")
        if isinstance(self.reasoning, int) and "openai" == self.wire != self.provider:
            raise ValueError(f'{preset.title} takes reasoning as an effort, such as "high"')
        return self

    @property
    def preset(self) -> Preset:
        return PRESETS[self.provider]

    @property
    def wire(self) -> Literal["anthropic", "openai"]:
        return self.preset.wire

    @property
    def url(self) -> str:
        """Where requests go, whether `base_url` is a host, an API root or the whole address."""
        preset = self.preset
        parts = urlsplit(self.base_url or preset.origin.format(region=self.region))
        path = parts.path.rstrip("/")
        if preset.other_paths and (other := re.search(preset.other_paths, path)):
            path, parts = path[: other.start()] + preset.root, parts._replace(query="")
        elif f"{preset.root}/".startswith(f"{path}/"):
            path = preset.root
        if self.wire == "anthropic":
            path = path.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"
        elif not path.endswith("/chat/completions"):
            path += "/chat/completions"
        return parts._replace(path=path).geturl()


def _with_scheme(address: str, port: int | None) -> str:
    if port:  # the server's own variable says where it listens, which may be everywhere
        address = re.sub(r"^(0\.0\.0\.0|\[::\]|(?=:[0-9]))(?=[:/]|$)", "localhost", address)
    parts = urlsplit(f"//{address}")
    if not is_local(parts.hostname or ""):
        return f"https://{address}"
    netloc = f"{parts.netloc}:{port}" if port and parts.port is None else parts.netloc
    return parts._replace(scheme="http", netloc=netloc).geturl()


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal"))
