"""Recorded edges and the edges of views, as one user may see them."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from analysis.base.errors import SqlError
from analysis.catalog.privileges import Need, Privilege, need
from analysis.catalog.schema import Table, View
from analysis.inspection.lineage.edges import Nature, Place, table_place, view_place
from analysis.inspection.lineage.statements import expanded, view_edges
from qe.lineage.links import Link, PresentNames
from qe.planning.environment import analyzer_for
from qe.security.authorization import authority_of
from qe.session.execution import Execution

UPSTREAM, DOWNSTREAM = "UPSTREAM", "DOWNSTREAM"
_GONE = (Nature.DROPPED, Nature.TEMPORARY)


def recorded_edges(execution: Execution) -> list[Link]:
    """Between tables, as writes made them."""
    return _between_tables(_visible(execution, _recorded(execution)))


def visible_edges(execution: Execution) -> list[Link]:
    """Those of writes, and those from tables to the views over them."""
    return _between_tables(_all_visible(execution))


def follow(
    execution: Execution, relation: Table | View, column: str | None, direction: str
) -> list[tuple[int, Link]]:
    """The edges that lead to or from a table or a column, each with its number of steps."""
    if isinstance(relation, Table):
        places = [table_place(relation, each) for each in relation.columns]
    else:
        places = [view_place(relation, name) for name in relation.column_names]
    start = [place for place in places if column is None or place.column.lower() == column.lower()]
    links = _all_visible(execution)
    # An edge from a view repeats one from a table behind it, so it counts only from that view.
    if direction == UPSTREAM:
        return list(_reach(start, _between_tables(links), upstream=True))
    links = [
        link for link in links if link.source.nature is not Nature.VIEW or link.source in start
    ]
    return list(_reach(start, links, upstream=False))


def _reach(
    start: Iterable[Place], links: Iterable[Link], *, upstream: bool
) -> Iterator[tuple[int, Link]]:
    onward: dict[Place, list[Link]] = defaultdict(list)
    for link in links:
        onward[link.target if upstream else link.source].append(link)
    level, depth = list(start), 1
    while level:
        steps = [link for place in level for link in onward.pop(place, ())]
        steps.sort(key=lambda link: (link.target, link.kind, link.source))
        yield from ((depth, link) for link in steps)
        level, depth = [link.source if upstream else link.target for link in steps], depth + 1


def _between_tables(links: Iterable[Link]) -> list[Link]:
    return [link for link in links if link.source.nature is not Nature.VIEW]


def _all_visible(execution: Execution) -> list[Link]:
    return _visible(execution, [*_recorded(execution), *_of_views(execution)])


def _recorded(execution: Execution) -> list[Link]:
    """A table that is gone stays only as a step on the way to one that is not."""
    snapshot = execution.snapshot
    newest_first = sorted(snapshot.all(Link), key=lambda link: link.time or 0, reverse=True)
    links = {link.key: link for link in map(PresentNames(snapshot).link, newest_first)}
    living = {link.target for link in links.values() if link.target.nature not in _GONE}
    return [link for _, link in _reach(living, links.values(), upstream=True)]


def _of_views(execution: Execution) -> Iterator[Link]:
    analyzer, authority = analyzer_for(execution), authority_of(execution)
    for view in analyzer.catalog.snapshot.all(View):
        if authority.allows(need(Privilege.SHOW_VIEW, view)):
            with suppress(SqlError):  # a broken view has no sources
                for edge in view_edges(expanded(analyzer, view), names_views=True):
                    if edge.source is not None:
                        yield Link(edge.target, edge.source, edge.kind)


def _visible(execution: Execution, links: Iterable[Link]) -> list[Link]:
    """An edge takes some privilege on the tables at both of its ends."""
    authority = authority_of(execution)

    @functools.cache
    def may_see(catalog: str, database: str, table: str) -> bool:
        return authority.allows(Need(None, catalog, database, table))

    return [
        link
        for link in links
        if all(may_see(p.catalog, p.database, p.table) for p in (link.target, link.source))
    ]


def shown_table(place: Place) -> str:
    return place.table_name + _remark(place)


def shown_column(place: Place) -> str:
    return place.name + _remark(place)


def _remark(place: Place) -> str:
    return f" ({place.nature})" if place.nature in _GONE else ""
