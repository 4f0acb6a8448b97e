"""Edges as the catalog stores them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.catalog.schema import Table, View
from analysis.catalog.snapshot import Key, Record, Snapshot
from analysis.inspection.lineage.edges import EdgeKind, Nature, Place, table_place, view_place


@dataclass(frozen=True, slots=True)
class Link(Record):
    """An edge, and the first write that made it. Its places have the names of that time."""

    KIND: ClassVar[str] = "lineage"

    target: Place
    source: Place
    kind: EdgeKind
    query_id: str | None = None  # None for an edge of a view's definition
    time: float | None = None

    @property
    def key(self) -> Key:
        return (*_identity(self.target), *_identity(self.source), self.kind.value)


def _identity(place: Place) -> Key:
    return str(place.table_id or place.table_name), str(place.column_id or place.column)


class PresentNames:
    """What recorded places are called now."""

    def __init__(self, snapshot: Snapshot) -> None:
        relations: list[Table | View] = [*snapshot.all(Table), *snapshot.all(View)]
        self._relations = {relation.id: relation for relation in relations}
        self._known: dict[Place, Place] = {}

    def link(self, link: Link) -> Link:
        return replace(link, target=self.place(link.target), source=self.place(link.source))

    def place(self, place: Place) -> Place:
        if place not in self._known:
            self._known[place] = self._find(place) if place.table_id else place
        return self._known[place]

    def _find(self, place: Place) -> Place:
        relation = self._relations.get(place.table_id)
        if isinstance(relation, View) and place.column in relation.column_names:
            return view_place(relation, place.column)
        if isinstance(relation, Table):
            # ALTER gives a column a new id when it changes its type.
            same_id = (column for column in relation.columns if column.id == place.column_id)
            if column := next(same_id, None) or relation.column(place.column):
                return table_place(relation, column)
            place = replace(place, database=relation.database, table=relation.name)
        nature = Nature.VIEW if place.nature is Nature.VIEW else Nature.DROPPED
        return replace(place, nature=nature, table_id=0, column_id=0)
