"""`portico lineage`."""

import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from fe.errors import CommandError
from fe.lineage_report import Format, printable, report

Dialect = Literal["mysql", "doris", "hive", "spark", "trino", "postgres", "duckdb"]


def command(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Scripts, or folders of *.sql.")],
    schema: Annotated[
        list[Path] | None, Option(metavar="FILE", help="CREATE statements; may be repeated.")
    ] = None,
    database: Annotated[str, Option(help="For names without one, until a USE.")] = "default",
    format: Annotated[Format, Option(help="OpenLineage is one event a line.")] = Format.TABLE,
    sql_dialect: Annotated[Dialect, Option(help="That of the scripts and the schema.")] = "mysql",
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Processes (all cores).")] = None,
) -> None:
    """Show the column lineage of SQL scripts. It needs no server and runs nothing."""
    from qe.lineage.offline import ScriptReader  # slow to import, and --help does not need it

    gc.set_threshold(100_000)  # nearly all that is made is kept, so frequent searches find nothing
    reader = ScriptReader(database, sql_dialect)
    unreadable = 0
    for paths, read in ((schema or [], reader.read_schema), (files, reader.read)):
        for path in _scripts(paths):
            try:
                read(str(path), path.read_text(encoding="utf-8-sig", errors="surrogateescape"))
            except OSError as error:
                print(printable(f"{path}: {error.strerror}"), file=sys.stderr)
                unreadable += 1
    findings = reader.findings(jobs)
    failed = [finding for finding in findings if finding.error]
    for finding in failed:
        place = f"{finding.statement.file}:{finding.statement.line}"
        print(printable(f"{place}: {finding.error}"), file=sys.stderr)
    print(report([finding for finding in findings if finding.edges], format), end="")
    if failed or unreadable:
        raise Exit(1)


def _scripts(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        found = sorted(path.rglob("*.sql")) if path.is_dir() else [path]
        if not found:
            raise CommandError(f"{path} holds no *.sql file")
        yield from found
