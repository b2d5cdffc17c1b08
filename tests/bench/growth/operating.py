"""The admin API and the command line, on a full database."""

from tests.bench.admin import ROUTES, children_cpu, filled

_ENTRIES = 40  # for each peer
_TIMES = 3


async def lists(trial):
    routes = ROUTES.split()
    for peers in (500, 5000):
        async with trial.stage() as ready:
            admin = await filled(ready, peers, _ENTRIES * peers)
            for _ in range(2):  # the first round's figures are replaced
                label = f"{len(routes)} admin lists, with {{}} peers"
                async with trial.timing(ready, label, peers):
                    for route in routes:
                        await admin.get(f"/{route}")
            for command in ("--help", "peers", "conversations"):
                label = f"`peergate {command}`, with {{}} peers"
                async with trial.timing(ready, label, peers, _TIMES, children_cpu):
                    for _ in range(_TIMES):
                        finished = await ready.gateway.cli(command)
                        assert not finished.status, finished
