"""The table of each scenario's figures on each platform."""

import sys
from collections import defaultdict

from tests.bench.scenarios import SCENARIOS
from tests.bench.stage import figure, stage, table
from tests.standins.registry import CLASSES


async def compare(platforms, scenarios, wire):
    """One gateway serves all of a platform's scenarios, each with people of its own."""
    rows = defaultdict(list)
    for platform in platforms:
        async with stage(platform, wire) as ready:
            for name in scenarios or [name for name in SCENARIOS if name != "lag"]:
                figures = await SCENARIOS[name](ready)
                await ready.clear()
                print(name, platform, figures, file=sys.stderr)
                for label, value in figures.items():
                    rows[f"`{name}`: {label}"].append(figure(value))
    header = ["Measure", *(CLASSES[platform] for platform in platforms)]
    return table(header, ([label, *row] for label, row in rows.items()))
