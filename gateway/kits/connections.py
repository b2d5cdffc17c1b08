"""Calendars, notes and issues."""

from gateway.kits.kit import Kit


class Connections(Kit):
    pass
