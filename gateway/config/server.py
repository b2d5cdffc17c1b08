"""`[server]`."""

import re
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from channels.settings import Section


class Server(Section):
    listen: str = "127.0.0.1:8080"
    """The address for health, metrics, the admin API, the console and the web chat."""
    webhooks: str = ""
    """An address for the workflows' routes, and nothing else."""
    public_url: str = ""
    """Where browsers reach `listen`, if that is by a name or through a proxy."""
    admin_token: str = Field(default="", repr=False)
    """A token for the admin API, for scripts and other machines."""

    @field_validator("listen", "webhooks")
    @classmethod
    def _check_address(cls, listen: str) -> str:
        parts = urlsplit(f"//{listen}")
        if not parts.hostname or not parts.port:
            raise ValueError("must be a host and a port, such as 127.0.0.1:8080")
        return listen

    @field_validator("public_url")
    @classmethod
    def _check_origin(cls, url: str) -> str:
        """As a browser writes it."""
        origin = re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", url.lower().rstrip("/"))
        if url and not re.fullmatch(
            r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?", origin
        ):
            raise ValueError("must be like https://bot.example.com, with no path")
        return origin

    @field_validator("admin_token")
    @classmethod
    def _check_token(cls, token: str) -> str:
        if token and not re.fullmatch(r"[!-~]{16,}", token):
            raise ValueError("must be 16 or more ASCII characters, as from `openssl rand -hex 32`")
        return token

    def secrets(self) -> list[str]:
        return [self.admin_token]

    @property
    def names(self) -> set[str | None]:
        """The host names that the operator has given it."""
        return {self.address[0], urlsplit(self.public_url).hostname}

    @property
    def local_url(self) -> str:
        """Where this machine reaches `listen`."""
        host, port = self.address
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host or "", host or "")
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @property
    def address(self) -> tuple[str | None, int | None]:
        parts = urlsplit(f"//{self.listen}")
        return parts.hostname, parts.port
