"""`[workflows]`."""

from channels.settings import Section


class Workflow(Section):
    def secrets(self) -> list[str]:
        return []
