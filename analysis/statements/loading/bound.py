"""A load is an INSERT that selects from the rows of a file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from analysis.base.tree import find
from analysis.bound.queries import GivenRows
from analysis.catalog.privileges import Need
from analysis.catalog.schema import Table
from analysis.statement import BoundStatement, Effect, Flow
from analysis.statements.loading.options import Layout, LoadOptions
from analysis.statements.writes.bound import BoundInsert
from analysis.values.storing import Destination

DELETE_SIGN = "__DORIS_DELETE_SIGN__"  # marks a row that Doris would delete, not store


@dataclass(frozen=True, slots=True)
class FileField:
    """The reader converts a field for its column itself, since only it knows the lines."""

    destination: Destination
    required: bool = False  # NULL is refused
    empty_is_null: bool = False
    is_json: bool = False


@dataclass(frozen=True, slots=True)
class BoundLoad(BoundStatement):
    insert: BoundInsert
    file_name: str
    fields: tuple[FileField, ...]
    charset: str
    layout: Layout
    options: LoadOptions

    @property
    def file(self) -> GivenRows:
        return next(find(self.insert.rows, GivenRows))

    @property
    def effect(self) -> Effect:
        return Effect.WRITE

    def needs(self) -> Iterable[Need]:
        return self.insert.needs()

    def flows(self) -> Iterable[Flow]:
        return self.insert.flows()

    def written_tables(self) -> Iterable[Table]:
        return self.insert.written_tables()
