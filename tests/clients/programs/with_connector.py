"""The journey of Connector/Python. Its C extension loads only ahead of the system's OpenSSL."""

import contextlib

with contextlib.suppress(ImportError):
    import _mysql_connector  # noqa: F401

import datetime as dt
import sys
from decimal import Decimal

import mysql.connector

from tests.clients.journey import (
    ADDED,
    AWKWARD,
    HOST,
    Target,
    same,
)


def main(target):
    target.sql(
        "CREATE TABLE kinds (n BIGINT, s VARCHAR(60) CHARACTER SET utf8mb4, d DECIMAL(10,2),"
        " f DOUBLE, day DATE, at DATETIME(6), span TIME, raw BLOB)"
    )
    row = (
        -(2**62),
        AWKWARD,
        Decimal("2.50"),
        0.25,
        ADDED.date(),
        ADDED.replace(microsecond=7),
        dt.timedelta(hours=3, seconds=5),
        b"\x00\xff",
    )
    sent = (*row[:6], dt.time(3, 0, 5), row[7])  # the C extension cannot bind a timedelta

    def fetch(cur):
        return [
            tuple(bytes(v) if isinstance(v, bytearray) else v for v in r) for r in cur.fetchall()
        ]

    for pure in (False, True) if mysql.connector.HAVE_CEXT else (True,):
        pool = mysql.connector.pooling.MySQLConnectionPool(
            pool_size=1,
            host=HOST,
            port=target.port,
            user="root",
            database=target.database,
            use_pure=pure,
        )
        with pool.get_connection() as conn:
            with conn.cursor(prepared=True) as cur:
                cur.execute("DELETE FROM kinds")
                cur.executemany(
                    "INSERT INTO kinds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [sent, (None,) * 8]
                )
                cur.execute("SELECT * FROM kinds ORDER BY n LIMIT ?", (5,))
                same(fetch(cur), [(None,) * 8, row])
            conn.commit()
            with conn.cursor() as cur:
                cur.execute("SET @mine = 1")
        with pool.get_connection() as conn, conn.cursor() as cur:
            cur.execute("SELECT @mine, kinds.* FROM kinds WHERE s = %s", (AWKWARD,))
            same(fetch(cur), [(None, *row)])


if __name__ == "__main__":
    main(Target(int(sys.argv[1]), sys.argv[2]))
