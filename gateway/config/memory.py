"""`[memory]`."""

from channels.settings import Section


class MemorySettings(Section):
    pass
