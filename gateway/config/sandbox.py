"""The `[sandbox]` table."""

from channels.settings import Section


class SandboxSettings(Section):
    def secrets(self) -> list[str]:
        return []
