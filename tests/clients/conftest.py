import pytest

from tests.clients.journey import Target


@pytest.fixture
def target(db):
    return Target(db.server.port, db.database)
