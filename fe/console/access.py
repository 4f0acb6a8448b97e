"""`/access`: who saw a column's data, wherever it went. `/unread`: what nobody has read."""

from __future__ import annotations

import datetime as dt
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web

from fe.console.filters import position_in, selection_of
from fe.console.rendering import BadRequest, Visit, render
from qe.audit.column_access import ACCESS_FIELDS, UNREAD_FIELDS, ColumnAccess
from qe.audit.export import csv_lines
from qe.audit.review import Row
from qe.audit.selection import Selection, parse_time, utc_now
from qe.audit.tables import viewer_of

_PAGE_SIZE = 100
_MOST_UNREAD = 5000


def page(visit: Visit) -> str:
    if not visit.get("column"):
        return render("access.html", visit, readers=None)
    access, column, selection = _question(visit)
    older = replace(selection, before=position_in(visit, "before"))
    readers = list(access.readers(column, selection))
    by_statement = itertools.groupby(access.who_saw(column, older), lambda row: row["query_id"])
    rows = [row for _, own in itertools.islice(by_statement, _PAGE_SIZE) for row in own]
    has_more = next(by_statement, None) is not None
    return render("access.html", visit, readers=readers, rows=rows, has_more=has_more)


def export(visit: Visit) -> Iterator[str]:
    access, column, selection = _question(visit)
    return csv_lines(ACCESS_FIELDS, access.who_saw(column, selection))


def _question(visit: Visit) -> tuple[ColumnAccess, str, Selection]:
    access, column = _access(visit), visit.get("column")
    selection = replace(selection_of(visit), column=None)
    if not access.knows(column):
        message = f"There is no such column as {column} that you may see. Write db.table.column."
        raise BadRequest(message, web.HTTPNotFound)
    return access, column, selection


def unread_page(visit: Visit) -> str:
    since, rows = _unread(visit)
    unread = list(rows)
    tables = {row["name"] for row in unread if row["type"] != "column"}
    # The columns of a table that nobody has read go without saying.
    listed = [row for row in unread if row["name"].rpartition(".")[0] not in tables]
    partly = defaultdict(list)
    for row in listed[:_MOST_UNREAD]:
        if row["type"] == "column":
            partly[row["name"].rpartition(".")[0]].append(row)
    return render(
        "unread.html",
        visit,
        since=since,
        earliest=visit.review().earliest(),
        whole=[row for row in listed[:_MOST_UNREAD] if row["type"] != "column"],
        partly=partly,
        left_out=max(0, len(listed) - _MOST_UNREAD),
    )


def export_unread(visit: Visit) -> Iterator[str]:
    return csv_lines(UNREAD_FIELDS, _unread(visit)[1])


def _unread(visit: Visit) -> tuple[dt.datetime, Iterator[Row]]:
    if not viewer_of(visit.execution).sees_all:
        message = "What nobody has read takes every user's records, so only an auditor may ask."
        raise BadRequest(message, web.HTTPForbidden)
    since = selection_of(visit).since or parse_time("30d")
    if since > utc_now():
        raise BadRequest("Since lies in the future. Times are in UTC.")
    return since, _access(visit).unread(since)


def _access(visit: Visit) -> ColumnAccess:
    return ColumnAccess(visit.index.review(), visit.index.data_dir, viewer_of(visit.execution))
