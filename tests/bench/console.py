"""How long the console's pages take on a large database, from the click to the painted table.

python3 tasks.py bench console [--peers 10000] [--entries 1000000]
"""

import argparse
import asyncio
import statistics

from tests.bench.admin import fill
from tests.bench.stage import stage
from tests.standins.admin import Admin
from tests.standins.browser import browsing

ROUNDS = 5
PAGES = """turns turns?only=failed turns/100 usage peers peers?q=nobody peers/100 pairing approvals
roles schedules workflows dead audit overview"""
VISIT = """async (address) => {
    const content = document.querySelector(".content"), began = performance.now();
    location.hash = address;
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
    do await new Promise(requestAnimationFrame); while (content.ariaBusy === "true");
    await new Promise((done) => setTimeout(done));
    if (content.querySelector("[role=alert]")) throw new Error(content.textContent);
    return performance.now() - began;
}"""


async def measure(peers, entries):
    async with stage("telegram", "openai") as ready, browsing() as browser:
        gateway = ready.gateway
        await gateway.stop()
        fill(gateway.home / "peergate.db", peers, entries)
        await gateway.start()
        page = await browser.open(await Admin(gateway).link())
        await page.wait_for_selector(".content[aria-busy=false]")
        times = {name: [] for name in PAGES.split()}
        for _ in range(ROUNDS):
            for name, taken in times.items():
                cpu = ready.cpu
                taken.append((await page.evaluate(VISIT, f"#/{name}"), 1000 * (ready.cpu - cpu)))
        print(f"{'ms':20}{'median':>8}{'worst':>8}  the gateway's CPU")
        for name, taken in times.items():
            walls, cpus = zip(*taken, strict=True)
            figures = statistics.median(walls), max(walls), statistics.median(cpus)
            print(f"{name:20}", *(f"{each:8.0f}" for each in figures), sep="")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=int, default=10_000)
    parser.add_argument("--entries", type=int, default=1_000_000)
    options = parser.parse_args()
    asyncio.run(measure(options.peers, options.entries))
