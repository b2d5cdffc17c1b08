"""`[connections]`."""

from channels.settings import Section


class ConnectionSettings(Section):
    def secrets(self) -> list[str]:
        return []
