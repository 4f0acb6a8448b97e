"""What `portico audit` prints."""

from __future__ import annotations

import collections
import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import duckdb
from rich.cells import set_cell_size

from fe.errors import CommandError
from qe.audit.export import csv_lines, json_lines, visible
from qe.audit.files import CURRENT, log_files, log_folder, steady_files
from qe.audit.records import FIELDS, records_sql
from qe.audit.review import SUMMARY_FIELDS, Review, Row, connect, damaged_lines
from qe.audit.selection import Selection
from qe.audit.tail import LogTail

_POLL_SECONDS = 0.25
_RECORD_LAYOUT = "{:<19}  {:<12} {:<12} {:<8} {:>10} {:>9}  {}"
_SUMMARY_LAYOUT = "{:<12} {:>9} {:>7} {:>12} {:>10}  {}"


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
    try:
        if not log_files(folder):
            raise CommandError(
                f"there is no audit log in {folder}; name its folder with --data-dir"
            )
        with (
            steady_files(folder) as files,
            tempfile.TemporaryDirectory(prefix="portico-") as scratch,
            connect(Path(scratch)) as engine,
        ):
            review = Review(engine, records_sql(files))
            rows: Iterable[Row]
            if follow:
                rows = _followed(engine, LogTail(folder, Path(scratch, "lines")), selection, limit)
            elif summary:
                rows = review.summary(selection, limit)
            elif limit:
                rows = reversed(list(review.newest(selection, limit)))
            else:
                rows = review.in_order(selection)
            sys.stdout.writelines(_lines(rows, format, summary=summary))
            sys.stdout.flush()
            for file in files:
                _report_damage(engine, file, file.name if file.parent == folder else CURRENT)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, duckdb.Error) as error:
        raise CommandError(f"cannot read the audit log: {error}") from error


def _followed(
    engine: duckdb.DuckDBPyConnection, tail: LogTail, selection: Selection, limit: int | None
) -> Iterator[Row]:
    def additions() -> Iterator[Row]:
        for _, lines in tail.additions():
            yield from Review(engine, records_sql([lines])).in_order(selection)
            _report_damage(engine, lines, "the audit log")

    yield from collections.deque(additions(), limit) if limit else additions()
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            sys.stdout.flush()
            time.sleep(_POLL_SECONDS)
            yield from additions()


def _report_damage(engine: duckdb.DuckDBPyConnection, file: Path, name: str) -> None:
    if count := damaged_lines(engine, file):
        lines = "line" if count == 1 else "lines"
        print(f"portico: skipped {count} torn or unreadable {lines} in {name}", file=sys.stderr)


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
        line = visible(layout.format(*map(str, cells))).replace("\n", "\\n").replace("\t", " ")
        fitted = set_cell_size(line, width - 1) if width else line
        yield line + "\n" if fitted.startswith(line) else fitted + "…\n"
