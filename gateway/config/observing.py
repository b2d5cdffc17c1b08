"""`[observability]`."""

import base64
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from channels.settings import AnyCase, Proxy, Section, WebAddress, passwords_in
from runtime.redact import SHORTEST


class _Collector(Section):
    content: bool = False
    """Send what people, models and tools said, too."""
    proxy: Proxy = None
    """A proxy for reaching it."""


class OtlpSettings(_Collector):
    endpoint: WebAddress
    """The collector's OTLP/HTTP address."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Sent with each request."""

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch(r"[ -~]*", value)):
                raise ValueError("each must be a name and a value of printable ASCII")
        return headers

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if urlsplit(self.endpoint).username and "authorization" in map(str.lower, self.headers):
            raise ValueError("give credentials in `endpoint` or in `headers`, not in both")
        return self

    @property
    def url(self) -> str:
        """Vendors give the address with its last part or without."""
        parts = urlsplit(self.endpoint)
        path = parts.path.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        return parts._replace(path=path).geturl()

    def secrets(self) -> list[str]:
        # A header that only names a project must not be struck from what the bot says.
        keys = [
            value.rpartition(" ")[2]
            for name, value in self.headers.items()
            if re.search(r"auth|key|token|secret|team", name, re.IGNORECASE)
        ]
        return [*passwords_in(self.endpoint, self.proxy), *keys]


class LangfuseSettings(_Collector):
    host: WebAddress
    """Your own Langfuse, or your region of its cloud."""
    public_key: str = Field(min_length=1)
    """The project's public key."""
    secret_key: str = Field(min_length=1)
    """The project's secret key."""

    @property
    def otlp(self) -> OtlpSettings:
        pair = base64.b64encode(f"{self.public_key}:{self.secret_key}".encode()).decode()
        return OtlpSettings(
            endpoint=self.host.partition("/api/public")[0].rstrip("/") + "/api/public/otel",
            # Without the second, a trace can take ten minutes to show.
            headers={"Authorization": f"Basic {pair}", "x-langfuse-ingestion-version": "4"},
            content=self.content,
            proxy=self.proxy,
        )


class ObservabilitySettings(Section):
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    """How the log is written."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    """The least that is logged."""
    log_events: bool = False
    """Log every turn, call and delivery, without text."""
    log_content: bool = False
    """Log errors in their own words, which can quote people's messages."""
    alerts: bool = True
    """Tell owners of outages and undeliverable messages."""
    alert_after: float = Field(default=120, ge=0, le=86400)
    """Seconds that a channel is down before they are told."""
    metrics_token: str | None = Field(default=None, min_length=SHORTEST)
    """A bearer token that /metrics then requires."""
    service_name: str = Field(default="peergate", min_length=1)
    """Names this gateway in traces."""
    otlp: OtlpSettings | None = None
    """Send traces to this collector."""
    langfuse: LangfuseSettings | None = None
    """Send traces to Langfuse."""

    @property
    def collectors(self) -> dict[str, OtlpSettings]:
        given = {"otlp": self.otlp, "langfuse": self.langfuse.otlp if self.langfuse else None}
        return {name: settings for name, settings in given.items() if settings}

    def secrets(self) -> list[str]:
        found = [secret for each in self.collectors.values() for secret in each.secrets()]
        return [*found, self.metrics_token or "", self.langfuse.secret_key if self.langfuse else ""]
