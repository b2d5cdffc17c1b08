"""`[observability]`."""

from channels.settings import Section


class ObservabilitySettings(Section):
    def secrets(self) -> list[str]:
        return []
