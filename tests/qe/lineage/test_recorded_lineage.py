"""The lineage that writes record, and SHOW LINEAGE."""

import pytest

from fe.testing import temporary_server
from tests.harness.support import Client
from tests.harness.users import last_record, new_user


@pytest.fixture
def db(db):
    db.run(*(f"CREATE TABLE {name} (x INT, y INT)" for name in "abc"))
    return db


def edge(client, table, column, source, kind):
    text = f"{source} {'->' if kind == 'DIRECT' else '~>'} {table}.{column}"
    return text.replace(f"{client.database}.", "")


def recorded(client):
    sql = "SELECT * FROM __internal_schema.column_lineage WHERE target_table LIKE %s"
    return sorted(edge(client, *row[:4]) for row in client.rows(sql, [f"{client.database}.%"]))


def shown(client, subject):
    rows = client.rows(f"SHOW LINEAGE FOR {client.database}.{subject}")
    return [f"{row[5]}: {edge(client, *row[:4])}" for row in rows]


def test_an_edge_is_recorded_once_with_the_id_of_its_first_write(db):
    db.run("INSERT INTO b (x) SELECT x FROM a WHERE y > 0")
    first = last_record(db)["query_id"]
    db.run("INSERT INTO b (x) SELECT x + 1 FROM a", "INSERT INTO a VALUES (1, 2)")
    assert recorded(db) == ["a.x -> b.x", "a.y ~> b.x"]
    assert {row[6] for row in db.rows("SHOW LINEAGE FOR b")} == {first}


def test_only_what_commits_is_recorded(db):
    db.run("INSERT INTO a VALUES (1, 2), (3, 4)")
    db.run("BEGIN", "INSERT INTO b SELECT * FROM a", "ROLLBACK")
    db.error("INSERT INTO b (x) SELECT x * 9999999999 FROM a")
    db.run("BEGIN", "UPDATE a SET x = y", "SAVEPOINT s", "UPDATE a SET y = x", "ROLLBACK TO s")
    with db.another() as other:
        assert recorded(other) == []
    db.run("COMMIT")
    assert recorded(db) == ["a.y -> a.x"]


def test_a_transaction_may_make_one_edge_twice(db):
    db.run("BEGIN", *["INSERT INTO b (x) SELECT x FROM a"] * 2, "COMMIT")
    assert recorded(db) == ["a.x -> b.x"]


def test_steps_views_and_cycles(db):
    db.run(
        "CREATE VIEW v AS SELECT x AS vx FROM b",
        "CREATE VIEW w AS SELECT vx + 1 AS wx FROM v",
        "INSERT INTO b (x) SELECT x FROM a",
        "CREATE TABLE d AS SELECT wx FROM w",
        "UPDATE a, d SET x = wx",
    )
    assert shown(db, "d.wx UPSTREAM") == ["1: b.x -> d.wx", "2: a.x -> b.x", "3: d.wx -> a.x"]
    assert shown(db, "w UPSTREAM")[:2] == ["1: b.x -> w.wx", "2: a.x -> b.x"]
    assert shown(db, "v.vx DOWNSTREAM")[:2] == ["1: v.vx -> d.wx", "1: v.vx -> w.wx"]
    assert shown(db, "b.X DOWNSTREAM")[:3] == ["1: b.x -> d.wx", "1: b.x -> v.vx", "1: b.x -> w.wx"]
    assert shown(db, "b.y") == []
    assert {row[4] for row in db.rows("SHOW LINEAGE FOR b")} == {"UPSTREAM", "DOWNSTREAM"}
    assert db.error("SHOW LINEAGE FOR nope")[0] == 1146
    assert db.error(f"SHOW LINEAGE FOR {db.database}.b.nope")[0] == 1054


def test_renames_keep_lineage_and_a_new_table_of_the_name_has_none(db):
    db.run("INSERT INTO b (x) SELECT x FROM a", "RENAME TABLE a TO z", "CREATE TABLE a (x INT)")
    db.run("ALTER TABLE b RENAME COLUMN x TO renamed", "ALTER TABLE z MODIFY x VARCHAR(9)")
    assert recorded(db) == ["z.x -> b.renamed"]
    assert shown(db, "a") == []


@pytest.mark.parametrize(("kind", "remark"), [("", "dropped"), ("TEMPORARY", "temporary")])
def test_a_staging_table_stays_as_a_step(db, kind, remark):
    for _ in range(2):
        db.run(f"CREATE {kind} TABLE s AS SELECT x, y FROM a", "INSERT INTO b (x) SELECT x FROM s")
        db.run("DROP TABLE s")
    assert shown(db, "b UPSTREAM") == [f"1: s.x ({remark}) -> b.x", f"2: a.x -> s ({remark}).x"]
    db.run("DROP TABLE b")
    assert recorded(db) == []
    db.run("RECOVER TABLE b")
    assert len(recorded(db)) == 2


def test_an_edge_takes_privileges_on_both_ends(db):
    db.run("INSERT INTO b (x) SELECT x FROM a", "INSERT INTO c (x) SELECT x FROM b")
    db.run("CREATE VIEW v AS SELECT x FROM c")
    with new_user(db, "SELECT ON b", "SELECT ON c", "SELECT ON v") as user:
        assert recorded(user) == ["b.x -> c.x"]
        assert shown(user, "c") == ["1: b.x -> c.x"]
        assert user.error("SHOW LINEAGE FOR a")[0] == 1142
        assert user.error("EXPLAIN LINEAGE SELECT x FROM a")[0] == 1142
        assert user.error("EXPLAIN LINEAGE SELECT x FROM v")[0] == 1142


def test_lineage_survives_a_crash():
    with temporary_server() as server:
        with Client(server) as client:
            client.run("CREATE DATABASE d", "CREATE TABLE d.a (x INT)")
            client.run("CREATE TABLE d.b AS SELECT x FROM d.a")
        server.kill()
        server.start()
        with Client(server, database="d") as client:
            assert recorded(client) == ["a.x -> b.x"]
