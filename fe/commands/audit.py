"""`portico audit`."""

import enum
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from fe.configuration import load_settings
from fe.errors import CommandError
from qe.audit.selection import Selection, parse_state, parse_time


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


_TIME = "UTC, as 2025-03-01 or 2025-03-01T14:30, or an age such as 90m or 7d."


def command(
    data_dir: Annotated[str | None, Option(metavar="DIR", help="The data folder (data).")] = None,
    conf: Annotated[Path | None, Option(metavar="FILE", help="Settings that name it.")] = None,
    user: Annotated[str | None, Option(help="Only this user's.")] = None,
    database: Annotated[str | None, Option("--database", "--db", help="In or on it.")] = None,
    table: Annotated[str | None, Option(help="Read or written: t or db.t.")] = None,
    column: Annotated[str | None, Option(help="Read or written: c, t.c or db.t.c.")] = None,
    since: Annotated[str | None, Option(metavar="TIME", help=_TIME)] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Before this time.")] = None,
    state: Annotated[str | None, Option(help="OK, EOF (a result set) or ERR.")] = None,
    slow: Annotated[bool, Option("--slow", help="Over qe_slow_log_ms.")] = False,
    text: Annotated[str | None, Option(help="The statement holds this text.")] = None,
    digest: Annotated[str | None, Option(help="Of this shape, from --summary.")] = None,
    limit: Annotated[
        int | None, Option(min=1, max=2**31, metavar="N", help="The newest or costliest N.")
    ] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Then wait for new records.")] = False,
    summary: Annotated[bool, Option("--summary", help="A line for each statement shape.")] = False,
    format: Annotated[Format, Option(help="JSON is one object a line.")] = Format.TABLE,
) -> None:
    """Review the audit log, whether or not the server runs."""
    if follow and summary:
        raise CommandError("--follow and --summary cannot be used together")
    try:
        selection = Selection(
            user=user,
            database=database,
            table=table,
            column=column,
            since=parse_time(since) if since else None,
            until=parse_time(until) if until else None,
            state=parse_state(state) if state else None,
            slow=slow,
            text=text,
            digest=digest,
        )
    except ValueError as error:
        raise CommandError(str(error)) from None
    settings = load_settings(conf, os.environ, {"data_dir": data_dir})

    from fe.audit_report import report  # the engine is slow to import, and --help does not need it

    report(settings.data_dir, selection, format, limit, follow=follow, summary=summary)
