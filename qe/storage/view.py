"""The stored tables as one transaction sees them: what is committed, under its own changes.

A query names a table `t<id>`. Where that is not simply the engine's table, a subquery takes
the name's place.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from analysis.base.errors import Er, SqlError
from analysis.catalog.keys import identifying_columns
from analysis.catalog.schema import Table
from qe.engines.duckdb.batches import CAUTIOUS_ROWS
from qe.engines.duckdb.cursor import Cursor, Interrupts, Relation, Relations
from qe.engines.duckdb.types import engine_type
from qe.engines.engine import Batches
from qe.storage.change import FEW_ROWS
from qe.storage.changes import Changes
from qe.storage.delta import FIRST_NEW, ROW_ID, Ids, Pieces
from qe.storage.key_index import Candidates
from qe.storage.keys import Sought
from qe.storage.moment import Moment
from qe.storage.spool import Spool
from qe.storage.store import Store

T = TypeVar("T")

_TABLE_NAME = re.compile(r"'[^']*'|\bt(\d+)\b")
_NONE: Relations = {}


def tables_named(sql: str) -> set[int]:
    return {int(number) for number in _TABLE_NAME.findall(sql) if number}


class View:
    def __init__(
        self,
        store: Store,
        interrupts: Interrupts,
        changes: Changes,
        moment: Moment | None = None,
        elsewhere: Callable[[int], View | None] = lambda _: None,
    ) -> None:
        """Without a moment, each query sees all that is committed when it begins. `elsewhere`
        gives the view from which a table is to be taken instead."""
        self.moment = moment
        self._store = store
        self._interrupts = interrupts
        self._changes = changes
        self._elsewhere = elsewhere

    def rows(
        self, sql: str, relations: Relations = _NONE, sought: Sequence[Sought] = ()
    ) -> list[tuple[Any, ...]]:
        return self._whole(Cursor.rows, sql, relations, sought)

    def table(
        self, sql: str, relations: Relations = _NONE, sought: Sequence[Sought] = ()
    ) -> pa.Table:
        return self._whole(Cursor.table, sql, relations, sought)

    def _whole(
        self,
        run: Callable[[Cursor, str, Relations], T],
        sql: str,
        relations: Relations,
        sought: Sequence[Sought],
    ) -> T:
        narrowed = self._narrowed(sought)
        with self.reading(sql, relations, narrowed) as (cursor, seen, given):
            result = run(cursor, seen, given)
        return result if self._stands(sought, narrowed) else self._whole(run, sql, relations, ())

    def stream(
        self,
        sql: str,
        relations: Relations = _NONE,
        sought: Sequence[Sought] = (),
        values: Sequence[object] = (),
        at_once: int = CAUTIOUS_ROWS,
    ) -> Batches:
        repeatable = not any(isinstance(each, pa.RecordBatchReader) for each in relations.values())
        sought = sought if repeatable else ()
        narrowed = self._narrowed(sought)
        with (
            self.reading(sql, relations, narrowed) as (cursor, seen, given),
            closing(cursor.stream(seen, given, values, at_once)) as batches,
        ):
            first = next(batches, None)
            if self._stands(sought, narrowed):
                if first is not None:
                    yield first
                    yield from batches
                return
        yield from self.stream(sql, relations, (), values, at_once)

    def lacks(self, sought: Sought) -> bool:
        """Whether it is known, without the engine, that no row has any of the values."""
        found = self._narrowed([sought]).get(sought.table.id)
        return found is not None and not found.row_ids and found.tail is None

    # Which rows

    def _narrowed(self, sought: Sequence[Sought], *, learn: bool = True) -> dict[int, Candidates]:
        pairs = ((each.table.id, self._candidates(each, learn)) for each in sought)
        return {id: found for id, found in pairs if found and len(found.row_ids) <= FEW_ROWS}

    def _candidates(self, sought: Sought, learn: bool) -> Candidates | None:
        table, key, indexes = sought.table, sought.key, self._store.commits.indexes
        if self._changes.cursor is not None:  # which may see an older state than an index does
            return None
        if key is None:
            return Candidates(frozenset(cast("Sequence[int]", sought.values)), None)
        effects = self._changes.effects.get(table.id)
        own = effects.listing(key) if effects else {}
        if own is None:
            return None
        index = (
            indexes.of(table, key, self._interrupts) if learn else indexes.current(table.id, key)
        )
        if index is None:
            return None
        found, moment = index.find(sought.values), self.moment
        if moment and index.read_at > moment.commits and moment.misses_removals(table.id):
            return None
        own_ids = (id for value in sought.values for id in own.get(value, ()))
        return Candidates(found.row_ids.union(own_ids), found.tail)

    def _stands(self, sought: Sequence[Sought], narrowed: Mapping[int, Candidates]) -> bool:
        """A commit may have come between the look at an index and the start of the query."""
        if self.moment is not None or not narrowed:
            return True
        return narrowed.items() <= self._narrowed(sought, learn=False).items()

    # The query

    @contextmanager
    def reading(
        self, sql: str, relations: Relations, narrowed: Mapping[int, Candidates]
    ) -> Iterator[tuple[Cursor, str, Relations]]:
        """A cursor, and the query and the relations to give it."""
        changes, moment = self._changes, self.moment
        named = tables_named(sql) if moment or changes.written else set(narrowed)
        given: dict[str, Relation] = dict(relations)
        with ExitStack() as resources:
            tables = {}
            for id in named:
                if other := self._elsewhere(id):
                    tables[id] = self._borrowed(other, id, given)
                    continue
                if moment is not None:
                    moment.require(id)
                if id in changes.deltas or id in narrowed:
                    tables[id] = self._with_changes(id, narrowed.get(id), given)
            if tables:
                subqueries = {f"t{id}": f"({rows})" for id, rows in tables.items()}
                sql = _TABLE_NAME.sub(lambda name: subqueries.get(name[0], name[0]), sql)
            if changes.cursor is not None and not named.isdisjoint(changes.in_engine):
                if changes.cursor.failed:
                    message = "The statement failed and was rolled back"
                    raise SqlError(Er.ERROR_DURING_COMMIT, message)
                cursor = changes.cursor
            elif moment is not None and named:
                cursor = resources.enter_context(moment.cursor())
            else:
                cursor = Cursor(self._store.instance, self._interrupts)
                resources.callback(cursor.close)
            yield cursor, sql, given

    def _with_changes(self, id: int, only: Candidates | None, given: dict[str, Relation]) -> str:
        delta = self._changes.deltas.get(id)
        stored = f"SELECT *, rowid FROM t{id} WHERE "
        if delta is None:
            assert only is not None
            return _union(_picked(stored, only, set(), "TRUE") or [stored + "FALSE"])
        table = self._changes.effects[id].table
        superseded = self._superseded(table)
        own: Relation | None
        kept = "TRUE"
        if only is None or only.tail is not None:
            hidden = np.concatenate([delta.hidden(), superseded])
            kept = _not_among(hidden, f"hidden{id}", given)
        if only is None:
            parts = [stored + kept]
            own = Pieces(delta.schema, [run.rows for run in delta.runs]) if delta.runs else None
        else:
            rows, known = delta.among(np.array(sorted(only.row_ids), np.int64))
            parts = _picked(stored, only, known.union(superseded.tolist()), kept)
            if only.tail is not None:  # where a changed row may lie, under no id that is known
                rows = [run.rows() for run in delta.runs] if delta.rewrites else rows
            own = pa.concat_tables(rows) if rows else None
        if own is not None:
            given[f"own{id}"] = own
            typed = (f"CAST(c{c.id} AS {engine_type(c.type)}) AS c{c.id}" for c in table.columns)
            parts.append(f"SELECT {', '.join(typed)}, {ROW_ID} AS rowid FROM own{id}")
        if own is not None and delta.rewrites and len(parts) > 1:  # a changed row keeps its place
            return f"FROM ({_union(parts)}) ORDER BY rowid"
        return _union(parts or [stored + "FALSE"])

    def _superseded(self, table: Table) -> Ids:
        """Rows of the moment that others have since removed, and whose keys this transaction has
        then written. As in InnoDB it sees its own version of such a key, and not both."""
        names = ", ".join(f"c{column.id}" for column in identifying_columns(table))
        if not names or self.moment is None or not self.moment.misses_removals(table.id):
            return np.empty(0, np.int64)
        return self.moment.superseded(table.id, names, self._changes.deltas[table.id])

    def _borrowed(self, other: View, id: int, given: dict[str, Relation]) -> str:
        spool = Spool(self._store.folder.spool)
        sql = f"SELECT *, rowid AS {ROW_ID} FROM t{id}"
        schema = other.table(f"{sql} LIMIT 0").schema
        with closing(other.stream(sql)) as batches:
            loads = [spool.append(pa.Table.from_batches([batch])) for batch in batches]
        given[f"borrowed{id}"] = Pieces(schema, loads)
        return f"SELECT COLUMNS('^c'), {ROW_ID} AS rowid FROM borrowed{id}"


def _picked(stored: str, only: Candidates, known: set[int], kept: str) -> list[str]:
    """OFFSET keeps other filters out of the scan, where one on text costs more than the row."""
    end = FIRST_NEW if only.tail is None else only.tail
    parts = [f"{stored}rowid = {id} OFFSET 0" for id in sorted(only.row_ids - known) if id < end]
    return parts if only.tail is None else [*parts, f"{stored}rowid >= {only.tail} AND {kept}"]


def _not_among(ids: Ids, name: str, given: dict[str, Relation]) -> str:
    if len(ids) <= FEW_ROWS:
        return f"rowid NOT IN ({', '.join(map(str, ids))})" if len(ids) else "TRUE"
    given[name] = pa.table({ROW_ID: ids})
    return f"rowid NOT IN (FROM {name})"


def _union(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else " UNION ALL ".join(f"({part})" for part in parts)
