"""A server with little memory for its engine, which is ended if it takes too much all the same."""

from contextlib import suppress
from pathlib import Path

import pytest

from fe.testing import temporary_server
from qe.base.periodic import Periodic
from qe.settings import MB
from tests.harness.support import missing
from tests.harness.users import new_user

MEMORY_CAP = 1400 * MB
SECONDS_CAP = 50


@pytest.fixture(scope="package")
def server():
    if not Path("/proc/self/statm").exists():
        missing("Linux's /proc")
    with temporary_server(engine_memory_limit_mb=256, engine_threads=2) as running:

        def enforce():
            with suppress(OSError):
                pages = Path(f"/proc/{running.process.pid}/statm").read_text().split()[1]
                if int(pages) * 4096 > MEMORY_CAP:
                    running.process.kill()

        watcher = Periodic(0.02, enforce)
        yield running
        watcher.stop()
        assert running.stderr == ""


@pytest.fixture
def user(db):
    """Has no special privilege, and a table `t` of 2,048 rows. No statement may pass the cap."""
    db.run("CREATE TABLE t (i INT, s LONGTEXT)")
    db.run("INSERT INTO t VALUES " + ",".join(f"({i}, '{i}')" for i in range(2048)))
    with new_user(db, f"ALL ON {db.database}.*") as client:
        client.run(f"SET query_timeout = {SECONDS_CAP}")
        yield client
