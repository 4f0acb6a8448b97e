"""Many rows of literals skip the parser. They must mean what they would mean to it."""

import random

import pymysql
import pytest

from analysis.grammar import parse_statement
from analysis.statements.writes.literal_rows import FEWEST_ROWS, LiteralRows

NUMBERS = ["0", "7", "-3", "127", "128", "007", "-0", "1.5", "-0.25", "1e2", "'12'", "99999999999"]
TEXTS = [
    *("''", "'a'", "'it''s'", r"'\\'", r"'\''", r"'\\\'),('", r"'a\nb\0'", r"'\%\q'", "'é😀'"),
    *(
        "'NULL'",
        "'a  '",
        "N'é'",
        "_binary 'x'",
        "_binary X'41'",
        "x''",
        "''''",
        "'much too long'",
        "12",
    ),
]
MOMENTS = ["'2024-02-29'", "'2024-02-29 10:11:12'", "'1999-01-02 03:04:05.678'", "'2021/1/1'"]
ODD = ["TRUE", "0x41", "b'101'", "'x'", "''", "'0x10'", "'2023-02-29'", "'0000-00-00'", "20240102"]
COLUMNS = {
    **dict.fromkeys(["TINYINT", "INT UNSIGNED", "BIGINT NOT NULL", "DECIMAL(5,2)"], NUMBERS),
    **dict.fromkeys(["DOUBLE", "FLOAT", "BIT(8)", "YEAR"], NUMBERS),
    **dict.fromkeys(["VARCHAR(8)", "CHAR(8)", "TEXT NOT NULL", "BLOB", "BINARY(8)"], TEXTS),
    **dict.fromkeys(["VARCHAR(8) CHARACTER SET latin1", "ENUM('a','12')"], TEXTS),
    **dict.fromkeys(["DATE", "DATETIME", "DATETIME(3)", "TIMESTAMP NULL", "TIME"], MOMENTS),
    "JSON": ['\'{"b":1,"a":[]}\'', r"'\"x\"'", "'7'"],
}


def outcome(db, sql):
    """Rows fail in column order on one path and in row order on the other."""
    db.run("DELETE FROM t")
    try:
        count = db.run(sql)
    except pymysql.Error as error:
        assert error.args[0] != 1815, sql
        return "refused"
    return count, sorted(db.rows("SHOW WARNINGS")), repr(db.rows("SELECT * FROM t"))


@pytest.mark.parametrize("type", COLUMNS)
def test_both_paths_agree(db, type):
    chance = random.Random(type)
    db.run(f"CREATE TABLE t (n INT, v {type}, s TEXT)", "SET time_zone = '+00:00'")
    usual = COLUMNS[type]
    pools = [[usual[0], cell, "NULL"][: chance.choice([2, 3])] for cell in usual]
    accepted = 0
    for pool in [*chance.sample(pools, 3), usual, usual + ODD]:
        comma = chance.choice([",", ", ", " ,\n\t"])
        cells = [
            (str(n), chance.choice(pool), chance.choice(TEXTS[:9])) for n in range(FEWEST_ROWS)
        ]
        rows = comma.join(f"({comma.join(row)})" for row in cells)
        ignore = "IGNORE" if len(pool) > 2 else ""
        quick = f"INSERT {ignore} INTO t VALUES {rows}"
        general = f"INSERT {ignore} INTO t VALUES (/**/{rows[1:]}"
        assert isinstance(parse_statement(quick).statement.source, LiteralRows)
        assert not isinstance(parse_statement(general).statement.source, LiteralRows)
        expected = outcome(db, general)
        assert outcome(db, quick) == expected, quick
        accepted += expected != "refused"
    assert accepted


def test_the_rest_of_the_statement_still_counts(db):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT, u CHAR(36) DEFAULT (UUID()), g INT AS (n * 2))"
    )
    rows = ",".join(f"({n % 10},{n})" for n in range(100))
    db.run(f"INSERT INTO t (id, n) VALUES {rows} AS r ON DUPLICATE KEY UPDATE n = t.n + r.n;")
    assert db.rows("SELECT SUM(g), COUNT(DISTINCT u) FROM t") == [(9900, 10)]
    assert db.run(f"REPLACE INTO t (id, n) VALUES {rows} /* more */ , (10, 1 + 1)") == 201
    assert db.error(f"REPLACE INTO t (id, n) VALUES {rows}, (1)") == (
        1136,
        "Column count doesn't match value count at row 101",
    )
    assert db.error(f"REPLACE INTO t (id, n) VALUES {rows}, (1, 'x')") == (
        1366,
        "Incorrect integer value: 'x' for column 'n' at row 101",
    )
    assert db.error(f"REPLACE INTO t (id, n) VALUES {rows}, (1, 'x)")[0] == 1064


def test_bytes_that_are_not_text_reach_a_blob(db):
    db.run("CREATE TABLE t (b BLOB)")
    blobs = [bytes(range(n, 256)) for n in range(FEWEST_ROWS)]
    escaped = (blob.replace(b"\\", b"\\\\").replace(b"'", b"\\'") for blob in blobs)
    db.run(b"INSERT INTO t VALUES " + b",".join(b"(_binary '%b')" % blob for blob in escaped))
    assert db.rows("SELECT * FROM t") == [(blob,) for blob in blobs]
