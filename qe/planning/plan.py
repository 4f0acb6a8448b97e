"""A bound statement, with what can be worked out once however often it runs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeGuard

import pyarrow as pa

from analysis.base.tree import find
from analysis.base.types import Kind
from analysis.bound.expressions import Literal
from analysis.bound.queries import Query, Select, TableScan
from analysis.catalog.schema import Storage, Table
from analysis.catalog.snapshot import StaleCatalog
from analysis.inspection.access import Access, access_of
from analysis.statement import BoundStatement
from analysis.statements.query import BoundQuery
from protocol.handler import Field
from qe.catalogs.refusals import check_promises
from qe.engines.engine import Batches
from qe.planning.execution import engine_for, inputs_for, rows_of
from qe.planning.fields import field_of

if TYPE_CHECKING:
    from qe.session.context import ConnectContext


class CompiledQuery:
    """A query in its engine's SQL or, if it is one row of constants, that row."""

    def __init__(self, query: Query, context: ConnectContext) -> None:
        self.fields: tuple[Field, ...] = tuple(map(field_of, query.columns))
        self.constant = _constant_rows(query)
        self._query = query
        self._sql = "" if self.constant else engine_for(query, context).lower(query)
        self._tables = [scan.table for scan in find(query, TableScan)]
        self.stored_only = all(table.storage is Storage.BASE for table in self._tables)

    def batches(self, context: ConnectContext, values: Sequence[object]) -> Batches:
        if self.stored_only:
            return self._still_current(context.session.fetch(self._sql, {}, values), context)
        return engine_for(self._query, context).fetch(self._sql, inputs_for(self._query, context))

    def _still_current(self, batches: Batches, context: ConnectContext) -> Batches:
        """Readers take no lock, so an ALTER may have come between analysis and the scan."""
        with closing(batches):
            for first in batches:
                snapshot = context.server.store.snapshot
                for table in self._tables:
                    current = snapshot.get(Table, *table.key)
                    if current is not table and current != table:
                        raise StaleCatalog
                yield first
                yield from batches


@dataclass(slots=True)
class Plan:
    statement_type: str
    bound: BoundStatement
    access: Access = field(init=False)
    query: CompiledQuery | None = None

    def __post_init__(self) -> None:
        self.access = access_of(self.bound)

    @property
    def reusable(self) -> bool:
        return self.query is not None and self.query.stored_only

    def compile(self, context: ConnectContext) -> None:
        if self.query is not None:
            return
        check_promises(self.bound)
        if isinstance(self.bound, BoundQuery) and self.bound.plain:
            self.query = CompiledQuery(self.bound.query, context)


def _constant_rows(query: Query) -> list[pa.RecordBatch]:
    match query:
        case Select(source=None, where=None, grouping=None, having=None, qualify=None, offset=0):
            values = [item.value for item in query.items if _is_simple_literal(item)]
            if len(values) == len(query.items) and query.limit != 0:
                return list(rows_of(query.columns, [values]).batches)
    return []


def _is_simple_literal(item: object) -> TypeGuard[Literal]:
    """Of a type whose Python values Arrow takes as they are."""
    simple = (Kind.NULL, Kind.INT, Kind.BIGINT, Kind.VARCHAR, Kind.TEXT, Kind.DOUBLE)
    return isinstance(item, Literal) and item.type.kind in simple
