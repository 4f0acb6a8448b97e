"""Recorded edges and the edges of views, as one user may see them."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from analysis.analyzer import Analyzer
from analysis.base.errors import SqlError
from analysis.catalog.privileges import Need, Privilege, need
from analysis.catalog.schema import Table, View
from analysis.inspection.lineage.edges import Nature, Place, table_place, view_place
from analysis.inspection.lineage.statements import expanded, view_edges
from qe.lineage.links import Link, PresentNames
from qe.planning.environment import ConnectionEnvironment
from qe.security.authorization import allows

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

UPSTREAM, DOWNSTREAM = "UPSTREAM", "DOWNSTREAM"
_GONE = (Nature.DROPPED, Nature.TEMPORARY)


def recorded_edges(context: ConnectContext) -> list[Link]:
    """Between tables, as writes made them."""
    return _between_tables(_visible(context, _recorded(context)))


def visible_edges(context: ConnectContext) -> list[Link]:
    """Those of writes, and those from tables to the views over them."""
    return _between_tables(_all_visible(context))


def follow(
    context: ConnectContext, relation: Table | View, column: str | None, direction: str
) -> list[tuple[int, Link]]:
    """The edges that lead to or from a table or a column, each with its number of steps."""
    if isinstance(relation, Table):
        places = [table_place(relation, each) for each in relation.columns]
    else:
        places = [view_place(relation, name) for name in relation.column_names]
    start = [place for place in places if column is None or place.column.lower() == column.lower()]
    links = _all_visible(context)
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


def _all_visible(context: ConnectContext) -> list[Link]:
    return _visible(context, [*_recorded(context), *_of_views(context)])


def _recorded(context: ConnectContext) -> list[Link]:
    """A table that is gone stays only as a step on the way to one that is not."""
    snapshot = context.server.store.snapshot
    newest_first = sorted(snapshot.all(Link), key=lambda link: link.time or 0, reverse=True)
    links = {link.key: link for link in map(PresentNames(snapshot).link, newest_first)}
    living = {link.target for link in links.values() if link.target.nature not in _GONE}
    return [link for _, link in _reach(living, links.values(), upstream=True)]


def _of_views(context: ConnectContext) -> Iterator[Link]:
    analyzer = Analyzer(ConnectionEnvironment(context))
    for view in analyzer.catalog.snapshot.all(View):
        if allows(context, need(Privilege.SHOW_VIEW, view)):
            with suppress(SqlError):  # a broken view has no sources
                for edge in view_edges(expanded(analyzer, view), names_views=True):
                    if edge.source is not None:
                        yield Link(edge.target, edge.source, edge.kind)


def _visible(context: ConnectContext, links: Iterable[Link]) -> list[Link]:
    """An edge takes some privilege on the tables at both of its ends."""

    @functools.cache
    def may_see(catalog: str, database: str, table: str) -> bool:
        return allows(context, Need(None, catalog, database, table))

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
