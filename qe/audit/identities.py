"""How the log spells the lasting identity of a table, a view or a column.

`#12` is a table and `#12.3` a column of it; `#v7.mail` is a view's column. What has no number,
such as a table of an external catalog, goes by its name.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from analysis.catalog.schema import Table, View
from analysis.catalog.snapshot import Snapshot
from analysis.inspection.lineage.edges import Nature, Place, table_place, view_place, whole

NUMBERED = "#"
VIEW = "#v"
TEMPORARY = "#t"

# A temporary table's number may be given again after a restart.
_PREFIXES = {Nature.VIEW: VIEW, Nature.TEMPORARY: f"{TEMPORARY}{os.urandom(4).hex()}-"}


def name_of(place: Place) -> str:
    return place.name if place.column else place.table_name


def id_of(place: Place) -> str:
    if not place.table_id:
        return name_of(place)
    table = f"{_PREFIXES.get(place.nature, NUMBERED)}{place.table_id}"
    return f"{table}.{place.column_id or place.column}" if place.column else table


def table_of(id: str) -> str:
    """The table or view of a column."""
    return id.partition(".")[0] if id.startswith(NUMBERED) else id.rpartition(".")[0]


def columns_of(relation: Table | View) -> list[Place]:
    if isinstance(relation, View):
        return [view_place(relation, name) for name in relation.column_names]
    return [table_place(relation, column) for column in relation.columns]


def names_in(relation: Table | View) -> dict[str, str]:
    """Its own name and those of its columns, by id."""
    return {id_of(place): name_of(place) for place in (whole(relation), *columns_of(relation))}


def catalog_names(snapshot: Snapshot) -> Iterator[dict[str, str]]:
    yield from map(names_in, snapshot.all(Table))
    yield from map(names_in, snapshot.all(View))
