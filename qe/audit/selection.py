"""Which records a reviewer wants to see."""

from __future__ import annotations

import dataclasses
import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from qe.audit.records import text_literal

STATES = ("OK", "EOF", "ERR", "UNKNOWN")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _names_among(kind: str) -> str:
    """A name matches whole, or by its last parts: `email`, `customers.email`."""
    matches = "ends_with('.' || lower(name), '.' || lower({0}))"
    return f"list_bool_or([{matches} FOR name IN {{{kind}}}])"


_POSITION = "(split_part({0}, '_', 1)::TIMESTAMP, split_part({0}, '_', 2))"
_CONDITIONS = {
    "user": '"user" = {0}',
    "database": "(db = {0} OR list_bool_or([starts_with(name, {0} || '.') FOR name IN {tables}]))",
    "table": _names_among("tables"),
    "column": _names_among("columns"),
    "since": "time >= {0}::TIMESTAMP",
    "until": "time < {0}::TIMESTAMP",
    "state": "state = {0}",
    "slow": "slow",
    "text": "contains(lower(concat(stmt, executed_stmt)), lower({0}))",
    "digest": "starts_with(sql_digest, {0})",
    "query_id": "query_id = {0}",
    "access": "len({tables}) > 0",
    "connection": "connection_id = {0}::BIGINT",
    "run": "starts_with(query_id, {0})",
    "before": f"(time, query_id) < {_POSITION}",
    "after": f"(time, query_id) > {_POSITION}",
    "without_logins": "(stmt_type <> 'LOGIN' OR state = 'ERR')",
}


@dataclass(frozen=True, slots=True)
class Selection:
    """Records must meet all that is set. Times are in UTC."""

    user: str | None = None
    database: str | None = None  # the current one, or that of a table read or written
    table: str | None = None
    column: str | None = None
    since: dt.datetime | None = None
    until: dt.datetime | None = None
    state: str | None = None
    slow: bool = False
    text: str | None = None
    digest: str | None = None
    query_id: str | None = None
    access: Literal["read", "written"] | None = None  # of the table or column, or else of any
    connection: int | None = None
    run: str | None = None  # how the query ids of one run of the server begin
    before: str | None = None  # a record's `position`
    after: str | None = None
    without_logins: bool = False  # refused ones stay

    def to_sql(self) -> str:
        verbs = [self.access] if self.access else ["read", "written"]
        names = {kind: " || ".join(f"{kind}_{v}" for v in verbs) for kind in ("tables", "columns")}
        conditions = [
            _CONDITIONS[name].format(text_literal(str(value)), **names)
            for name, value in dataclasses.asdict(self).items()
            if value is not None and value is not False
        ]
        return " AND ".join(conditions) or "true"


def position(record: Mapping[str, Any]) -> str:
    """Its place in the order of time. Unlike its number, no record written later can shift it."""
    return f"{record['time'].isoformat()}_{record['query_id']}"


def utc_now() -> dt.datetime:
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


def parse_time(text: str) -> dt.datetime:
    """A moment in ISO 8601, in UTC unless it says otherwise, or an age such as `90m` or `7d`."""
    try:
        if age := re.fullmatch(r"([0-9]+)\s*([smhdw])", text.strip()):
            return utc_now() - dt.timedelta(**{_UNITS[age[2]]: int(age[1])})
        moment = dt.datetime.fromisoformat(text.strip())
        return moment.astimezone(dt.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        examples = "2025-03-01, 2025-03-01T14:30 or an age such as 90m or 7d"
        raise ValueError(f"{text!r} is not a time: write {examples}") from None


def parse_state(text: str) -> str:
    if text.upper() not in STATES:
        raise ValueError(f"{text!r} is not a state: write {', '.join(STATES)}")
    return text.upper()
