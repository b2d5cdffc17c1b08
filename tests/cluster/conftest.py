"""Every test here has PostgreSQL and Redis, whatever `--backend` says."""

import contextlib

import pytest

from tests.standins.cluster import Node


@pytest.fixture
def backend():
    return "postgresql"


@pytest.fixture
def prepared():
    return False


@pytest.fixture
def nodes(gateway):
    """Make some, not started, on the gateway's home."""
    with contextlib.ExitStack() as stack:
        yield lambda count: [stack.enter_context(Node(gateway)) for _ in range(count)]
