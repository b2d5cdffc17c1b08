"""What a check of some setting or credential has found."""

from typing import Literal, NamedTuple

Level = Literal["ok", "note", "warning", "error"]


class Finding(NamedTuple):
    level: Level  # with an error something cannot work; with a warning it is limited or at risk
    text: str
    fix: str = ""  # for every level but "ok"
    link: str = ""  # where a person finds the bot
