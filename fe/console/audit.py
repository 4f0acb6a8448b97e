"""`/audit`: the records that meet some filters, each one in full, and all of them as CSV."""

from __future__ import annotations

import re
from collections.abc import Iterator

from aiohttp import web

from fe.console.rendering import BadRequest, Visit, render
from qe.audit.export import csv_lines
from qe.audit.records import FIELDS
from qe.audit.selection import STATES, Selection, parse_state, parse_time, utc_now

_PAGE_SIZE = 50
_BATCH_REACH = 100


def list_page(visit: Visit) -> str:
    selection, page = _selection(visit), visit.get("page") or "1"
    if not re.fullmatch("[1-9][0-9]{0,8}", page):
        raise BadRequest("Pages are numbered from 1.")
    review, skipped = visit.review(), (int(page) - 1) * _PAGE_SIZE
    return render(
        "audit.html",
        visit,
        states=STATES,
        page=int(page),
        skipped=skipped,
        until=selection.until or utc_now(),
        count=review.count(selection),
        records=list(review.newest(selection, _PAGE_SIZE, skipped)),
        shapes=list(review.summary(selection, 5)),
    )


def record_page(visit: Visit) -> str:
    review = visit.review()
    record = next(review.newest(Selection(query_id=visit.get("query_id")), 1), None)
    if record is None:
        raise BadRequest("There is no such record among those you may see.", web.HTTPNotFound)
    batch = list(review.batch(record, _BATCH_REACH))
    return render("record.html", visit, record=record, batch=batch)


def export(visit: Visit) -> Iterator[str]:
    selection = _selection(visit)
    return csv_lines(tuple(FIELDS), visit.review().in_order(selection))


def _selection(visit: Visit) -> Selection:
    get = visit.get
    try:
        return Selection(
            user=get("user") or None,
            database=get("database") or None,
            table=get("table") or None,
            column=get("column") or None,
            since=parse_time(get("since")) if get("since") else None,
            until=parse_time(get("until")) if get("until") else None,
            state=parse_state(get("state")) if get("state") else None,
            slow=bool(get("slow")),
            text=get("text") or None,
            digest=get("digest") or None,
            without_logins=not get("logins"),
        )
    except ValueError as error:
        raise BadRequest(f"{error}.") from None
