"""`[schedules]`."""

from channels.settings import Section


class ScheduleSettings(Section):
    pass
