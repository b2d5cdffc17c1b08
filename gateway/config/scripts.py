"""`[scripts]`."""

from channels.settings import Section


class ScriptSettings(Section):
    def secret_values(self) -> list[str]:
        return []
