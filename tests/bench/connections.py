"""What a calendar and a vault cost: `python3 tasks.py bench connections`."""

import asyncio
import contextlib
import resource
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from runtime.child import in_child
from runtime.connections.feeds import Job, Span, read_feed
from runtime.connections.sync import Clone
from runtime.connections.vault import Vault
from tests.standins.connections import Devices, calendar, event


@contextlib.contextmanager
def measured(name):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.process_time()

    before = cpu()
    yield
    child, own = (1000 * (now - then) for now, then in zip(cpu(), before, strict=True))
    print(f"{name}: CPU {child:.0f} ms in children, {own:.0f} ms in their parent")


async def main():
    today = date(2027, 3, 1)
    for count in (100, 20_000):
        events = [  # over ten years, and one in a hundred repeats
            event(
                f"Event {n}",
                f"DTSTART;TZID=Europe/Paris:{today - timedelta(n * 37 % 3650):%Y%m%d}T090000",
                f"DESCRIPTION:{'word ' * 80}",
                *["RRULE:FREQ=WEEKLY"] * (n % 100 == 0),
            )
            for n in range(count)
        ]
        data = calendar(*events).encode()
        with measured(f"a week of {count:,} events ({len(data) / 1e6:.2f} MB)"):
            assert (await in_child(read_feed, Job(data, "", Span(today, 7, "UTC")))).events
    with tempfile.TemporaryDirectory() as folder:
        notes = {f"{n % 50}/{n}.md": f"{n} word\n" * 200 for n in range(5000)}
        root = Devices(Path(folder).resolve(), notes).vault
        clone, vault = Clone(root, 30), Vault(root)
        with clone.held():
            clone.sync()
            with measured("sync of 5,000 notes, none changed"):
                clone.sync()
            with measured("an edit, synced"):
                vault.edit("7/7.md", "", "More")
                clone.sync()
            with measured("search"):
                vault.search("nowhere", ".")
            assert not clone.report()


if __name__ == "__main__":
    asyncio.run(main())
