"""`[delegation]`."""

from channels.settings import Section


class DelegationSettings(Section):
    pass
