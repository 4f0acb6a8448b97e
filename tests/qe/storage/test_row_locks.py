"""Who waits for whom. With PORTICO_TEST_MYSQL=1 the same tests run on a real MySQL."""

import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.harness.support import Client
from tests.harness.users import new_user

ON_MYSQL = bool(os.environ.get("PORTICO_TEST_MYSQL"))
only_portico = pytest.mark.skipif(ON_MYSQL, reason="MySQL lacks this, or differs on purpose")
RC, RR, SERIALIZABLE = "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"


@pytest.fixture
def connect(request):
    """Gives a connection in an open transaction, or with autocommit if no level is named."""
    if ON_MYSQL:
        server = SimpleNamespace(port=request.getfixturevalue("mysql_port"))
    else:
        server = request.getfixturevalue("server")
    name = f"test_{uuid.uuid4().hex[:12]}"
    with Client(server) as root, ExitStack() as clients:
        root.run(
            f"CREATE DATABASE {name}",
            f"USE {name}",
            "CREATE TABLE t (id INT PRIMARY KEY, grp INT, n INT, mail VARCHAR(9)"
            " COLLATE utf8mb4_0900_ai_ci UNIQUE, KEY (grp))",
            "INSERT INTO t VALUES (1, 1, 0, 'a'), (2, 1, 0, 'b'), (3, 5, 0, 'c'), (9, 9, 0, 'z')",
            "CREATE TABLE u (id INT PRIMARY KEY, n INT)",
            "INSERT INTO u VALUES (1, 0), (2, 0)",
        )

        def connected(level=None):
            client = clients.enter_context(Client(server, database=name))
            client.run(f"SET SESSION TRANSACTION ISOLATION LEVEL {level or RC}")
            client.run("SET innodb_lock_wait_timeout = 5", *["BEGIN"] * bool(level))
            return client

        yield connected
        clients.close()
        root.run(f"DROP DATABASE {name}")


@pytest.fixture
def waiting():
    """Starts a statement that has to wait for a lock."""
    with ThreadPoolExecutor(4) as pool:

        def start(action, sql):
            future = pool.submit(action, sql)
            time.sleep(0.15)
            assert not future.done()
            return future

        yield start


@pytest.mark.parametrize("level", [RC, RR, SERIALIZABLE])
def test_writers_of_different_rows_run_together(connect, level):
    one, two = connect(level), connect(level)
    one.run("UPDATE t SET n = 1 WHERE id = 1", "INSERT INTO t VALUES (10, 10, 0, 'j')")
    two.run("DELETE FROM t WHERE id = 2", "INSERT INTO t VALUES (11, 11, 0, 'k')")
    one.run("INSERT INTO u VALUES (1, 0) ON DUPLICATE KEY UPDATE n = 7")
    two.run("REPLACE INTO u VALUES (2, 8)", "COMMIT")
    one.run("COMMIT")
    assert one.rows("SELECT id, n FROM t ORDER BY id") == [(1, 1), (3, 0), (9, 0), (10, 0), (11, 0)]
    assert one.rows("SELECT n FROM u ORDER BY id") == [(7,), (8,)]


@only_portico
@pytest.mark.parametrize(
    ("model", "merged"),
    [(") UNIQUE KEY (k)", [2]), ("SUM) AGGREGATE KEY (k)", [3]), (") DUPLICATE KEY (k)", [1, 2])],
)
def test_doris_tables_lock_by_key(connect, waiting, model, merged):
    connect().run(f"CREATE TABLE d (k INT, v INT {model} DISTRIBUTED BY HASH (k) BUCKETS 1")
    one, two = connect(RC), connect(RC)
    one.run("INSERT INTO d VALUES (NULL, 1)")
    two.run("INSERT INTO d VALUES (7, 7)")
    same_key = "INSERT INTO d VALUES (NULL, 2)"
    second = two.run(same_key) if len(merged) > 1 else waiting(two.run, same_key)
    one.run("COMMIT")
    assert second == 1 or second.result() == 1
    two.run("COMMIT")
    assert [v for (v,) in one.rows("SELECT v FROM d WHERE k IS NULL ORDER BY v")] == merged


@pytest.mark.parametrize(
    ("first", "end", "error"),
    [
        ("INSERT INTO t VALUES (4, 0, 0, 'É')", "COMMIT", 1062),
        ("INSERT INTO t VALUES (4, 0, 0, 'É')", "ROLLBACK", None),
        ("UPDATE t SET mail = 'E' WHERE id = 1", "COMMIT", 1062),
        ("INSERT INTO t VALUES (5, 0, 0, NULL)", "COMMIT", 1062),
    ],
)
def test_those_that_meet_on_a_key_wait(connect, waiting, first, end, error):
    one, two = connect(RC), connect()
    one.run(first)
    second = waiting(two.run, "INSERT INTO t VALUES (5, 0, 0, 'e')")
    one.run(end)
    assert (second.exception() and second.exception().args[0]) == error


def test_a_waiter_leaves_the_key_to_the_holder_of_its_row(connect, waiting):
    one, two = connect(RC), connect()
    one.run("DELETE FROM u WHERE id = 1")
    second = waiting(two.run, "INSERT INTO u VALUES (1, 0) ON DUPLICATE KEY UPDATE n = n + 1")
    one.run("INSERT INTO u VALUES (1, 10)", "COMMIT")
    assert second.result() == 2
    assert one.value("SELECT n FROM u WHERE id = 1") == 11


@pytest.mark.parametrize(
    "locking",
    [
        "SET @n = (SELECT n FROM t WHERE id = 1 FOR UPDATE)",
        "DO (SELECT n FROM t WHERE id = 1 FOR UPDATE)",
        "SELECT * FROM (SELECT * FROM t WHERE mail = 'A' FOR UPDATE) d",
        "SELECT id FROM t WHERE id = 1 FOR SHARE",
        "SELECT u.id FROM u JOIN t USING (id) WHERE u.id = 1 FOR UPDATE OF t",
        "SELECT SUM(n) FROM t WHERE id < 2 LOCK IN SHARE MODE",
        "SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE",
        "INSERT INTO u SELECT id + 10, n FROM t WHERE id = 1 FOR UPDATE",
        "UPDATE u SET n = (SELECT n FROM t WHERE id = 1 FOR UPDATE) WHERE id = 2",
        "WITH c AS (SELECT * FROM t WHERE id = 1 FOR UPDATE) SELECT * FROM c",
        "UPDATE t SET n = n WHERE id = 1",
    ],
)
def test_a_lock_is_taken_wherever_it_stands_and_on_its_rows_alone(connect, locking):
    one, two = connect(RC), connect(RC)
    one.run(locking)
    assert two.error("SELECT * FROM t WHERE id = 1 FOR UPDATE NOWAIT")[0] == 3572
    assert two.rows("SELECT id FROM t WHERE id = 3 FOR UPDATE NOWAIT") == [(3,)]
    assert two.rows("SELECT id FROM u WHERE id = 1 FOR UPDATE NOWAIT") == [(1,)]
    assert two.rows("SELECT id FROM t ORDER BY id FOR UPDATE SKIP LOCKED") == [(2,), (3,), (9,)]


def test_shared_locks_are_shared(connect):
    one, two = connect(RC), connect(RC)
    assert one.rows("SELECT id FROM u FOR SHARE") == two.rows("SELECT id FROM u FOR SHARE NOWAIT")


def test_a_locking_clause_names_a_table_of_its_own_from(connect):
    assert connect().error("SELECT id FROM t a FOR UPDATE OF t")[0] == 3568


def test_a_locking_read_gives_the_row_as_its_holder_left_it(connect, waiting):
    one, two = connect(RC), connect(RC)
    one.run("UPDATE t SET n = 1 WHERE id = 1")
    second = waiting(two.rows, "SELECT id FROM t WHERE n = 0 ORDER BY id LIMIT 1 FOR UPDATE")
    one.run("COMMIT")
    assert second.result() == [(2,)]


@pytest.mark.parametrize("level", [RC, RR])
def test_workers_take_each_job_once(connect, level):
    connect().run("INSERT INTO u VALUES " + ", ".join(f"({n}, 0)" for n in range(3, 25)))

    def work(client):
        taken = []
        while job := client.rows("SELECT id FROM u WHERE n = 0 LIMIT 1 FOR UPDATE SKIP LOCKED"):
            client.run(f"UPDATE u SET n = n + 1 WHERE id = {job[0][0]}", "COMMIT", "BEGIN")
            taken += job[0]
        return taken

    with ThreadPoolExecutor(4) as pool:
        taken = pool.map(work, [connect(level) for _ in range(4)])
        assert sorted(job for jobs in taken for job in jobs) == list(range(1, 25))


@only_portico
def test_for_update_takes_a_privilege_to_write_or_lock(db):
    db.run("CREATE TABLE t (id INT)")
    with new_user(db, "SELECT ON t") as reader, new_user(db, "SELECT, DELETE ON t") as writer:
        assert reader.error("SET @a = (SELECT id FROM t FOR UPDATE)")[0] == 1142
        assert reader.rows("SELECT * FROM t FOR SHARE") == writer.rows("TABLE t FOR UPDATE") == []


# REPEATABLE READ


def test_reads_see_one_snapshot_and_writes_the_latest_rows(connect):
    one, two = connect(RR), connect()
    assert one.value("SELECT COUNT(*) FROM u") == 2
    two.run(
        "UPDATE t SET n = 5", "DELETE FROM t WHERE id = 9", "INSERT INTO t (id, n) VALUE (4, 5)"
    )
    assert one.rows("SELECT id FROM t WHERE n = 0 ORDER BY id") == [(1,), (2,), (3,), (9,)]
    assert one.rows("SELECT n FROM t WHERE id = 9") == [(0,)]
    assert one.run("UPDATE t SET n = n + 1 WHERE id IN (1, 4, 9)") == 2
    assert one.value("SELECT n FROM t WHERE id = 2 FOR SHARE") == 5
    assert one.rows("SELECT id, n FROM t ORDER BY id") == [(1, 6), (2, 0), (3, 0), (4, 6), (9, 0)]


def test_a_key_that_others_have_moved_is_seen_once(connect):
    one, two = connect(RR), connect()
    one.rows("SELECT * FROM u")
    two.run("DELETE FROM u", "INSERT INTO u VALUES (1, 5)")
    one.run("INSERT INTO u VALUES (2, 7)", "DELETE FROM u WHERE id = 1")
    assert one.rows("SELECT * FROM u") == [(2, 7)]


def test_what_a_locking_read_does_not_lock_comes_from_the_snapshot(connect):
    one, two = connect(RR), connect()
    one.rows("SELECT * FROM u")
    two.run("UPDATE t SET n = 1", "UPDATE u SET n = 1")
    sql = "SELECT n, (SELECT MAX(n) FROM u) FROM t WHERE id = 1 FOR UPDATE"
    assert one.rows(sql) == [(1, 0)]


def test_a_consistent_snapshot_begins_at_once_and_set_transaction_lasts_for_one(connect):
    one, two = connect(), connect()
    one.run(f"SET TRANSACTION ISOLATION LEVEL {RR}", "START TRANSACTION WITH CONSISTENT SNAPSHOT")
    two.run("DELETE FROM u WHERE id = 1")
    one.run("CREATE TEMPORARY TABLE own (n INT)", "INSERT INTO own VALUES (1)")
    assert one.value("SELECT COUNT(*) FROM u, own") == 2
    one.run("COMMIT", "BEGIN", "SELECT * FROM u")
    two.run("DELETE FROM u")
    assert one.rows("SELECT * FROM u") == []


def test_without_autocommit_a_read_begins_the_transaction(connect):
    one, two = connect(), connect()
    one.run(f"SET SESSION TRANSACTION ISOLATION LEVEL {RR}", "SET autocommit = 0", "TABLE u")
    two.run("DELETE FROM u")
    assert one.value("SELECT COUNT(*) FROM u") == 2
    one.run("COMMIT")
    assert one.value("SELECT COUNT(*) FROM u") == 0


def test_a_table_that_is_newer_than_the_snapshot_is_refused(connect):
    one = connect(RR)
    one.rows("SELECT * FROM u")
    connect().run("TRUNCATE t")
    assert one.error("SELECT * FROM t")[0] == 1412


def test_wide_arithmetic_keeps_the_snapshot(connect):
    other = connect()
    other.run("CREATE TABLE w (x DECIMAL(18,2))", "INSERT INTO w VALUES (9999999999999999.99)")
    one = connect(RR)
    one.rows("SELECT * FROM u")
    other.run("DELETE FROM w")
    assert one.value("SELECT SUM(x * x) > 1e31 FROM w") == 1


@only_portico
def test_a_failed_query_costs_the_snapshot_of_tables_that_have_changed(connect):
    one = connect(RR)
    one.rows("SELECT * FROM u")
    connect().run("DELETE FROM t")
    assert one.error("SELECT (SELECT id FROM u) FROM u")[0] == 1242
    assert one.value("SELECT COUNT(*) FROM u") == 2
    assert one.error("SELECT * FROM t")[0] == 1213


@pytest.mark.parametrize(
    ("level", "reading"),
    [
        (RR, "SELECT * FROM t WHERE grp = 1 FOR UPDATE"),
        (RR, "SELECT * FROM t WHERE id = 4 FOR SHARE"),
        (RR, "DELETE FROM t WHERE grp = 1"),
        (RR, "INSERT INTO u SELECT 3, COUNT(*) FROM t WHERE grp = 1"),
        (SERIALIZABLE, "SELECT COUNT(*) FROM t WHERE grp = 1"),
        (SERIALIZABLE, "SELECT * FROM t WHERE id = 4"),
    ],
)
def test_no_row_enters_what_a_locking_read_has_covered(connect, waiting, level, reading):
    one, two = connect(level), connect()
    one.run(reading)
    two.run("INSERT INTO t VALUES (20, 20, 0, NULL)")
    second = waiting(two.run, "INSERT INTO t VALUES (4, 1, 0, NULL)")
    one.run(reading.replace("SELECT 3", "SELECT 4"), "COMMIT")
    assert second.result() == 1


def test_a_join_locks_only_the_range_that_it_reaches(connect, waiting):
    one, two = connect(RR), connect()
    sql = "SELECT u.id FROM t LEFT JOIN u ON u.id = t.grp WHERE t.id = 3 FOR UPDATE"
    assert one.rows(sql) == [(None,)]
    two.run("INSERT INTO u VALUES (0, 0)")
    second = waiting(two.run, "INSERT INTO u VALUES (5, 0)")
    one.run("COMMIT")
    assert second.result() == 1


def test_a_correlated_subquery_locks_only_the_rows_that_it_reaches(connect):
    one, two = connect(RR), connect(RR)
    for client, id in ((one, 1), (two, 2)):
        client.run(f"UPDATE u SET n = {id} WHERE id = {id}")
    for client, id in ((one, 1), (two, 2)):
        total = "SELECT SUM(n) FROM u WHERE u.id = t.id"
        assert client.run(f"UPDATE t SET n = ({total}) WHERE id = {id}") == 1


@pytest.mark.parametrize(
    "first", ["SELECT * FROM t ORDER BY id LIMIT 2 FOR UPDATE", "DELETE FROM t ORDER BY id LIMIT 2"]
)
def test_a_limit_ends_the_range(connect, waiting, first):
    one, two = connect(RR), connect()
    one.run(first)
    two.run("INSERT INTO t (id) VALUES (20)")
    second = waiting(two.run, "INSERT INTO t (id) VALUES (0)")
    one.run("COMMIT")
    assert second.result() == 1


def test_a_row_that_keeps_another_out_of_a_result_is_locked(connect, waiting):
    one, two = connect(SERIALIZABLE), connect()
    sql = "SELECT t.id FROM t LEFT JOIN u ON u.id = t.grp WHERE u.id IS NULL ORDER BY 1"
    assert one.rows(sql) == [(3,), (9,)]
    second = waiting(two.run, "DELETE FROM u WHERE id = 1")
    one.run("COMMIT")
    assert second.result() == 1


def test_a_range_waits_for_a_row_that_is_on_its_way(connect, waiting):
    one, two = connect(RC), connect(RR)
    one.run("UPDATE t SET grp = 1 WHERE id = 9")
    second = waiting(two.rows, "SELECT id FROM t WHERE grp = 1 ORDER BY id FOR UPDATE")
    one.run("COMMIT")
    assert second.result() == [(1,), (2,), (9,)]


def test_write_skew_is_a_deadlock_when_serializable(connect, waiting):
    one, two = connect(SERIALIZABLE), connect(SERIALIZABLE)
    assert one.value("SELECT SUM(n) FROM u") == two.value("SELECT SUM(n) FROM u") == 0
    first = waiting(one.run, "UPDATE u SET n = 1 WHERE id = 1")
    assert two.error("UPDATE u SET n = 1 WHERE id = 2")[0] == 1213
    assert first.result() == 1


def test_concurrent_inserts_are_numbered_apart(connect):
    connect().run("CREATE TABLE seq (id INT AUTO_INCREMENT PRIMARY KEY, who INT)")

    def insert(client):
        return [client.run("INSERT INTO seq (who) VALUES (1), (2)") for _ in range(15)]

    with ThreadPoolExecutor(6) as pool:
        assert sum(map(sum, pool.map(insert, [connect() for _ in range(6)]))) == 180
    assert connect().value("SELECT COUNT(DISTINCT id) FROM seq") == 180
