"""`portico audit`."""

import enum
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from fe.configuration import load_settings
from fe.errors import CommandError
from qe.audit.chain import Head, Key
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
    state: Annotated[str | None, Option(help="OK, EOF (a result set), ERR, UNKNOWN.")] = None,
    slow: Annotated[bool, Option("--slow", help="Over qe_slow_log_ms.")] = False,
    text: Annotated[str | None, Option(help="The statement holds this text.")] = None,
    digest: Annotated[str | None, Option(help="Of this shape, from --summary.")] = None,
    limit: Annotated[
        int | None, Option(min=1, max=2**31, metavar="N", help="The newest or costliest N.")
    ] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Then wait for new records.")] = False,
    summary: Annotated[bool, Option("--summary", help="A line for each statement shape.")] = False,
    copies: Annotated[
        bool, Option("--copies", help="Who saw --column's data, also in views and copies.")
    ] = False,
    unread_since: Annotated[
        str | None, Option(metavar="TIME", help="The tables and columns not read since then.")
    ] = None,
    verify: Annotated[bool, Option("--verify", help="Check the hashes; print the head.")] = False,
    head: Annotated[str | None, Option(help="One that --verify printed earlier.")] = None,
    key_file: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A key besides audit_key_file.")
    ] = None,
    format: Annotated[Format, Option(help="JSON is one object a line.")] = Format.TABLE,
) -> None:
    """Review the audit log, whether or not the server runs."""
    modes = {"--follow": follow, "--summary": summary, "--copies": copies, "--verify": verify}
    chosen = [name for name, given in (modes | {"--unread-since": unread_since}).items() if given]
    if len(chosen) > 1:
        raise CommandError(f"{chosen[0]} and {chosen[1]} cannot be used together")
    if copies and not column:
        raise CommandError("--copies needs --column")
    if (head is not None or key_file) and not verify:
        raise CommandError("--head and --key-file need --verify")
    settings = load_settings(conf, os.environ, {"data_dir": data_dir})
    try:
        earlier = None if head is None else Head.parse(head)
        key_files = [settings.audit_key_file, *(key_file or ())] if verify else []
        keys = [Key.read(path) for path in key_files if path]
        unread = parse_time(unread_since) if unread_since else None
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
    if verify and (limit or format is not Format.TABLE or selection != Selection()):
        raise CommandError("--verify checks the whole log: it takes no filter, limit or format")
    if unread and (limit or selection != Selection(database=database)):
        raise CommandError("--unread-since takes no limit, and no filter but --database")

    from fe import audit_report  # the engine is slow to import, and --help does not need it

    folder = settings.data_dir
    if verify:
        from fe.audit_verdict import report_chain

        report_chain(folder, keys, earlier)
    elif unread:
        audit_report.report_unread(folder, unread, database, format)
    elif copies:
        audit_report.report_access(folder, selection, format, limit)
    else:
        audit_report.report(folder, selection, format, limit, follow=follow, summary=summary)
