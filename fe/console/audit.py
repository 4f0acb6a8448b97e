"""`/audit`: the records that meet some filters, each one in full, and all of them as CSV."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web

from fe.console.filters import TITLES, position_in, reasons_for_none, selection_of
from fe.console.rendering import BadRequest, Visit, render
from qe.audit.export import csv_lines
from qe.audit.records import FIELDS
from qe.audit.review import Review, Row
from qe.audit.selection import Selection, position

_PAGE_SIZE = 50
_BATCH_REACH = 100
_EARLIER_SHOWN = 20


def list_page(visit: Visit) -> str:
    selection, review = selection_of(visit), visit.review()
    records, count = _page(visit, selection, review), review.count(selection)
    is_later_page = records and any(map(visit.get, ("before", "after", "page")))
    newer = review.count(replace(selection, after=position(records[0]))) if is_later_page else 0
    return render(
        "audit.html",
        visit,
        filters=[(name, title) for name, title in TITLES.items() if visit.get(name)],
        records=records,
        newer=newer,
        count=count,
        reasons=[] if count else list(reasons_for_none(visit, selection, review)),
        shapes=list(review.summary(selection, 5)),
    )


def _page(visit: Visit, selection: Selection, review: Review) -> list[Row]:
    if after := position_in(visit, "after"):
        return list(review.oldest(replace(selection, after=after), _PAGE_SIZE))[::-1]
    number = visit.get("page") or "1"
    if not re.fullmatch("[1-9][0-9]{0,8}", number):
        raise BadRequest("Pages are numbered from 1.")
    older = replace(selection, before=position_in(visit, "before"))
    return list(review.newest(older, _PAGE_SIZE, (int(number) - 1) * _PAGE_SIZE))


def record_page(visit: Visit) -> str:
    review = visit.review()
    record = next(review.newest(Selection(query_id=visit.get("query_id")), 1), None)
    if record is None:
        raise BadRequest("There is no such record among those you may see.", web.HTTPNotFound)
    batch = list(review.batch(record, _BATCH_REACH)) or [record]
    # Connections are numbered afresh in each run of the server.
    run, connection = record["query_id"].partition("-")[0], record["connection_id"]
    before = Selection(connection=connection, run=run, before=position(batch[0]))
    earlier = list(review.newest(before, _EARLIER_SHOWN)) if record["state"] == "ERR" else []
    return render(
        "record.html",
        visit,
        record=record,
        batch=batch,
        earlier=earlier,
        connection=f"{connection}@{run}",
    )


def export(visit: Visit) -> Iterator[str]:
    selection = selection_of(visit)
    return csv_lines(tuple(FIELDS), visit.review().in_order(selection))
