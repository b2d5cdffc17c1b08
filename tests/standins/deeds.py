"""An installed package's tools, each run of which leaves a line that nothing overwrites."""

from collections import Counter
from pathlib import Path


async def stamp(mark: str) -> str:
    """Needs no approval."""
    with (Path.home() / "deeds").open("a") as file:
        file.write(f"{mark}\n")
    return f"Did {mark}"


def install(gateway):
    """As `stamp`, and as `pay`, which needs approval."""
    (info := gateway.home.parent / "packages/deeds-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: deeds\nVersion: 1\n")
    points = [f"{name} = tests.standins.deeds:stamp\n" for name in ("stamp", "pay")]
    (info / "entry_points.txt").write_text("".join(["[peergate.tools]\n", *points]))
    gateway.env["PYTHONPATH"] = f"{Path(__file__).parents[2]}:{info.parent}"
    anyone = {"allow": ["members"]}
    gateway.configure(tools={"stamp": anyone | {"effect": "workspace"}, "pay": anyone})


def done(gateway):
    file = gateway.home.parent / "deeds"
    return Counter(file.read_text().split() if file.exists() else ())
