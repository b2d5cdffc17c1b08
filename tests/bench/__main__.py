"""Prints a Markdown table of each scenario's figures on each platform."""

import argparse
import asyncio
import resource
import sys
from collections import defaultdict

from tests.bench.scenarios import SCENARIOS
from tests.bench.stage import stage
from tests.standins.registry import CLASSES


async def main(options):
    platforms, table = options.platform or list(CLASSES), defaultdict(list)
    for name in options.scenario or [name for name in SCENARIOS if name != "lag"]:
        for platform in platforms:
            async with stage(platform, options.wire) as ready:
                figures = await SCENARIOS[name](ready)
            print(name, platform, figures, file=sys.stderr)
            for label, figure in figures.items():
                table[f"`{name}`: {label}"].append(
                    f"{figure:.0f}" if figure >= 100 else f"{figure:.3g}"
                )
    print("| Measure |", " | ".join(CLASSES[platform] for platform in platforms), "|")
    print("|---|" + "--:|" * len(platforms))
    for label, row in table.items():
        print("|", label, "|", " | ".join(row), "|")


parser = argparse.ArgumentParser(prog="tasks.py bench", description=__doc__)
parser.add_argument("--platform", action="append", choices=CLASSES)
parser.add_argument("--scenario", action="append", choices=SCENARIOS)
parser.add_argument("--wire", default="openai", choices=["openai", "anthropic"])
_, most = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10240), most))
asyncio.run(main(parser.parse_args()))
