"""The formats of `portico lineage`."""

from __future__ import annotations

import enum
import json
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from analysis.inspection.lineage.edges import Edge, EdgeKind, Nature, Place

if TYPE_CHECKING:
    from qe.lineage.offline import Finding

_FIELDS = ("file", "line", "target_table", "target_column", "source", "kind")


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    GRAPHVIZ = "graphviz"
    OPENLINEAGE = "openlineage"


def report(findings: Sequence[Finding], format: Format, namespace: str) -> str:
    writers: dict[Format, Callable[[Sequence[Finding]], Iterable[str]]] = {
        Format.TABLE: _table,
        Format.JSON: _json,
        Format.GRAPHVIZ: _graphviz,
        Format.OPENLINEAGE: lambda findings: _openlineage(findings, namespace),
    }
    return "".join(f"{line}\n" for line in writers[format](findings))


def printable(text: str) -> str:
    """A name in a script must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _rows(findings: Sequence[Finding]) -> list[tuple[object, ...]]:
    return [
        (finding.statement.file, finding.statement.line, *edge.as_row())
        for finding in findings
        for edge in finding.edges
    ]


def _table(findings: Sequence[Finding]) -> Iterable[str]:
    rows = [
        ["NULL" if cell is None else printable(str(cell)) for cell in row]
        for row in (_FIELDS, *_rows(findings))
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        yield "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip()


def _json(findings: Sequence[Finding]) -> Iterable[str]:
    rows = (json.dumps(dict(zip(_FIELDS, row, strict=True))) for row in _rows(findings))
    return ["[", ",\n".join(rows), "]"]


def _table_of(place: Place, finding: Finding) -> str:
    """A SELECT's result is named after where it stands."""
    statement = finding.statement
    return (
        f"{statement.file}:{statement.line}" if place.nature is Nature.RESULT else place.table_name
    )


def _graphviz(findings: Sequence[Finding]) -> Iterable[str]:
    def quoted(text: str) -> str:
        return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'

    tables: dict[str, dict[str, str]] = {}
    arrows: dict[str, None] = {}

    def node(place: Place, finding: Finding) -> str:
        table = _table_of(place, finding)
        return tables.setdefault(table, {}).setdefault(
            place.column, quoted(f"{table}.{place.column}")
        )

    for finding in findings:
        for edge in finding.edges:
            target = node(edge.target, finding)
            if edge.source is not None:
                style = "" if edge.kind is EdgeKind.DIRECT else " [style=dashed]"
                arrows[f"  {node(edge.source, finding)} -> {target}{style};"] = None
    yield "digraph lineage {\n  rankdir=LR;\n  node [shape=box];"
    for number, (table, columns) in enumerate(tables.items()):
        yield f"  subgraph cluster_{number} {{\n    label={quoted(table)};"
        yield from (f"    {name} [label={quoted(column)}];" for column, name in columns.items())
        yield "  }"
    yield from arrows
    yield "}"


def _openlineage(findings: Sequence[Finding], namespace: str) -> Iterable[str]:
    from qe.lineage.openlineage import Events

    events, now = Events(namespace), time.time()
    for finding in findings:
        outputs: dict[str, list[Edge]] = {}
        for edge in finding.edges:
            outputs.setdefault(_table_of(edge.target, finding), []).append(edge)
        job = f"{finding.statement.file}:{finding.statement.line}"
        yield json.dumps(events.event(job, str(uuid.uuid4()), now, outputs, finding.tables))
