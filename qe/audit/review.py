"""The questions that `portico audit` and the console ask of the audit log."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import duckdb

from qe.audit.records import FIELDS
from qe.audit.selection import Selection

Row: TypeAlias = dict[str, Any]

SUMMARY_FIELDS = ("sql_digest", "count", "errors", "total_ms", "p95_ms", "stmt")
_COLUMNS = ", ".join(f'"{name}"' for name in FIELDS)
_MEASURES = """
    count(*) AS count,
    count(*) FILTER (state = 'ERR') AS errors,
    round(sum(query_time), 3) AS total_ms,
    quantile_disc(query_time, 0.95) AS p95_ms
"""
_IS_STATEMENT = "stmt_type <> 'LOGIN'"
_SAMPLE_LENGTH = 1000


def connect(folder: Path, database: str = ":memory:") -> duckdb.DuckDBPyConnection:
    """An engine apart from the server's, which may spill into the folder."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "memory_limit": "1GB",
        "temp_directory": str(folder / "spill"),
    }
    connection = duckdb.connect(database, config=config)
    connection.execute("SET enable_progress_bar = false")
    return connection


class Review:
    """Reads one relation of records: `records_sql` of some files, or a table like it."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, records: str) -> None:
        self._connection = connection
        self._records = records

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self._connection

    @property
    def records(self) -> str:
        return self._records

    def through(self, view: Callable[[str], str]) -> Review:
        return Review(self._connection, view(self._records))

    def in_order(self, selection: Selection, fields: Iterable[str] = FIELDS) -> Iterator[Row]:
        """As they were written, which is by the time that they ended."""
        columns = ", ".join(f'"{name}"' for name in fields)
        return self._rows(f"SELECT {columns} {self._source(selection)}")

    def newest(self, selection: Selection, limit: int, offset: int = 0) -> Iterator[Row]:
        order = f"ORDER BY time DESC, query_id DESC LIMIT {limit:d} OFFSET {offset:d}"
        return self._rows(f"SELECT {_COLUMNS} {self._source(selection)} {order}")

    def oldest(self, selection: Selection, limit: int) -> Iterator[Row]:
        order = f"ORDER BY time, query_id LIMIT {limit:d}"
        return self._rows(f"SELECT {_COLUMNS} {self._source(selection)} {order}")

    def count(self, selection: Selection) -> int:
        [row] = self._rows(f"SELECT count(*) AS count {self._source(selection)}")
        return int(row["count"])

    def summary(self, selection: Selection, limit: int | None = None) -> Iterator[Row]:
        """A row for each statement shape, the costliest first, with its latest text."""
        return self._rows(f"""
            SELECT sql_digest, {_MEASURES}, arg_max(stmt, time)[:{_SAMPLE_LENGTH}] AS stmt
            {self._source(selection)} AND {_IS_STATEMENT}
            GROUP BY sql_digest ORDER BY total_ms DESC, sql_digest LIMIT {limit or "NULL"}
        """)

    def totals(self, selection: Selection) -> Row:
        [row] = self._rows(f"""
            SELECT {_MEASURES}, count(*) FILTER (slow) AS slow, count(DISTINCT "user") AS users
            {self._source(selection)} AND {_IS_STATEMENT}
        """)
        return row

    def earliest(self) -> dt.datetime | None:
        [row] = self._rows(f"SELECT min(time) AS time FROM {self._records}")
        moment: dt.datetime | None = row["time"]
        return moment

    def timeline(self, selection: Selection, step: dt.timedelta) -> Iterator[Row]:
        """A row for each step, counted from the epoch, in which a statement began."""
        width = f"INTERVAL {step.total_seconds():.0f} SECONDS"
        return self._rows(f"""
            SELECT time_bucket({width}, time, TIMESTAMP 'epoch') AS start, {_MEASURES},
                   quantile_disc(query_time, 0.5) AS median_ms
            {self._source(selection)} AND {_IS_STATEMENT} GROUP BY start ORDER BY start
        """)

    def batch(self, record: Row, reach: int) -> Iterator[Row]:
        """The statements sent together with this one, as far as `reach` to either side.

        A connection runs one statement at a time, so they are its neighbours there whose
        stmt_index keeps step with their place.
        """
        source = self._source(Selection(user=record["user"]))
        neighbours = f"SELECT {_COLUMNS} {source} AND connection_id = $connection AND time"
        return self._rows(
            f"""
            SELECT {_COLUMNS} FROM (
                SELECT *, row_number() OVER (ORDER BY time, query_id) - stmt_index AS batch
                FROM (({neighbours} < $time ORDER BY time DESC LIMIT {reach:d})
                      UNION ALL ({neighbours} >= $time ORDER BY time LIMIT {reach + 1:d}))
            ) QUALIFY bool_or(query_id = $id) OVER (PARTITION BY batch) ORDER BY stmt_index
            """,
            {
                "connection": record["connection_id"],
                "time": record["time"],
                "id": record["query_id"],
            },
        )

    def _source(self, selection: Selection) -> str:
        return f"FROM {self._records} WHERE {selection.to_sql()}"

    def _rows(self, sql: str, parameters: Row | None = None) -> Iterator[Row]:
        with self._connection.cursor() as cursor:
            for batch in cursor.sql(sql, params=parameters).to_arrow_reader(2048):
                yield from batch.to_pylist(maps_as_pydicts="lossy")


def damaged_lines(connection: duckdb.DuckDBPyConnection, lines: str) -> int:
    sql = f"SELECT count(*) - count(time) FROM {lines}"
    [(count,)] = connection.execute(sql).fetchall()
    return int(count)
