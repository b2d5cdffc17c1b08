"""Work at set times."""

from gateway.kits.kit import Kit


class Schedules(Kit):
    pass
