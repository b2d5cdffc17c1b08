"""Trouble that a test asks for."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

SENDS = "sendMessage|sendRichMessage|sendDocument|editMessageText"


@dataclass
class Fault:
    """Strikes `times` calls, or for `seconds` from the first; once if neither is given."""

    respond: Callable | None  # None lets the call take effect, then drops the connection
    methods: str = SENDS
    times: float | None = None
    seconds: float | None = None
    after: int = 0  # calls that pass first
    hits: int = 0
    began: float | None = None
    ended: bool = False

    def end(self):
        self.ended = True

    def strikes(self, method):
        times = 1 if self.times is None and self.seconds is None else self.times
        if self.ended or self.hits == times or not re.fullmatch(self.methods, method):
            return False
        if self.after:
            self.after -= 1
            return False
        self.began = self.began or time.monotonic()
        if self.seconds is not None and time.monotonic() - self.began > self.seconds:
            return False
        self.hits += 1
        return True
