"""The terminal as a channel. Whoever can run the program on its home is an owner."""

from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Ids

OPERATOR = "operator"


class TerminalSettings(ChannelSettings):
    owners: Ids = frozenset({OPERATOR})
    language: str = "en"

    def open(self, notes: Notes) -> Channel:
        from channels.terminal.channel import Terminal

        return Terminal(self.language)
