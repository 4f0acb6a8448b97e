"""Short runs with a fixed seed. FUZZ_SEED=n gives another run."""

import os

import pytest

from fe.testing import temporary_server


@pytest.fixture(scope="session")
def seed():
    return os.environ.get("FUZZ_SEED", "0")


@pytest.fixture(scope="module")
def server():
    """One of its own, since nobody knows what it will be told."""
    with temporary_server(query_timeout=5, lock_wait_timeout=1) as running:
        yield running
        assert "Traceback" not in running.stderr, running.stderr
