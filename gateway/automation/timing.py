"""Cron lines: checking one, and finding when it next comes round. Moments are Unix times.

As in Debian's cron, a fixed time of day comes once when the clocks go back, and right after the
gap when they skip it. A line with `*` for its minute or hour follows the time that really passes.
"""

import time
import unicodedata
from datetime import UTC, datetime, tzinfo

from cronsim import CronSim, CronSimError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST = 400  # characters


def cron_line(text: str) -> str:
    """The five fields that a line stands for. A `ValueError` says what is wrong with it."""
    if len(text) > _LONGEST:
        raise ValueError(f"A cron line has at most {_LONGEST} characters")
    line = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    fields = _NICKNAMES.get(line, line).replace("?", "*").split()
    if len(fields) != 5:
        raise ValueError(
            f"The cron line {text!r} needs five fields (minute hour day month weekday), "
            f"or one of {', '.join(_NICKNAMES)}"
        )
    # The library knows Sunday by name only as the start of a week.
    fields[4] = ",".join(
        days if days == "sun-sun" else days.replace("-sun", "-7") for days in fields[4].split(",")
    )
    line = " ".join(fields)
    try:
        first = next_after(line, time.time(), UTC)
    except CronSimError as error:
        raise ValueError(f"The cron line {text!r} has a {str(error).lower()}") from None
    if first is None:
        raise ValueError(f"The cron line {text!r} matches no day")
    return line


def next_after(line: str, moment: float, zone: tzinfo) -> float | None:
    """For a line from `cron_line`. None if it does not come within fifty years."""
    # Within a repeated hour, the library starts from that hour's first pass, which is over.
    coming = (each.timestamp() for each in CronSim(line, datetime.fromtimestamp(moment, zone)))
    return next((each for each in coming if each > moment), None)
