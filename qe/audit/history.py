"""Where each column's data has been, and when, by the copies that the records state.

A statement is known only by when it began and ended, so whatever overlaps it counts.
"""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import duckdb

from qe.audit.identities import NUMBERED, TEMPORARY, VIEW, table_of

Span: TypeAlias = tuple[int, int]  # from and until, in microseconds since the epoch
Spans: TypeAlias = tuple[Span, ...]  # in order, and apart

_NEVER = 2**62
_ALWAYS: Span = (0, _NEVER)

# Of a record: when the oldest data that it can have read was current, and when it ended.
READ_FROM = "epoch_us(coalesce(read_since, time))"
ENDED = "(epoch_us(time) + (coalesce(query_time, 0) * 1000)::BIGINT)"
_MOVES_DATA = "cardinality(copies) + cardinality(defined) + len(emptied) + len(undone) > 0"


_JOBS = f"""
    SELECT copies, list((read_from, began, ended, coalesce(undone_at, {_NEVER})))
    FROM events LEFT JOIN (SELECT unnest(undone) AS query_id, ended AS undone_at FROM events)
    USING (query_id) WHERE cardinality(copies) > 0 GROUP BY copies
"""
_EMPTYINGS = """
    SELECT id, list((began, ended) ORDER BY began)
    FROM (SELECT unnest(emptied) AS id, began, ended FROM events) GROUP BY id
"""


class History:
    """A job is all the statements that make the same copies, and a run is one of them."""

    def __init__(self, engine: duckdb.DuckDBPyConnection, records: str) -> None:
        engine.execute(f"""
            CREATE OR REPLACE TEMP TABLE events AS
            SELECT query_id, {READ_FROM} AS read_from, epoch_us(time) AS began, {ENDED} AS ended,
                   copies, defined, emptied, undone
            FROM {records} WHERE {_MOVES_DATA}
        """)
        self._emptyings: dict[str, list[Span]] = dict(engine.execute(_EMPTYINGS).fetchall())
        self._runs: list[list[tuple[int, int, int, int]]] = []  # by job
        self._copies: dict[str, list[tuple[str, int]]] = {}  # by source: the target and the job
        for job, (copies, runs) in enumerate(engine.execute(_JOBS).fetchall()):
            self._runs.append(runs)
            for target, sources in copies.items():
                for source in sources:
                    self._copies.setdefault(source, []).append((target, job))
        self._copied = functools.cache(self._copied_by)  # the columns of a table mostly go together

        # By id, every name that it has had, the latest first. An empty one says it was dropped.
        self._names: dict[str, list[str]] = {}
        definitions = (
            "SELECT defined FROM events WHERE cardinality(defined) > 0 ORDER BY ended DESC"
        )
        for (defined,) in engine.execute(definitions).fetchall():
            for id, name in defined.items():
                self._names.setdefault(id, []).append(name)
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
        held: dict[str, Spans] = {origin: (_ALWAYS,)}
        pending = [origin]
        while pending:
            source = pending.pop()
            for target, job in self._copies.get(source, ()):
                known = held.get(target, ())
                spans = _merged((*known, *self._copied(job, table_of(target), held[source])))
                if spans != known:
                    held[target] = spans
                    pending.append(target)
        return ((holder, *span) for holder, spans in held.items() for span in spans)

    def _copied_by(self, job: int, table: str, spans: Spans) -> Spans:
        """When the table held what the job took from a source during those spans."""
        ends = [until for _, until in spans]
        emptyings = self._emptyings.get(table, ())
        held = []
        for read_from, began, ended, undone in self._runs[job]:
            at = bisect.bisect_left(ends, read_from)
            if at < len(spans) and spans[at][0] <= ended:
                later = bisect.bisect_left(emptyings, (ended, 0))
                emptied = emptyings[later][1] if later < len(emptyings) else _NEVER
                held.append((began, min(undone, emptied)))
        return _merged(held)


def _merged(spans: Iterable[Span]) -> Spans:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)
