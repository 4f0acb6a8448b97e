"""Where each column's data has been, and when, by the copies that the records state.

A statement is known only by when it began and ended, so whatever overlaps it counts.
"""

from __future__ import annotations

import bisect
import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

import duckdb
import pyarrow as pa

from qe.audit.identities import NUMBERED, TEMPORARY, VIEW, table_of

Span: TypeAlias = tuple[int, int]  # from and until, in microseconds since the epoch

_NEVER = 2**62
_ALWAYS: Span = (0, _NEVER)

# Of a record: when the oldest data that it can have read was current, and when it ended.
READ_FROM = "epoch_us(coalesce(read_since, time))"
ENDED = "(epoch_us(time) + (coalesce(query_time, 0) * 1000)::BIGINT)"
MOVES_DATA = "cardinality(copies) + cardinality(defined) + len(emptied) + len(undone) > 0"


class History:
    def __init__(self, engine: duckdb.DuckDBPyConnection, records: str) -> None:
        engine.execute(f"""
            CREATE OR REPLACE TEMP TABLE events AS
            SELECT query_id, {READ_FROM} AS read_from, epoch_us(time) AS began, {ENDED} AS ended,
                   copies, defined, emptied, undone
            FROM {records} WHERE {MOVES_DATA}
        """)
        self._engine = engine
        # By id, every name that it has had, the latest first. An empty one says it was dropped.
        self._names: dict[str, list[str]] = dict(
            engine.execute("""
                SELECT key, list(value ORDER BY ended DESC)
                FROM (SELECT ended, unnest(map_entries(defined), recursive := true) FROM events)
                GROUP BY key
            """).fetchall()
        )
        self.living = {
            id: names[0]
            for id, names in self._names.items()
            if names[0] and id.startswith(NUMBERED) and not id.startswith(TEMPORARY)
        }

    def column_names(self, *, of_views: bool) -> dict[str, str]:
        """By id. A dropped column has the name of its successor, or else its own last one.

        The successor is whatever now bears a name that it once had, as after a swap by renaming.
        """
        borne = set(self.living.values())
        return {
            id: next((name for name in names if name in borne), None) or next(filter(None, names))
            for id, names in self._names.items()
            if table_of(id) != id and any(names) and (of_views or not id.startswith(VIEW))
            if id.startswith(NUMBERED)
        } | {id: id for id in self._copies if not id.startswith(NUMBERED)}

    def former_names(self, id: str) -> list[str]:
        return self._names.get(id, [])

    def holders(self, origin: str) -> Iterator[tuple[str, int, int]]:
        """Each column that has held some of its data, from when and until when."""
        held = {origin: [_ALWAYS]}
        pending = [origin]
        while pending:
            source = pending.pop()
            for target in self._copies.get(source, ()):
                known = held.get(target, [])
                spans = _merged([*known, *self._copied(source, target, held[source])])
                if spans != known:
                    held[target] = spans
                    pending.append(target)
        return ((holder, *span) for holder, spans in held.items() for span in spans)

    def _copied(self, source: str, target: str, spans: list[Span]) -> Iterator[Span]:
        """When the target held what was copied from the source during those spans."""
        ends = [until for _, until in spans]
        emptyings = self._emptyings.get(table_of(target), ())
        for read_from, began, ended, undone in self._copies[source][target]:
            at = bisect.bisect_left(ends, read_from)
            if at < len(spans) and spans[at][0] <= ended:
                later = bisect.bisect_left(emptyings, (ended, 0))
                yield began, min(undone, emptyings[later][1] if later < len(emptyings) else _NEVER)

    @functools.cached_property
    def _copies(self) -> dict[str, dict[str, _Times]]:
        """By source and target."""
        found = self._engine.execute(f"""
            SELECT source, target, list([read_from, began, ended, coalesce(undone_at, {_NEVER})])
            FROM (SELECT * EXCLUDE (value), key AS target, unnest(value) AS source FROM (
                SELECT query_id, read_from, began, ended,
                       unnest(map_entries(copies), recursive := true) FROM events))
            LEFT JOIN (SELECT unnest(undone) AS query_id, ended AS undone_at FROM events)
            USING (query_id) GROUP BY source, target
        """)
        edges: pa.Table = found.to_arrow_table()
        copies: dict[str, dict[str, _Times]] = defaultdict(dict)
        pairs = zip(edges[0].to_pylist(), edges[1].to_pylist(), strict=True)
        for row, (source, target) in enumerate(pairs):
            copies[source][target] = _Times(edges[2], row)
        return dict(copies)

    @functools.cached_property
    def _emptyings(self) -> dict[str, list[Span]]:
        """By table, in order."""
        return dict(
            self._engine.execute("""
                SELECT id, list((began, ended) ORDER BY began)
                FROM (SELECT unnest(emptied) AS id, began, ended FROM events) GROUP BY id
            """).fetchall()
        )


class _Times:
    """The statements that made one copy. They stay in Arrow until a question reaches them."""

    __slots__ = ("_column", "_row", "_times")

    def __init__(self, column: pa.ChunkedArray, row: int) -> None:
        self._column, self._row = column, row
        self._times: list[list[int]] = []

    def __iter__(self) -> Iterator[list[int]]:
        self._times = self._times or self._column[self._row].as_py()
        return iter(self._times)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
