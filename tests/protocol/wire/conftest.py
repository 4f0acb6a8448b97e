import pytest

from tests.harness.wire import Connections


@pytest.fixture
def wire(db):
    """Opens raw connections to the test's database, which has the table `digits`."""
    db.run("CREATE TABLE digits (d INT)")
    db.run("INSERT INTO digits VALUES " + ", ".join(f"({d})" for d in range(10)))
    with Connections(db.server.port, database=db.database) as connections:
        yield connections
