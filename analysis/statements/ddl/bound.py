"""What every data definition statement comes to: catalog edits, and the work on stored rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from analysis.base.errors import SqlError, unsupported
from analysis.bound.queries import Query
from analysis.catalog.privileges import Need
from analysis.catalog.schema import INTERNAL, Recycled, Storage, Table
from analysis.catalog.snapshot import Edit, Record
from analysis.statement import BoundStatement, Effect, Flow
from analysis.statements.writes.bound import References


@dataclass(frozen=True, slots=True)
class Move:
    """A write that rearranges stored rows. It is no tree node, as nobody sees what it reads."""

    write: BoundStatement
    replaces: Table | None = None  # the table's old form, if the write refills it from scratch
    refusal: SqlError | None = None  # makes the write a probe, which must meet no row
    counted: bool = True  # MySQL copies the rows too, and so reports how many


@dataclass(frozen=True, slots=True)
class BoundDefinition(BoundStatement):
    """A table gets its storage when a record first holds it, and loses it when none does."""

    required: tuple[Need, ...]
    edits: tuple[Edit, ...] = ()
    catalog: str = INTERNAL
    moves: tuple[Move, ...] = ()  # in order, once new tables have their storage
    load: BoundStatement | None = None  # the INSERT of CREATE TABLE AS
    view_query: Query | None = None  # which its creator must be allowed to run
    next_values: tuple[tuple[Table, int], ...] = ()  # of AUTO_INCREMENT
    new_keys: References | None = None  # to which the stored rows must hold, at the end
    temporary: bool = False  # said TEMPORARY, so the transaction goes on
    force: bool = False  # does not wait for open transactions
    affected_rows: int = 0
    refusal: SqlError | None = None  # held back until the user has shown the privileges

    @property
    def effect(self) -> Effect:
        return Effect.CONTROL if self.temporary else Effect.DEFINE

    def needs(self) -> Iterable[Need]:
        return self.required

    def catalog_edits(self) -> Iterable[Edit]:
        return self.edits

    def flows(self) -> Iterable[Flow]:
        return self.load.flows() if self.load else ()

    def written_tables(self) -> Iterable[Table]:
        records = (edit.new or edit.old for edit in self.edits)
        return {record.id: record for record in records if isinstance(record, Table)}.values()

    def created_tables(self) -> list[Table]:
        return _only_in((e.new for e in self.edits), (e.old for e in self.edits))

    def destroyed_tables(self) -> list[Table]:
        return _only_in((e.old for e in self.edits), (e.new for e in self.edits))


def is_temporary(record: Record | None) -> bool:
    return isinstance(record, Table) and record.storage is Storage.TEMPORARY


def _tables_in(records: Iterable[Record | None]) -> dict[int, Table]:
    tables: dict[int, Table] = {}
    for record in records:
        if isinstance(record, Table):
            tables[record.id] = record
        elif isinstance(record, Recycled):
            tables |= {table.id: table for table in record.tables}
    return tables


def _only_in(these: Iterable[Record | None], others: Iterable[Record | None]) -> list[Table]:
    excluded = _tables_in(others)
    return [table for table in _tables_in(these).values() if table.id not in excluded]


def single_catalog(catalogs: Iterable[str]) -> str:
    [catalog, *others] = set(catalogs)
    if others:
        raise unsupported("changing two catalogs in one statement")
    return catalog
