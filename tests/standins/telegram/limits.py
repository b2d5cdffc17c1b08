"""Telegram's published rate limits, over sliding windows. A refused call uses nothing up."""

import math
import time
from collections import Counter, defaultdict, deque


class Limits:
    def __init__(self, per_second=30):
        self.per_second = per_second
        self.taken, self.refused = Counter(), Counter()  # by kind: message or sign
        self._times = defaultdict(deque)

    def retry_after(self, method, params):
        """0 if the call may pass. Drafts and typing count towards the overall limit alone."""
        if not method.startswith(("send", "edit")):
            return 0
        chat, now = int(params["chat_id"]), time.monotonic()
        kind = "sign" if method.endswith(("Draft", "Action")) else "message"
        rules = [(None, self.per_second, 1)]  # whose, how many, in how many seconds
        if kind == "message":
            rules += [(chat, 1, 1), (chat, 20, 60)] if chat < 0 else [(chat, 1, 1)]
        wait = 0
        for rule in rules:
            (_, most, seconds), times = rule, self._times[rule]
            if len(times) >= most:
                wait = max(wait, math.ceil(times[-most] + seconds - now))
        (self.refused if wait else self.taken)[kind] += 1
        if not wait:
            for rule in rules:
                self._times[rule].append(now)
        return wait
