"""The `[web]` table."""

from channels.settings import Section


class WebSettings(Section):
    def secrets(self) -> list[str]:
        return []
