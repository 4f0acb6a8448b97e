"""Transactions that meet each other, through real clients."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as threads:
        yield threads


@pytest.fixture
def other(db):
    db.run(
        "CREATE TABLE a (id INT PRIMARY KEY, n INT)",
        "CREATE TABLE b (id INT PRIMARY KEY, n INT)",
        "INSERT INTO a VALUES (1, 0), (2, 0)",
        "INSERT INTO b VALUES (1, 0), (2, 0)",
    )
    with db.another() as client:
        yield client


def waiting(pool, client, sql):
    """Start a statement that has to wait for a lock."""
    future = pool.submit(client.run, sql)
    time.sleep(0.3)
    assert not future.done()
    return future


def test_uncommitted_rows_are_private_and_a_dropped_connection_rolls_back(db, other):
    other.run("BEGIN", "UPDATE a SET n = 1", "INSERT INTO a VALUES (3, 3)")
    assert db.value("SELECT SUM(n) FROM a") == 0
    other.connection.close()
    assert db.run("UPDATE a SET n = n + 5") == 2
    assert db.rows("SELECT * FROM a") == [(1, 5), (2, 5)]


def test_statements_after_the_first_write_see_and_keep_what_others_commit(db, other):
    db.run("BEGIN", "UPDATE a SET n = 1 WHERE id = 1")
    other.run("UPDATE b SET n = 10")
    assert db.value("SELECT SUM(a.n + b.n) FROM a JOIN b USING (id)") == 21
    other.run("UPDATE b SET n = n + 10", "INSERT INTO b VALUES (3, 0)")
    assert db.error("INSERT INTO b VALUES (3, 9)")[0] == 1062
    assert db.run("UPDATE b SET n = n + 1") == 3
    db.run("COMMIT")
    assert other.rows("SELECT n FROM b") == [(21,), (21,), (1,)]
    assert other.rows("SELECT n FROM a") == [(1,), (0,)]


def test_a_table_made_after_the_first_write_is_usable(db, other):
    db.run("BEGIN", "UPDATE a SET n = 1")
    other.run("CREATE TABLE c (id INT)", "ALTER TABLE b MODIFY n DECIMAL(5,1)")
    db.run("INSERT INTO c SELECT a.n + b.n FROM a JOIN b USING (id)", "COMMIT")
    assert other.rows("SELECT * FROM c") == [(1,), (1,)]


@pytest.mark.parametrize(
    "failing",
    [
        "SELECT (SELECT id FROM a) FROM a",
        "SELECT n + 9223372036854775807 FROM a",
        "UPDATE a SET n = n * 2147483647",
        "UPDATE a, b SET a.n = 0, b.id = 1",
        "INSERT INTO a VALUES (4, 4), (1, 1)",
    ],
)
def test_a_failed_statement_undoes_only_itself(db, other, failing):
    with db.another(autocommit=False) as client:
        client.run("INSERT INTO a VALUES (3, 3)", "UPDATE a SET n = n + 1")
        client.error(failing)
        client.run("COMMIT")
    assert other.rows("SELECT * FROM a") == [(1, 1), (2, 1), (3, 4)]


@pytest.mark.parametrize(
    ("refused", "kept"),
    [
        ("CREATE TABLE b (x INT)", 3),
        ("ALTER TABLE b DROP COLUMN missing", 3),
        ("DROP TABLE missing", 3),
        ("TRUNCATE missing", 3),
        ("LOCK TABLES missing READ", 3),
        ("DROP TEMPORARY TABLE missing", 2),
        ("CREATE TABLE unparsed (", 2),
    ],
)
def test_a_definition_commits_even_if_it_is_refused(db, other, refused, kept):
    db.run("BEGIN", "INSERT INTO a VALUES (3, 0)")
    db.error(refused)
    db.run("ROLLBACK")
    assert other.value("SELECT COUNT(*) FROM a") == kept


def test_a_writer_waits_and_then_builds_on_the_committed_row(db, other, pool):
    db.run("BEGIN", "SELECT * FROM a FOR UPDATE")
    second = waiting(pool, other, "UPDATE a SET n = n + 1")
    db.run("UPDATE a SET n = 10", "COMMIT")
    assert second.result() == 2
    assert db.rows("SELECT n FROM a") == [(11,), (11,)]


def test_a_timeout_keeps_the_transaction(db, other):
    db.run("BEGIN", "DELETE FROM a")
    other.run("SET innodb_lock_wait_timeout = 1", "BEGIN", "UPDATE b SET n = 7")
    assert other.error("DELETE FROM a")[0] == 1205
    other.run("COMMIT")
    assert db.value("SELECT SUM(n) FROM b") == 14


def test_a_deadlock_rolls_back_the_one_who_closes_it(db, other, pool):
    db.run("BEGIN", "UPDATE a SET n = 1")
    other.run("BEGIN", "UPDATE b SET n = 2")
    second = waiting(pool, other, "UPDATE a SET n = n + 2")
    assert db.error("UPDATE b SET n = 1")[0] == 1213
    second.result()
    other.run("COMMIT")
    assert db.rows("SELECT a.n, b.n FROM a JOIN b USING (id)") == [(2, 2), (2, 2)]


def test_kill_query_ends_a_wait_and_keeps_the_transaction(db, other, pool):
    db.run("BEGIN", "DELETE FROM a")
    other.run("BEGIN", "UPDATE b SET n = 7")
    second = waiting(pool, other, "DELETE FROM a")
    db.run(f"KILL QUERY {other.connection.thread_id()}")
    assert second.exception().args[0] == 1317
    other.run("COMMIT")
    assert db.value("SELECT SUM(n) FROM b") == 14


def test_ddl_waits_and_the_write_behind_it_is_analyzed_again(db, other, pool):
    db.run("BEGIN", "UPDATE a SET n = 1")
    with db.another() as third:
        alter = waiting(pool, other, "ALTER TABLE a ADD extra INT NOT NULL DEFAULT 9")
        insert = waiting(pool, third, "INSERT INTO a (id, n) VALUES (3, 3)")
        db.run("COMMIT")
        alter.result()
        insert.result()
    assert db.rows("SELECT * FROM a") == [(1, 1, 9), (2, 1, 9), (3, 3, 9)]


def test_drop_force_does_not_wait_and_the_commit_then_fails(db, other):
    db.run("BEGIN", "UPDATE a SET n = 1", "UPDATE b SET n = 1")
    other.run("SET innodb_lock_wait_timeout = 1")
    assert other.error("DROP TABLE a")[0] == 1205
    other.run("DROP TABLE a FORCE")
    assert db.error("COMMIT")[0] == 1180
    assert db.value("SELECT SUM(n) FROM b") == 0
    assert other.run("UPDATE b SET n = 2") == 2


def test_read_locks_are_shared_and_keep_writers_out(db, other, pool):
    db.run("LOCK TABLES a READ")
    other.run("LOCK TABLES a READ", "UNLOCK TABLES")
    write = waiting(pool, other, "DELETE FROM a")
    db.run("UNLOCK TABLES")
    assert write.result() == 2


def test_a_temporary_table_outlives_a_rollback_and_commits_nothing(db, other):
    db.run("BEGIN", "UPDATE a SET n = 1", "CREATE TEMPORARY TABLE t (n INT)")
    db.run("CREATE TEMPORARY TABLE u (n INT)", "INSERT INTO u VALUES (1)", "DROP TEMPORARY TABLE u")
    db.run("INSERT INTO t SELECT n FROM a", "ROLLBACK")
    assert db.rows("SELECT * FROM t") == []
    assert other.value("SELECT SUM(n) FROM a") == 0
    assert other.error("SELECT * FROM t")[0] == 1146


def test_a_large_transaction_keeps_its_rows_on_disk(db, other):
    db.run("CREATE TABLE big (id BIGINT PRIMARY KEY, text VARCHAR(99))", "BEGIN")
    db.run("INSERT INTO big VALUES (0, REPEAT('x', 99))")
    for bit in range(18):
        db.run(f"INSERT INTO big SELECT id + {2**bit}, text FROM big")
    db.run("UPDATE big SET text = id WHERE id % 3 = 0", "DELETE FROM big WHERE id % 5 = 0")
    db.run("SAVEPOINT s", "DELETE FROM big", "ROLLBACK TO s", "COMMIT")
    kept = [n for n in range(2**18) if n % 5]
    assert other.rows("SELECT SUM(id), SUM(text = CAST(id AS CHAR)) FROM big") == [
        (sum(kept), sum(n % 3 == 0 for n in kept))
    ]


def test_concurrent_transfers_lose_nothing(db, other, pool):
    def transfer(seed):
        chance, done = random.Random(seed), 0
        with db.another(autocommit=False) as client:
            while done < 10:
                steps = [
                    "UPDATE a SET n = n + 1 WHERE id = 1",
                    "UPDATE b SET n = n - 1 WHERE id = 2",
                ]
                try:
                    client.run(*chance.sample(steps, 2), "COMMIT")
                    done += 1
                except pymysql.OperationalError as error:
                    assert error.args[0] == 1213
                assert client.value("SELECT (SELECT SUM(n) FROM a) + SUM(n) FROM b") == 0

    list(pool.map(transfer, range(4)))
    assert db.value("SELECT SUM(n) FROM a") == 40
