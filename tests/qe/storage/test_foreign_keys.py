"""Enforced foreign keys between connections, in loads, and over time. tests/sql has the rest."""

import random
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pymysql
import pytest

from tests.harness.users import last_record, new_user

ORPHANS = "SELECT COUNT(*) FROM c WHERE p NOT IN (SELECT id FROM p)"
IMPATIENT = "SET innodb_lock_wait_timeout = 1"


@pytest.fixture
def family(db):
    db.run(
        "SET enforce_foreign_keys = ON",
        "CREATE TABLE p (id INT PRIMARY KEY)",
        "CREATE TABLE c (id INT PRIMARY KEY, p INT, CONSTRAINT c_p FOREIGN KEY (p)"
        " REFERENCES p (id) ON DELETE CASCADE)",
        "INSERT INTO p VALUES (1), (2)",
    )
    return db


def outcome(client, sql):
    try:
        return client.run(sql)
    except pymysql.Error as error:
        return error.args[0]


def test_messages_name_the_key(family):
    key = (
        f"a foreign key constraint fails (`{family.database}`.`c`, CONSTRAINT `c_p` FOREIGN KEY"
        " (`p`) REFERENCES `p` (`id`) ON DELETE CASCADE)"
    )
    message = f"Cannot add or update a child row: {key}"
    assert family.error("INSERT INTO c VALUES (1, 9)") == (1452, message)
    family.run("INSERT INTO c VALUES (1, 1)")
    message = f"Cannot delete or update a parent row: {key}"
    assert family.error("UPDATE p SET id = 9 WHERE id = 1") == (1451, message)


def test_a_key_stays_as_it_was_made(family):
    family.run("SET enforce_foreign_keys = OFF", "CREATE TABLE loose (p INT REFERENCES p (id))")
    assert "--profile mysql" in family.rows("SHOW WARNINGS")[0][2]
    assert outcome(family, "INSERT INTO c VALUES (1, 9)") == 1452
    family.run("SET enforce_foreign_keys = ON", "ALTER TABLE loose ADD n INT")
    assert outcome(family, "INSERT INTO loose VALUES (9, 0)") == 1


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("INSERT INTO c VALUES (1, 1)", "DELETE FROM p WHERE id = 1", 1),
        ("INSERT INTO c VALUES (1, 1)", "UPDATE p SET id = 5 WHERE id = 1", 1451),
        ("DELETE FROM p WHERE id = 1", "INSERT INTO c VALUES (1, 1)", 1452),
        ("INSERT INTO p VALUES (3)", "INSERT INTO c VALUES (1, 3)", 1),
    ],
)
def test_a_writer_waits_for_the_other_side(family, level, first, second, expected):
    with family.another() as other, ThreadPoolExecutor() as pool:
        other.run(f"SET TRANSACTION ISOLATION LEVEL {level}", "BEGIN", "TABLE p", "TABLE c")
        family.run("BEGIN", first)
        waiting = pool.submit(outcome, other, second)
        with pytest.raises(TimeoutError):
            waiting.result(0.1)
        family.run("COMMIT")
        assert waiting.result() == expected
        other.run("COMMIT")
    assert family.value(ORPHANS) == 0


def test_children_of_one_parent_are_written_together(family):
    with family.another() as other:
        family.run("BEGIN", "INSERT INTO c VALUES (1, 1)")
        assert other.run(IMPATIENT, "INSERT INTO c VALUES (2, 1)") == 1
        assert other.run("DELETE FROM p WHERE id = 2") == 1


def test_racing_writers_and_definitions_leave_no_orphan(family):
    def work(seed):
        rng, done = random.Random(seed), 0
        with family.another() as client:
            for _ in range(25):
                id, parent = rng.randrange(50), rng.randrange(4)
                statements = [
                    f"INSERT IGNORE INTO p VALUES ({parent})",
                    f"REPLACE INTO c VALUES ({id}, {parent})",
                    f"UPDATE c SET p = {parent} WHERE id > {id}",
                    f"DELETE FROM p WHERE id = {parent}",
                ]
                result = outcome(client, rng.choice(statements))
                assert result < 100 or result in (1213, 1452)
                assert client.value(ORPHANS) == 0
                done += 0 < result < 100
        return done

    with ThreadPoolExecutor() as pool:
        assert all(pool.map(work, range(4)))


def test_a_key_that_is_added_meets_the_writers_of_its_parent(family):
    add = "ALTER TABLE c ADD CONSTRAINT c_p FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE"
    family.run("ALTER TABLE c DROP FOREIGN KEY c_p", "INSERT INTO c VALUES (1, 1), (2, 2)")
    with family.another() as holder, family.another() as late, ThreadPoolExecutor() as pool:
        holder.run("BEGIN", "INSERT INTO c VALUES (3, 1)")
        waiting = []
        for client, sql in ((family, add), (late, "DELETE FROM p WHERE id = 1")):
            waiting.append(pool.submit(outcome, client, sql))
            with suppress(TimeoutError):
                waiting[-1].result(0.2)
        holder.run("COMMIT")
        added, deleted = (each.result() for each in waiting)
    assert deleted == 1
    assert (added, family.value(ORPHANS)) in ((3, 0), (0, 0), (1452, 2))


def test_a_cascade_is_audited_and_needs_no_privilege(family):
    family.run("INSERT INTO c VALUES (1, 1), (2, 2)")
    with new_user(family, "DELETE ON p") as user:
        assert user.run("DELETE FROM p") == 2
        written = last_record(user)["tables_written"]
    assert written == [f"{family.database}.c", f"{family.database}.p"]
    assert family.rows("TABLE c") == []


def test_a_message_names_no_table_that_the_user_may_not_know(family):
    family.run("INSERT INTO c VALUES (1, 1)")
    with new_user(family, "SELECT, UPDATE ON p") as user:
        message = "Cannot delete or update a parent row: a foreign key constraint fails"
        assert user.error("UPDATE p SET id = 9 WHERE id = 1") == (1451, message)


def test_keys_follow_renames_across_databases(family):
    away = f"{family.database}_away"
    family.run(f"CREATE DATABASE {away}", "INSERT INTO c VALUES (1, 1), (2, 2)")
    family.run(f"RENAME TABLE p TO tmp, tmp TO {away}.q", "CREATE TABLE p (id INT)")
    assert outcome(family, "INSERT INTO c VALUES (3, 9)") == 1452
    assert outcome(family, f"DROP DATABASE {away}") == 3730
    family.run(f"DELETE FROM {away}.q WHERE id = 1")
    assert family.rows("TABLE c") == [(2, 2)]
    family.run("DROP TABLE c", f"DROP DATABASE {away} FORCE")


def test_loads_are_held_to_keys(family, tmp_path):
    (tmp_path / "c.tsv").write_text("1\t1\n2\t9\n")
    url = f"http://127.0.0.1:{family.server.http_port}/api/{family.database}/c/_stream_load"
    request = urllib.request.Request(
        url, b"1\t1\n2\t9\n", {"Authorization": "Basic cm9vdDo="}, method="PUT"
    )
    with urllib.request.urlopen(request) as reply:
        assert b"a foreign key constraint fails" in reply.read()
    assert family.rows("TABLE c") == []
    with family.another(local_infile=True) as client:
        assert client.run(f"LOAD DATA LOCAL INFILE '{tmp_path}/c.tsv' IGNORE INTO TABLE c") == 1
    assert outcome(family, "INSERT OVERWRITE TABLE c VALUES (3, 9)") == 1452
    assert family.rows("TABLE c") == [(1, 1)]
    family.run("INSERT OVERWRITE TABLE p VALUES (5)")
    assert family.rows("TABLE c") == []


def test_bulk_writes_are_held_to_keys(family):
    digits = " UNION ".join(f"SELECT {n} AS n" for n in range(60))
    many = f"(SELECT a.n * 60 + b.n + 10 AS n FROM ({digits}) a, ({digits}) b) AS many"
    family.run(f"INSERT INTO p SELECT n FROM {many}")
    assert outcome(family, f"INSERT INTO c SELECT n, n + 1 FROM {many}") == 1452
    assert family.run(f"INSERT IGNORE INTO c SELECT n, n + 1 FROM {many}") == 3599
    assert family.run("UPDATE IGNORE c SET p = p + 1") == 3598
    assert outcome(family, "UPDATE p SET id = -id") == 1451
    assert family.run("DELETE FROM p WHERE id >= 100") == 3510
    assert (family.value("SELECT COUNT(*) FROM c"), family.value(ORPHANS)) == (88, 0)


def test_a_child_is_not_recovered_without_its_parents(family):
    family.run("INSERT INTO c VALUES (1, 1)", "DROP TABLE c", "DELETE FROM p")
    assert outcome(family, "RECOVER TABLE c") == 1452
    family.run("INSERT INTO p VALUES (1)", "RECOVER TABLE c", "DELETE FROM p")
    assert family.rows("TABLE c") == []
