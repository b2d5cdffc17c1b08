"""Times the real program between stand-ins on loopback, and prints Markdown tables."""

import argparse
import asyncio
import os
import pkgutil
import resource
import sys
from pathlib import Path

from tests.bench import platforms
from tests.bench.growth import LOADS, grow
from tests.bench.scenarios import SCENARIOS
from tests.standins.registry import CLASSES

_OTHERS = {"__main__", "growth", "lag", "platforms", "scenarios", "screens", "stage", "visitors"}
FEATURES = sorted({m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)])} - _OTHERS)
NAMES = f"""With no name it runs `platforms` and `growth`.

  platforms  each scenario on each platform
  growth     each load at its usual size and at ten times that; or name some loads:
             {" ".join(LOADS)}

The long benchmark of one feature is named first, and its own options follow:

  {" ".join(FEATURES)}
"""


def parse():
    parser = argparse.ArgumentParser(
        "tasks.py bench",
        description=__doc__,
        epilog=NAMES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument(
        "--platform", action="append", choices=CLASSES, help="with no name, skips the other loads"
    )
    parser.add_argument("--scenario", action="append", choices=SCENARIOS, help="of `platforms`")
    parser.add_argument("--wire", default="openai", choices=["openai", "anthropic"])
    parser.add_argument("--seed", type=int, default=1, help="from which the loads' inputs are made")
    options = parser.parse_intermixed_args()
    for name in options.names:
        if name in FEATURES:
            parser.error(f"{name} runs alone, so name it first")
        if name not in ("platforms", "growth", *LOADS):
            parser.error(f"nothing is called {name}; --help lists the names")
    return options


async def main(options):
    usual = ["platforms", "markdown", "cjk"] if options.platform else ["platforms", "growth"]
    names = options.names + ["platforms"] * bool(options.scenario) or usual
    chosen = options.platform or list(CLASSES)
    if "platforms" in names:
        print(await platforms.compare(chosen, options.scenario, options.wire), flush=True)
    if loads := [name for name in LOADS if name in names or "growth" in names]:
        print(await grow(loads, chosen, options.wire, options.seed))


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10240), most))
    if sys.argv[1:] and sys.argv[1] in FEATURES:
        os.execv(
            sys.executable, [sys.executable, "-m", f"tests.bench.{sys.argv[1]}", *sys.argv[2:]]
        )
    else:
        asyncio.run(main(parse()))
