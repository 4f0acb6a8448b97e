"""What recorded places are called now."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from analysis.catalog.schema import Table, View
from analysis.inspection.lineage.edges import Nature, Place, table_place, view_place, whole
from qe.lineage.history import History
from qe.lineage.links import Link


class PresentNames:
    """Places keep their ids. What is gone keeps its last name, and has the nature DROPPED."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._known: dict[tuple[Place, bool], Place] = {}
        self._last_names = {t.table.table_id: t.table for t in history.trails.values()}

    def link(self, link: Link) -> Link:
        by_name = link.latest is None
        target, source = self.place(link.target, by_name), self.place(link.source, by_name)
        if target is link.target and source is link.source:
            return link
        return replace(link, target=target, source=source)

    def place(self, place: Place, by_name: bool = False) -> Place:
        """`by_name` is for format 1, in which a change of type left no trace of a column's id."""
        if not place.table_id:
            return place
        if (found := self._known.get((place, by_name))) is None:
            found = self._find(place, by_name)
            found = self._known[place, by_name] = place if found == place else found
        return found

    def heir(self, place: Place, link: Link) -> Place | None:
        """The column that has taken the place of an end of a link, its table having been rebuilt.

        That is so if another table was renamed to the name, or made anew from recorded sources.
        """
        trail = self._history.trails.get((str(place.table_id),))
        if trail is None or (link.time or 0) > trail.left:
            return None
        snapshot, name = self._history.snapshot, (trail.table.database, trail.table.table)
        heir = snapshot.get(Table, *name) or snapshot.get(View, *name)
        if heir is None or heir.id == place.table_id:
            return None
        is_gone = place.table_id not in self._history.relations
        if trail.replaced or (is_gone and (isinstance(heir, View) or heir.id in self._derived)):
            return _named(heir, place.column)
        return None

    @cached_property
    def _derived(self) -> set[int]:
        return {link.target.table_id for link in self._history.links.values()}

    def _find(self, place: Place, by_name: bool) -> Place:
        relation = self._history.relations.get(place.table_id)
        if relation is None:
            table = self._last_names.setdefault(place.table_id, place)
        else:
            table = whole(relation)
            for column in relation.columns if isinstance(relation, Table) else ():
                if isinstance(relation, Table) and place.column_id in (column.identity, column.id):
                    return table_place(relation, column)
            is_named = by_name or not place.column_id
            if is_named and (found := _named(relation, place.column)):
                return found
        nature = Nature.DROPPED if place.nature is Nature.TABLE else place.nature
        return replace(place, database=table.database, table=table.table, nature=nature)


def _named(relation: Table | View, name: str) -> Place | None:
    if not name:
        return whole(relation)
    if isinstance(relation, Table):
        column = relation.column(name)
        return table_place(relation, column) if column else None
    names = (each for each in relation.column_names if each.lower() == name.lower())
    return next((view_place(relation, each) for each in names), None)
