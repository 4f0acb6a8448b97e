"""Column definitions, which drivers turn into their own types, beside MySQL's."""

from types import SimpleNamespace

import pytest
from pymysql.constants import FLAG

from tests.harness.support import Client

TABLE = """CREATE TABLE t (
    id INT PRIMARY KEY AUTO_INCREMENT, ok BOOL NOT NULL, ti TINYINT, si SMALLINT UNSIGNED UNIQUE,
    mi MEDIUMINT, bi BIGINT, bu BIGINT UNSIGNED, z INT(5) ZEROFILL, d DECIMAL(10,2), f FLOAT,
    db DOUBLE, m DOUBLE(8,3), bt BIT(9), y YEAR, da DATE, tm TIME(2), dt DATETIME(6), ts TIMESTAMP,
    c CHAR(3), v VARCHAR(20), l VARCHAR(5) CHARACTER SET latin1, tx TEXT, bn BINARY(4),
    vb VARBINARY(9), bl BLOB, lb LONGBLOB, e ENUM('a','bcd'), s SET('x','yz'), j JSON)"""
FLAGS = (
    FLAG.NOT_NULL | FLAG.PRI_KEY | FLAG.UNIQUE_KEY | FLAG.BLOB | FLAG.UNSIGNED | FLAG.ZEROFILL
) | (FLAG.ENUM | FLAG.AUTO_INCREMENT | FLAG.SET | FLAG.PART_KEY)


@pytest.fixture
def both(db, mysql_port):
    with Client(SimpleNamespace(port=mysql_port)) as mysql:
        mysql.run(f"CREATE DATABASE {db.database}", f"USE {db.database}", TABLE)
        db.run(TABLE)
        yield db, mysql
        mysql.run(f"DROP DATABASE {db.database}")


def fields(client, sql):
    with client.connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor._result.fields


def test_a_tables_columns(both):
    ours, theirs = (
        [
            (
                f.name,
                f.org_table,
                f.type_code,
                f.length,
                f.scale,
                f.flags & FLAGS,
                f.charsetnr == 63,
            )
            for f in fields(client, "SELECT * FROM t")
        ]
        for client in both
    )
    assert ours == theirs


def test_computed_columns(both):
    queries = [
        "SELECT 1, 1.50, 1e0, NULL, id + 1, bu + 1, d * d, d / 3, db + 1, m + 1, ~id,"
        " COALESCE(ti, bi), IFNULL(d, 0), CAST(v AS DATE), CAST(d AS UNSIGNED),"
        " COALESCE(da, dt), ROW_NUMBER() OVER () FROM t",
        "SELECT COUNT(*), SUM(id), AVG(d), MAX(ti), MIN(tm), SUM(f), BIT_OR(id) FROM t",
    ]
    ours, theirs = (
        [
            (f.name, f.type_code, f.scale, f.flags & FLAG.UNSIGNED)
            for sql in queries
            for f in fields(client, sql)
        ]
        for client in both
    )
    assert ours == theirs


def test_jdbc_finds_no_bytes_in_a_computed_boolean_or_bit(both):
    """Connector/J gives `byte[]` for a BIT, or a TINYINT of length 1, that has the BINARY flag."""
    sql = "SELECT MAX(ok), (SELECT ok FROM t), COALESCE(MIN(ok)), MAX(bt), COALESCE(MIN(bt)) FROM t"
    ours, theirs = (
        [(f.type_code, f.length, f.flags & FLAG.BINARY) for f in fields(client, sql)]
        for client in both
    )
    assert ours == theirs
