"""From a page's parameters to a selection of records, and why one selects none."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator

from fe.console.rendering import BadRequest, Visit
from qe.audit.review import Review
from qe.audit.selection import Selection, parse_state, parse_time, utc_now

# By a parameter's name, which is also that of its field in `Selection`.
TITLES = {
    "user": "User",
    "database": "Database",
    "table": "Table",
    "column": "Column",
    "text": "Statement holds",
    "since": "Since",
    "until": "Until",
    "connection": "Connection",
    "digest": "Shape",
    "access": "Access",
    "state": "Outcome",
    "slow": "Slow",
}


def selection_of(visit: Visit) -> Selection:
    get = visit.get
    connection = re.fullmatch("(?:([0-9]{1,18})(?:@([0-9a-f]+))?)?", get("connection"))
    if connection is None:
        raise BadRequest(f"{get('connection')!r} is not a connection: write its number.")
    if get("access") not in ("", "read", "written"):
        raise BadRequest("Access is either read or written.")
    try:
        selection = Selection(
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
            access="read" if get("access") == "read" else "written" if get("access") else None,
            connection=int(connection[1]) if connection[1] else None,
            run=connection[2],
            without_logins=not get("logins"),
        )
    except ValueError as error:
        raise BadRequest(f"{error}.") from None
    if selection.since and selection.until and selection.since >= selection.until:
        since, until = (at.isoformat(" ", "seconds") for at in (selection.since, selection.until))
        raise BadRequest(f"Since ({since}) must be earlier than Until ({until}).")
    return selection


def position_in(visit: Visit, name: str) -> str | None:
    """The parameter `before` or `after`, which the links to other pages set."""
    if not visit.get(name):
        return None
    moment, _, query_id = visit.get(name).partition("_")
    try:
        return f"{parse_time(moment).isoformat()}_{query_id}"
    except ValueError:
        raise BadRequest("This is no link to a page of records.") from None


def reasons_for_none(visit: Visit, selection: Selection, review: Review) -> Iterator[str]:
    """The filters that no record meets even alone, as is so for a misspelt name."""
    if selection.since and selection.since > utc_now():
        yield "Since lies in the future. Times are in UTC."
        selection = dataclasses.replace(selection, since=None)
    for name, title in TITLES.items():
        value = getattr(selection, name)
        if value and not review.count(Selection(**{name: value})):
            shown = "" if value is True else f" “{visit.get(name)}”"
            yield f"No record that you may see meets {title}{shown}, whatever the other filters."
