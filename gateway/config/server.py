"""`[server]`."""

from urllib.parse import urlsplit

from pydantic import field_validator

from channels.settings import Section


class Server(Section):
    listen: str = "127.0.0.1:8080"
    webhooks: str = ""  # for the workflows' routes, and nothing else

    @field_validator("listen", "webhooks")
    @classmethod
    def _check_address(cls, listen: str) -> str:
        parts = urlsplit(f"//{listen}")
        if not parts.hostname or not parts.port:
            raise ValueError("must be a host and a port, such as 127.0.0.1:8080")
        return listen

    @property
    def address(self) -> tuple[str | None, int | None]:
        parts = urlsplit(f"//{self.listen}")
        return parts.hostname, parts.port

    @property
    def webhooks_address(self) -> tuple[str | None, int | None]:
        parts = urlsplit(f"//{self.webhooks}")
        return parts.hostname, parts.port
