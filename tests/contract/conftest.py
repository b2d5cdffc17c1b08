"""Runs each test here on every platform, or on those that its `needs` mark allows.

With `--backend postgresql`, one node receives and another does all the turns and sends.
"""

import contextlib

import pytest

from tests.standins.apart import Apart
from tests.standins.gateway import Gateway
from tests.standins.registry import CLASSES, standin


def pytest_generate_tests(metafunc):
    # A module about one platform has a `platform` fixture of its own.
    if "platform" in metafunc.fixturenames and not hasattr(metafunc.module, "platform"):
        needed = [
            trait for mark in metafunc.definition.iter_markers("needs") for trait in mark.args
        ]
        names = metafunc.config.option.platform or CLASSES
        able = [name for name in names if all(getattr(standin(name), trait) for trait in needed)]
        metafunc.parametrize("platform", able, indirect=True)


@pytest.fixture
async def serve():
    """Start a stand-in for as long as the test runs."""
    async with contextlib.AsyncExitStack() as stack:
        servers = []

        async def serve(name):
            servers.append(await stack.enter_async_context(standin(name)()))
            return servers[-1]

        yield serve
    assert not [f"{s.name} refused {text}" for s in servers for text in s.unexpected_refusals]


@pytest.fixture
async def platform(request, serve):
    return await serve(request.param)


@pytest.fixture
def gateway(request, tmp_path, platform, model, backend):
    clustered = backend == "postgresql"
    with (Apart if clustered else Gateway)(tmp_path / "gateway", platform, model) as program:
        program.configure(defaults={"language": "en"})
        if clustered:
            postgres, redis = map(request.getfixturevalue, ["postgres", "shared_redis"])
            program.use_cluster(postgres, redis, prepared=True)
        yield program
    if clustered:
        postgres.drop(program.database)
    print(program.output)
    assert not program.problems()


@pytest.fixture
def family(platform, gateway):
    gateway.allow(group := platform.group("Family"))
    return group
