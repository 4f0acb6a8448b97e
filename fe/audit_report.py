"""What `portico audit` prints."""

from __future__ import annotations

import collections
import contextlib
import datetime as dt
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb
from rich.cells import set_cell_size

from fe.errors import CommandError
from qe.audit.column_access import ACCESS_FIELDS, UNREAD_FIELDS, ColumnAccess
from qe.audit.export import csv_lines, json_lines, visible
from qe.audit.files import CURRENT, log_files, log_folder, steady_files
from qe.audit.index import Index
from qe.audit.records import FIELDS, lines_sql, records_sql
from qe.audit.review import SUMMARY_FIELDS, Review, Row, connect, damaged_lines
from qe.audit.selection import Selection
from qe.audit.tail import LogTail

_POLL_SECONDS = 0.25
_ON_ONE_LINE = str.maketrans({"\r": "\\u000d", "\n": "\\n", "\t": " "})
_TABLE_FIELDS = (
    *("time", "user", "db", "state", "error_code", "query_time", "return_rows", "affected_rows"),
    *("stmt", "stmt_type", "client_ip"),
)
_RECORD_LAYOUT = "{:<19}  {:<12} {:<12} {:<8} {:>10} {:>9}  {}"
_ACCESS_LAYOUT = "{0:<19}  {1:<14} {5:<8}  {3:<28} {4:<28} {2}"
_UNREAD_LAYOUT = "{2:<19}  {1:<6}  {0}"
_SUMMARY_LAYOUT = "{:<12} {:>9} {:>7} {:>12} {:>10}  {}"


@contextlib.contextmanager
def reading(data_dir: Path) -> Iterator[tuple[list[Path], Path]]:
    """The log's files, and a scratch folder."""
    folder = log_folder(data_dir)
    try:
        if not log_files(folder):
            raise CommandError(
                f"there is no audit log in {folder}; name its folder with --data-dir"
            )
        with (
            steady_files(folder) as files,
            tempfile.TemporaryDirectory(prefix="portico-") as scratch,
        ):
            yield files, Path(scratch)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, duckdb.Error) as error:
        raise CommandError(f"cannot read the audit log: {error}") from error


def report(
    data_dir: Path,
    selection: Selection,
    format: str,
    limit: int | None,
    *,
    follow: bool,
    summary: bool,
) -> None:
    folder = log_folder(data_dir)
    with reading(data_dir) as (files, scratch), connect(scratch) as engine:
        index = Index(folder)
        review = Review(engine, index.records_sql(files, scratch))
        rows: Iterable[Row]
        if follow:
            rows = _followed(engine, LogTail(folder, scratch / "lines"), selection, limit)
        elif summary:
            rows = review.summary(selection, limit)
        elif limit:
            rows = reversed(list(review.newest(selection, limit)))
        else:
            rows = review.in_order(selection, _TABLE_FIELDS if format == "table" else FIELDS)
        sys.stdout.writelines(_lines(rows, format, summary=summary))
        sys.stdout.flush()
        for file in files:
            name = file.name if file.parent == folder else CURRENT
            _report_damage(engine, index.lines_sql([file], scratch), name)


def report_access(data_dir: Path, selection: Selection, format: str, limit: int | None) -> None:
    """Who saw the selection's column, oldest first."""
    column = selection.column or ""
    with _column_access(data_dir) as access:
        rows = list(access.who_saw(column, replace(selection, column=None), limit))[::-1]
        if not rows and not access.origins(column):
            raise CommandError(f"the audit log knows no column {column!r}")
        _print(rows, format, ACCESS_FIELDS, _ACCESS_LAYOUT)
        if any(row["kind"] == "UNKNOWN" for row in rows):
            _remark("UNKNOWN marks records of an earlier release, which cannot tell more")


def report_unread(data_dir: Path, since: dt.datetime, database: str | None, format: str) -> None:
    with _column_access(data_dir) as access:
        prefix = f"{database}." if database else ""
        rows = (row for row in access.unread(since) if row["name"].startswith(prefix))
        _print(rows, format, UNREAD_FIELDS, _UNREAD_LAYOUT)
        if (earliest := access.review.earliest()) and earliest > since:
            _remark(f"the log begins at {earliest:%Y-%m-%d %H:%M:%S}, and knows no earlier read")


@contextlib.contextmanager
def _column_access(data_dir: Path) -> Iterator[ColumnAccess]:
    with reading(data_dir) as (files, scratch), connect(scratch) as engine:
        records = Index(log_folder(data_dir)).records_sql(files, scratch)
        yield ColumnAccess(Review(engine, records), data_dir)


def _print(rows: Iterable[Row], format: str, fields: Sequence[str], layout: str) -> None:
    if format == "json":
        lines = json_lines(rows)
    elif format == "csv":
        lines = csv_lines(fields, rows)
    else:
        lines = _table(layout, fields, ([_cell(row[name]) for name in fields] for row in rows))
    sys.stdout.writelines(lines)
    sys.stdout.flush()


def _cell(value: object) -> object:
    return value.isoformat(" ", "seconds") if isinstance(value, dt.datetime) else value or "-"


def _remark(text: str) -> None:
    print(f"portico: {text}", file=sys.stderr)


def _followed(
    engine: duckdb.DuckDBPyConnection, tail: LogTail, selection: Selection, limit: int | None
) -> Iterator[Row]:
    def additions() -> Iterator[Row]:
        for _, lines in tail.additions():
            yield from Review(engine, records_sql([lines])).in_order(selection)
            _report_damage(engine, lines_sql([lines]), "the audit log")

    yield from collections.deque(additions(), limit) if limit else additions()
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            sys.stdout.flush()
            time.sleep(_POLL_SECONDS)
            yield from additions()


def _report_damage(engine: duckdb.DuckDBPyConnection, source: str, name: str) -> None:
    if count := damaged_lines(engine, source):
        lines = "line" if count == 1 else "lines"
        _remark(f"skipped {count} torn or unreadable {lines} in {name}")


def _lines(rows: Iterable[Row], format: str, *, summary: bool) -> Iterator[str]:
    if format == "json":
        return json_lines(rows)
    if format == "csv":
        return csv_lines(SUMMARY_FIELDS if summary else tuple(FIELDS), rows)
    if summary:
        heading = ("digest", "count", "errors", "total ms", "p95 ms", "statement")
        return _table(_SUMMARY_LAYOUT, heading, map(_summary_cells, rows))
    titles = ("time (UTC)", "user", "db", "state", "ms", "rows", "statement")
    return _table(_RECORD_LAYOUT, titles, map(_record_cells, rows))


def _record_cells(row: Row) -> Sequence[object]:
    return (
        row["time"].isoformat(" ", "seconds"),
        row["user"],
        row["db"],
        f"{row['state']} {row['error_code'] or ''}",
        f"{row['query_time'] or 0:.1f}",
        row["return_rows"] or row["affected_rows"],
        row["stmt"] or f"({row['stmt_type']} from {row['client_ip']})",
    )


def _summary_cells(row: Row) -> Sequence[object]:
    times = (f"{row[name] or 0:.1f}" for name in ("total_ms", "p95_ms"))
    return (str(row["sql_digest"])[:12], row["count"], row["errors"], *times, row["stmt"])


def _table(layout: str, titles: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """One line a row, so that it streams. On a terminal a line is cut to fit."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    yield layout.format(*titles) + "\n"
    for cells in rows:
        line = visible(layout.format(*map(str, cells))).translate(_ON_ONE_LINE)
        fitted = set_cell_size(line, width - 1) if width else line
        yield line + "\n" if fitted.startswith(line) else fitted + "…\n"
