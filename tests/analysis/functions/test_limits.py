"""Sizes and settings that a recording cannot hold."""

import datetime as dt
from decimal import Decimal


def test_an_in_list_of_fifty_thousand(db):
    db.run("CREATE TABLE t (i INT, s TEXT)", "INSERT INTO t VALUES (4, '{4}'), (5, '{5}')")
    evens = range(0, 100_000, 2)
    assert db.value(f"SELECT i FROM t WHERE i IN ({','.join(map(str, evens))})") == 4
    texts = ",".join(f"'{{{even}}}'" for even in evens[:2000])
    assert db.value(f"SELECT i FROM t WHERE s NOT IN ({texts})") == 5


def test_a_long_in_list_follows_the_collation(db):
    db.run("CREATE TABLE t (s TEXT COLLATE utf8mb4_0900_ai_ci)")
    db.run("INSERT INTO t VALUES ('É{7}'), ('x'), (NULL)")
    found = "s IN (" + ",".join(f"'e{{{number}}}'" for number in range(300))
    rows = db.rows(f"SELECT {found}), {found}, NULL), NULLIF({found}), 0) / 2 FROM t")
    assert rows == [(1, 1, Decimal("0.5")), (0, None, None), (None, None, None)]


def test_a_timestamp_follows_a_named_zone_through_daylight_saving(db):
    db.run(
        "CREATE TABLE t (ts TIMESTAMP)",
        "SET time_zone = 'Europe/Paris'",
        "INSERT INTO t VALUES ('2024-01-15 12:00:00')",
        "INSERT INTO t SELECT ts + INTERVAL 6 MONTH FROM t",
    )
    assert db.rows("SELECT HOUR(ts) FROM t") == [(12,), (12,)]
    db.run("SET time_zone = 'UTC'")
    assert db.rows("SELECT ts FROM t ORDER BY ts") == [
        (dt.datetime(2024, 1, 15, 11),),
        (dt.datetime(2024, 7, 15, 10),),
    ]


def test_a_decimal_past_38_digits_is_an_error(db):
    nines = "9" * 38
    db.run("CREATE TABLE t (d DECIMAL(65,0))", f"INSERT INTO t VALUES ({nines})")
    assert db.value("SELECT d - 1 FROM t") == Decimal(nines[:-1] + "8")
    assert db.error("SELECT d + 1 FROM t")[0] == 1690
    assert db.error("SELECT d / 1 FROM t")[0] == 1690
    assert db.error(f"INSERT INTO t VALUES ('{nines}9')")[0] == 1690
    assert db.error(f"SELECT {nines}99")[0] == 1235


def test_a_decimal_that_was_cut_to_38_digits_never_clamps(db):
    db.run("SET sql_mode = ''", "CREATE TABLE t (d DECIMAL(65,30))", "INSERT INTO t VALUES (5)")
    assert db.value("SELECT d < 1000000000 FROM t") == 1
    for value in "1000000000", "'1e9'", "d * 1e9":
        assert db.error(f"UPDATE t SET d = {value}")[0] == 1690
        assert db.error(f"SELECT CAST({value} AS DECIMAL(65,30)) FROM t")[0] == 1690


def test_long_chains_of_arithmetic(db):
    db.run("CREATE TABLE t (f DOUBLE, d DECIMAL(4,1), s TEXT)", "INSERT INTO t VALUES (1, 1, '1x')")
    for column in "fds":
        assert db.value(f"SELECT {' + '.join([column] * 200)} FROM t") == 200


def test_an_amount_times_a_rate_may_pass_18_digits(db):
    db.run("CREATE TABLE t (p DECIMAL(15,2), r DECIMAL(15,4))", "INSERT INTO t VALUES (9e12, 0.5)")
    assert db.value("SELECT p * (1 + r) FROM t") == Decimal("13.5e12")


def test_bytes_that_are_not_text_load_into_a_blob_alone(db):
    db.run("CREATE TABLE t (b BLOB, s TEXT)", b"INSERT INTO t (b) VALUES ('\xff\\0\xc3')")
    assert db.value("SELECT b FROM t") == b"\xff\0\xc3"
    assert db.error(b"INSERT INTO t (s) VALUES ('a\xff')") == (
        1366,
        "Incorrect string value: '\\xFF' for column 's' at row 1",
    )


def test_a_byte_that_is_not_text_is_left_out_of_a_name(db):
    db.run(b"CREATE TABLE t AS SELECT 'a\xff'", b"CREATE VIEW v AS SELECT 'a\xff'")
    assert db.rows("SELECT t.`a?`, v.`a?` FROM t, v") == [(b"a\xff", b"a\xff")]
