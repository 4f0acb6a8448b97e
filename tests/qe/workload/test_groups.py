"""Workload groups: who runs, who waits, and who is refused."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.harness.support import wait_until
from tests.harness.users import new_user, unique

HEAVY = "SELECT SLEEP(60) FROM t"


class Group:
    """Runs one statement at a time, and has a user who is bound to it."""

    def __init__(self, root, held):
        self.root, self.name, self._held = root, unique("group"), held
        root.run(
            "CREATE TABLE t (a INT)",
            "INSERT INTO t VALUES (1)",
            f"""CREATE WORKLOAD GROUP {self.name} PROPERTIES
                ("max_concurrency" = "1", "max_queue_size" = "2", "queue_timeout" = "60000")""",
        )
        self.user = held.enter_context(new_user(root, f"ALL ON {root.database}.*"))
        root.run(f"SET PROPERTY FOR '{self.user.name}' 'default_workload_group' = '{self.name}'")
        self._pool = held.enter_context(ThreadPoolExecutor())

    def load(self):
        [row] = self.root.rows(f"SHOW WORKLOAD GROUPS LIKE '{self.name}'")
        return row[-2:]

    def alter(self, key, value):
        self.root.run(f"ALTER WORKLOAD GROUP {self.name} PROPERTIES ('{key}' = '{value}')")

    def start(self, sql):
        """The connection's id and its rows to come, once the statement runs or waits."""
        client = self._held.enter_context(self.user.another(user=self.user.name))
        before = sum(self.load())
        number = client.connection.thread_id()
        self._held.callback(lambda: rows.exception())
        self._held.callback(self.root.run, f"KILL QUERY {number}")
        rows = self._pool.submit(client.rows, sql)
        wait_until(lambda: sum(self.load()) > before)
        return number, rows


@pytest.fixture
def group(db):
    with ExitStack() as held:
        yield Group(db, held)


def test_statements_wait_in_order_and_others_are_not_held_up(db, group):
    heavy, _ = group.start(HEAVY)
    _, first = group.start("UPDATE t SET a = a + 1")
    last, second = group.start("SELECT a FROM t")
    assert group.load() == (1, 2)
    states = {row[0]: row[6] for row in db.rows("SHOW PROCESSLIST")}
    assert states[heavy] == f"executing in workload group {group.name}"
    assert states[last] == f"queued in workload group {group.name}"
    assert "queue is full" in group.user.error("SELECT a FROM t")[1]
    assert db.value("SELECT a FROM t") == 1
    db.run(f"KILL QUERY {heavy}")
    assert (first.result(), second.result(), group.load()) == ([], [(2,)], (0, 0))


def test_what_ends_or_watches_work_never_waits(group):
    group.user.run("BEGIN", "INSERT INTO t VALUES (2)")
    heavy, _ = group.start(HEAVY)
    group.alter("max_queue_size", 0)
    group.user.run(
        "COMMIT", "ROLLBACK", "SELECT 1", "SHOW PROCESSLIST", "SHOW TABLES", "SET @a = 1"
    )
    group.user.run("SELECT * FROM information_schema.processlist", "EXPLAIN SELECT a FROM t")
    for sql in (
        "INSERT INTO t VALUES (3)",
        "CREATE TABLE u AS SELECT a FROM t",
        "SET @a = (SELECT MAX(a) FROM t)",
        "EXPLAIN ANALYZE SELECT a FROM t",
        "DO SLEEP(1)",
    ):
        assert "queue is full" in group.user.error(sql)[1]
    group.user.run(f"KILL QUERY {heavy}")
    assert group.root.value("SELECT COUNT(*) FROM t") == 2


def test_a_wait_ends_by_time_or_kill_or_a_wider_limit(db, group):
    group.start(HEAVY)
    victim, killed = group.start("SELECT a FROM t")
    db.run(f"KILL QUERY {victim}")
    assert killed.exception().args[0] == 1317
    assert group.user.error("SELECT /*+ MAX_EXECUTION_TIME(20) */ a FROM t")[0] == 3024
    _, admitted = group.start("SELECT a FROM t")
    group.alter("max_concurrency", 2)
    assert admitted.result() == [(1,)]
    group.alter("max_concurrency", 1)
    group.alter("queue_timeout", 20)
    assert "queue timeout" in group.user.error("SELECT a FROM t")[1]
    assert group.load() == (1, 0)


def test_leaving_the_group_takes_a_grant(db, group):
    user, usage = group.user, "USAGE_PRIV ON WORKLOAD GROUP 'normal'"
    group.alter("max_concurrency", 0)
    group.alter("max_queue_size", 0)
    assert [row[1] for row in user.rows("SHOW WORKLOAD GROUPS")] == [group.name]
    assert user.error("SET workload_group = 'normal'")[0] == 1227
    assert user.error("SELECT /*+ SET_VAR(workload_group = 'normal') */ a FROM t")[0] == 1105
    db.run(f"GRANT {usage} TO {user.name}")
    assert user.rows("SHOW GRANTS")[-1] == (f"GRANT {usage} TO `{user.name}`@`%`",)
    user.run("SET workload_group = 'normal'")
    assert user.value("SELECT a FROM t") == 1
    db.run(f"REVOKE {usage} FROM {user.name}")
    assert user.error("SELECT a FROM t")[0] == 1227


def test_definitions(db, group):
    for sql, cause in {
        f"CREATE WORKLOAD GROUP {group.name}": "already exists",
        f"DROP WORKLOAD GROUP {group.name}": f"default of user '{group.user.name}'",
        "DROP WORKLOAD GROUP normal": "cannot be dropped",
        "DROP WORKLOAD GROUP absent": "does not exist",
        "SET workload_group = 'absent'": "does not exist",
        "SET PROPERTY 'default_workload_group' = 'absent'": "does not exist",
        "CREATE WORKLOAD GROUP g PROPERTIES ('max_concurrency' = '-1')": "whole number",
        "CREATE WORKLOAD GROUP g PROPERTIES ('colour' = 'red')": "not a property",
    }.items():
        assert cause in db.error(sql)[1]
    group.alter("memory_limit", "10%")
    assert "memory_limit has no effect" in db.rows("SHOW WARNINGS")[0][2]
    db.run(f"DROP USER {group.user.name}", f"DROP WORKLOAD GROUP {group.name}")
    assert db.rows(f"SHOW WORKLOAD GROUPS LIKE '{group.name}'") == []
