"""The stand-ins, the real gateway between them, and four people."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, settings

from tests.standins.gateway import Gateway
from tests.standins.models import Model
from tests.standins.postgres import PostgresServer
from tests.standins.registry import CLASSES
from tests.standins.telegram import Telegram
from tests.standins.workflows import RedisServer


def pytest_addoption(parser):
    parser.addoption("--platform", action="append", help="run the contract suite on these only")
    parser.addoption("--backend", default="sqlite", choices=["sqlite", "postgresql"])
    parser.addoption("--both", action="store_true", help="repeat part of e2e on PostgreSQL")
    parser.addoption("--kills", type=int, default=6, help="how often the crash test kills")
    parser.addoption("--rounds", type=int, default=1, help="how often each fault strikes a cluster")
    parser.addoption("--seed", type=int, default=1, help="the crash test's seed")
    parser.addoption("--examples", type=int, default=100, help="for each property test")


def pytest_configure(config):
    settings.register_profile(
        "seeded",
        max_examples=config.option.examples,
        derandomize=True,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("seeded")
    config.addinivalue_line("markers", "needs: the traits of a platform that a contract test needs")
    config.addinivalue_line("markers", "sqlite_only: about SQLite's file; deselected on PostgreSQL")
    os.environ["PRELOAD_CHANNELS"] = " ".join(config.option.platform or CLASSES)
    os.environ["PYTHONPATH"] = str(config.rootpath)  # for the fork server


def pytest_collection_modifyitems(config, items):
    if config.option.backend == "postgresql":
        left_out = [item for item in items if item.get_closest_marker("sqlite_only")]
        items[:] = [item for item in items if item not in left_out]
        config.hook.pytest_deselected(items=left_out)


def _fail_on(problems):
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture
async def telegram():
    async with Telegram() as server:
        yield server
    _fail_on([f"Telegram refused {text}" for text in server.unexpected_refusals])


@pytest.fixture
async def model():
    async with Model() as server:
        yield server
    _fail_on([f"The model refused {text}" for text in server.unexpected_refusals])


@pytest.fixture
def wire():
    return "openai"


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer(autovacuum=False, wal_level="minimal", max_wal_senders=0) as server:
        yield server


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server, ThreadPoolExecutor() as aside:
        aside.submit(asyncio.run, server.start()).result()
        yield server


@pytest.fixture
def backend(pytestconfig):
    return pytestconfig.option.backend


@pytest.fixture
def prepared():
    """Whether PostgreSQL has the tables already, which saves making them at each first start."""
    return True


@pytest.fixture
def gateway(request, tmp_path, telegram, model, wire, backend, prepared):
    """Configured, not started."""
    with Gateway(tmp_path / "gateway", telegram, model, wire) as program:
        if backend == "postgresql":
            postgres, redis = map(request.getfixturevalue, ["postgres", "shared_redis"])
            program.use_cluster(postgres, redis, prepared)
        yield program
    if backend == "postgresql":
        postgres.drop(program.database)
    print(program.output)  # pytest shows it when the test fails
    _fail_on(program.problems())


@pytest.fixture
def platform(telegram):
    """Where the people are. The contract suite has each platform in its place."""
    return telegram


@pytest.fixture
def olga(platform):
    """The owner."""
    return platform.person(1, "Olga")


@pytest.fixture
def ann(platform):
    return platform.person(7, "Ann")


@pytest.fixture
def bob(platform):
    return platform.person(8, "Bob")


@pytest.fixture
def sam(platform):
    """A stranger."""
    return platform.person(99, "Sam")
