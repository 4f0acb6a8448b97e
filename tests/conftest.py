"""A real server for the whole run, and a database of its own for each test."""

import uuid

import pytest
from fe.testing import temporary_server

from tests.support import Client


@pytest.fixture(scope="session")
def server():
    """Shared: a test that changes global state or restarts makes its own."""
    with temporary_server() as running:
        yield running


@pytest.fixture
def db(server):
    name = f"test_{uuid.uuid4().hex[:12]}"
    with Client(server) as client:
        client.run(f"CREATE DATABASE {name}", f"USE {name}")
        client.database = name
        yield client
    with Client(server) as client:
        client.run(f"DROP DATABASE IF EXISTS {name} FORCE")
