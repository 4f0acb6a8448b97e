"""What a write tells its client beyond the row count, and Doris's ways of writing."""

import pytest
from pymysql.constants import CLIENT

from analysis.grammar import parse_statement

PARTITIONED = """
CREATE TABLE p (day DATE NOT NULL, n INT) DUPLICATE KEY (day) PARTITION BY RANGE (day) (
    PARTITION march VALUES LESS THAN ('2025-04-01'), PARTITION april VALUES LESS THAN ('2025-05-01')
)"""


def reply(client, sql):
    count = client.run(sql)
    result = client.connection._result
    return count, result.insert_id, result.message[1:].decode()


def test_insert_ids_and_info(db):
    db.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, u INT UNIQUE, n TINYINT)")
    upsert = "INSERT INTO t (u) VALUES (2) ON DUPLICATE KEY UPDATE n = 1"
    expected = {
        "INSERT INTO t (u) VALUES (1), (2)": (2, 1, "Records: 2  Duplicates: 0  Warnings: 0"),
        "INSERT INTO t (id) VALUES (9)": (1, 9, ""),
        "INSERT IGNORE t (u) VALUES (1), (3)": (1, 10, "Records: 2  Duplicates: 1  Warnings: 1"),
        upsert: (2, 2, ""),
        f"{upsert} + 0": (0, 0, ""),
        "UPDATE t SET n = 1": (3, 0, "Rows matched: 4  Changed: 3  Warnings: 0"),
        "UPDATE IGNORE t SET n = n + 200": (4, 0, "Rows matched: 4  Changed: 4  Warnings: 4"),
    }
    assert {sql: reply(db, sql) for sql in expected} == expected
    with db.another(client_flag=CLIENT.FOUND_ROWS) as client:
        assert client.run("UPDATE t SET n = n") == 4
        assert client.run("INSERT INTO t (u) VALUES (2) ON DUPLICATE KEY UPDATE n = n") == 1


def test_rows_keep_their_order(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, s TEXT)", "INSERT t VALUES (1,''), (2,''), (3,'')")
    db.run("UPDATE t SET id = 0, s = 'x' WHERE id = 1", "REPLACE INTO t VALUES (2, 'y')")
    assert db.rows("SELECT * FROM t") == [(0, "x"), (2, "y"), (3, "")]


def test_many_rows_land_on_few_in_their_order(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    rows = ",".join(f"({n % 3},{n})" for n in range(3000))
    db.run(f"INSERT t VALUES {rows} ON DUPLICATE KEY UPDATE n = (n * 7 + VALUES(n)) % 9973")
    expected = [0, 1, 2]
    for n in range(3, 3000):
        expected[n % 3] = (expected[n % 3] * 7 + n) % 9973
    assert db.rows("SELECT * FROM t") == list(enumerate(expected))


@pytest.mark.parametrize("autocommit", [0, 1])
def test_a_row_that_fits_no_partition_fails_its_statement(db, autocommit):
    db.run(PARTITIONED, f"SET autocommit = {autocommit}")
    assert db.error("INSERT INTO p VALUES ('2025-03-01', 1), ('2025-06-01', 2)")[0] == 1526
    assert db.error("INSERT INTO p SELECT '2025-06-01', 1 UNION SELECT '2025-03-01', 2")[0] == 1526
    assert db.error("INSERT INTO p PARTITION (april) VALUES ('2025-03-01', 1)")[0] == 1748
    assert db.rows("SELECT * FROM p") == []


def test_overwrite_and_truncate_by_partition(db):
    def numbers(sql):
        db.run(sql)
        return sorted(n for (n,) in db.rows("SELECT n FROM p"))

    overwrite = "INSERT OVERWRITE TABLE p"
    db.run(PARTITIONED, "INSERT INTO p VALUES ('2025-03-01', 1), ('2025-04-01', 2)")
    assert db.error(f"{overwrite} PARTITION (april) VALUES ('2025-03-02', 0)")[0] == 1748
    assert numbers(f"{overwrite} PARTITION (april) VALUES ('2025-04-02', 3)") == [1, 3]
    assert numbers(f"{overwrite} PARTITION (*) VALUES ('2025-03-02', 4)") == [3, 4]
    assert numbers(f"{overwrite} SELECT day, n * 10 FROM p") == [30, 40]
    assert numbers("TRUNCATE TABLE p PARTITION (march)") == [30]
    assert numbers("DELETE FROM p PARTITION march WHERE n > 0") == [30]
    assert numbers(f"{overwrite} SELECT * FROM p WHERE FALSE") == []


def test_a_label_loads_once_and_a_failed_load_leaves_it_free(db):
    db.run(PARTITIONED)
    assert db.error("INSERT INTO p WITH LABEL first VALUES ('2025-06-01', 1)")[0] == 1526
    assert db.run("INSERT INTO p WITH LABEL first VALUES ('2025-03-01', 1)") == 1
    assert "already been used" in db.error("INSERT p WITH LABEL first VALUES ('2025-03-01', 2)")[1]
    assert db.rows("SELECT n FROM p") == [(1,)]


def test_the_second_transaction_to_commit_a_label_fails(db):
    db.run(PARTITIONED, "CREATE TABLE q (n INT)", "BEGIN", "INSERT q WITH LABEL same VALUES (1)")
    with db.another() as other:
        other.run("INSERT INTO p WITH LABEL same VALUES ('2025-03-01', 1)")
    assert db.error("COMMIT")[0] == 1180
    assert db.rows("SELECT * FROM q") == []


def test_only_the_values_of_a_unique_key_table_can_be_updated(db):
    db.run(PARTITIONED, "CREATE TABLE u (k INT, tags ARRAY<INT>, big LARGEINT) UNIQUE KEY (k)")
    db.run(f"INSERT INTO u VALUES (1, [1], {2**127 - 1}), (2, [2], NULL)", "BEGIN")
    assert db.error("UPDATE p SET n = 1")[0] == 1288
    assert db.error("UPDATE u SET k = 3")[0] == 1348
    assert db.run("UPDATE u SET tags = [2]") == 1
    db.run("SAVEPOINT s", "DELETE FROM u", "ROLLBACK TO s", "COMMIT")
    assert db.rows("SELECT * FROM u ORDER BY k") == [(1, "[2]", str(2**127 - 1)), (2, "[2]", None)]


def test_bitmaps_unite_and_a_sum_that_overflows_is_refused(db):
    db.run("CREATE TABLE a (k INT, n TINYINT SUM, b BITMAP BITMAP_UNION) AGGREGATE KEY (k)")
    db.run("INSERT INTO a VALUES (1, 100, TO_BITMAP(7)), (1, 1, TO_BITMAP(8))")
    db.run("INSERT INTO a SELECT 1, 1, TO_BITMAP(7)")
    assert db.error("INSERT INTO a VALUES (1, 100, TO_BITMAP(9))")[0] == 1264
    assert db.rows("SELECT n, BITMAP_COUNT(b) FROM a") == [(102, 2)]


@pytest.mark.parametrize(
    "sql",
    [
        "insert ignore t (a, b) values (1, default) as n (x, y) on duplicate key update a = x",
        "insert overwrite table t partition (*) with label l select * from u join v",
        "insert t select * from u join v using (a) on duplicate key update a = values(a)",
        "insert t values " + ", ".join(["(1,'a')"] * 20),
        "insert t () values ()",
        "replace t partition (p) set a = 1",
        "with c as (select 1) update ignore t, c set a = default, t.b = 2 where a",
        "delete from t as x partition (p) where a order by b limit 1",
        "delete ignore from a, d.b.* using a join d.b",
        "truncate t partition (p, q)",
        "start transaction read only, with consistent snapshot",
        "rollback work and no chain no release",
        "rollback to savepoint",
        "release savepoint s",
        "lock table a as x read local, b write",
    ],
)
def test_statements_print_as_they_parse(sql):
    statement = parse_statement(sql).statement
    assert parse_statement(statement.to_sql()).statement == statement
