"""Locks on the rows that are not there: what InnoDB's gap locks are for, without an index.

A range is a condition on a table. Nobody else may add a row that meets it, or change one so that
it does. A writer tests its rows on the ranges of others, and then shows them; whoever asks for a
range tests it on the rows that are shown. Both happen under the table's mutex, so of any two
that meet, the later one waits.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import Expr
from analysis.catalog.schema import Table
from analysis.inspection.reads import Read
from qe.engines.duckdb.cursor import Cursor, Interrupts
from qe.engines.duckdb.instance import Instance
from qe.engines.duckdb.lowering import lower_expression
from qe.storage.claims import UNSEEN, Again, Claims, Name
from qe.storage.delta import FIRST_NEW, ROW_ID, Delta, Pieces, Run
from qe.storage.keys import over
from qe.storage.locks import Mode

_MOST_RANGES = 256  # of one transaction in one table; the next is the whole table


@dataclass(frozen=True, slots=True)
class Range:
    """It is also the name of a lock, for which a writer can wait."""

    owner: Claims
    conditions: tuple[Expr, ...]
    columns: frozenset[str] | None  # a change to none of these cannot matter; None for all


@dataclass(frozen=True, slots=True)
class Written:
    delta: Delta
    runs: Sequence[Run]
    columns: frozenset[str]  # those changed in place


@dataclass(slots=True)
class _OfTable:
    mutex: threading.Lock = field(default_factory=threading.Lock)
    ranges: list[Range] = field(default_factory=list)
    shown: dict[Claims, Written] = field(default_factory=dict)


class Ranges:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._tables: dict[int, _OfTable] = {}

    def _of(self, table_id: int) -> _OfTable:
        return self._tables.get(table_id) or self._tables.setdefault(table_id, _OfTable())

    def claim(self, claims: Claims, read: Read, interrupts: Interrupts) -> None:
        table = read.scan.table
        if claims.holds_table(table, Mode.SHARED):
            return
        if not claims.provisionally(unseen := Name(table.id, UNSEEN), Mode.SHARED):
            raise Again([unseen])
        of_table = self._of(table.id)
        wanted = Range(claims, read.conditions, frozenset(f"c{id}" for id in read.tested))
        with of_table.mutex:
            of_table.ranges = [each for each in of_table.ranges if each.owner.holds(each)]
            if sum(each.owner is claims for each in of_table.ranges) >= _MOST_RANGES:
                wanted = Range(claims, (), None)
            if claims.holds(wanted):
                return
            for writer, written in list(of_table.shown.items()):
                if writer is not claims and self._first_met([wanted], written, interrupts):
                    raise Again([writer])
            if not claims.provisionally(wanted, Mode.EXCLUSIVE):  # a former waiter has it yet
                raise Again([wanted], Mode.EXCLUSIVE)
            of_table.ranges.append(wanted)

    def admit(
        self, claims: Claims, table: Table, new: Written, whole: Written, interrupts: Interrupts
    ) -> None:
        """`new` is what one statement has added to `whole`."""
        of_table = self._of(table.id)
        with of_table.mutex:
            others = [r for r in of_table.ranges if r.owner is not claims and r.owner.holds(r)]
            if met := self._first_met(others, new, interrupts):
                raise Again([met])
            claims.take(claims)  # for others to wait on
            of_table.shown[claims] = whole

    def show(self, claims: Claims, table_id: int, whole: Written) -> None:
        """What is left after an undo."""
        if claims in (shown := self._of(table_id).shown):
            shown[claims] = whole

    def withdraw(self, claims: Claims, table_ids: Iterable[int]) -> None:
        for table_id in table_ids:
            self._of(table_id).shown.pop(claims, None)

    def _first_met(
        self, ranges: Sequence[Range], written: Written, interrupts: Interrupts
    ) -> Range | None:
        if not written.runs:
            return None
        appends = any(run.ids[-1] >= FIRST_NEW for run in written.runs)
        tests = {}
        for each in ranges:
            enters = each.columns is None or not each.columns.isdisjoint(written.columns)
            if enters or appends:
                which = "TRUE" if enters else f"rowid >= {FIRST_NEW}"
                tests[each] = " AND ".join([which, *map(lower_expression, each.conditions)])
        if not tests:
            return None
        items = ", ".join(f"bool_or({test})" for test in tests.values())
        sql = over(items, (c for each in tests for c in each.conditions), "written", ROW_ID)
        rows = Pieces(written.delta.schema, [run.rows for run in written.runs])
        try:
            with closing(Cursor(self._instance, interrupts)) as cursor:
                [found] = cursor.rows(sql, {"written": rows})
        except SqlError as error:
            if error.code is Er.QUERY_INTERRUPTED:
                raise
            return next(iter(tests))  # the error is about another's rows, or another's condition
        return next((each for each, met in zip(tests, found, strict=True) if met), None)
