"""The status flags and the warning count that end each answer, beside MySQL's."""

import pytest

from tests.harness.packets import Cap, Com, Status
from tests.harness.wire import Connections

PING = None
SCRIPT = [
    *("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT IGNORE INTO t VALUES (1), (1)"),
    *("SHOW WARNINGS", "SHOW COUNT(*) WARNINGS", "SHOW ERRORS", "SELECT 1 / 0", PING),
    *("SHOW WARNINGS", "SELECT nothing", "SHOW ERRORS", "DO 1 / 0; SHOW WARNINGS; DO 1"),
    *("START TRANSACTION READ ONLY", "SELECT 1", PING, "COMMIT AND CHAIN", "BEGIN", "COMMIT"),
    *("SET TRANSACTION READ ONLY", "BEGIN", "ROLLBACK", "SET autocommit = 0", "SELECT 1"),
    *("INSERT INTO t VALUES (1)", "DO 1", "CREATE TABLE u (a INT)", "DELETE FROM t; COMMIT"),
    # Below this level a read begins no transaction in Portico: docs/sql.md lists that.
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    *("SELECT * FROM t", "ROLLBACK", "SET @a = (SELECT MAX(id) FROM t)", "ROLLBACK"),
    *("SET sql_mode = NO_BACKSLASH_ESCAPES", "SET autocommit = 1, sql_mode = DEFAULT"),
]
# The others tell how MySQL used its indexes, or belong to session tracking.
NO_BACKSLASH_ESCAPES = 0x200
COMPARED = (Status.IN_TRANS | Status.IN_READ_ONLY | Status.AUTOCOMMIT) | (
    Status.MORE_RESULTS | NO_BACKSLASH_ESCAPES
)


def endings(port, database, caps):
    with Connections(port) as connections:
        client = connections.connect(caps)
        client.batch(f"CREATE DATABASE {database}; USE {database}")
        seen = [
            (sql, result.error, result.status & COMPARED, result.warnings)
            for sql in SCRIPT
            for result in (client.batch(sql) if sql else [client.call(Com.PING)])
        ]
        client.query(f"DROP DATABASE {database}")
    return seen


@pytest.mark.parametrize("caps", [Cap.CLASSIC, Cap.MODERN], ids=["EOF", "OK"])
def test_answers_end_as_mysqls_do(db, mysql_port, caps):
    name = f"{db.database}_status"
    assert endings(db.server.port, name, caps) == endings(mysql_port, name, caps)
