"""Partitions as SHOW CREATE TABLE, SHOW PARTITIONS and information_schema print them."""

from __future__ import annotations

from collections.abc import Sequence

from analysis.base.types import SqlType
from analysis.binder.constants import literal_for
from analysis.binder.partitions import key_types
from analysis.catalog.keys import HASHED, partitioning_of
from analysis.catalog.schema import Partition, Partitioning, Point, Table
from analysis.ddl.display_expressions import expression_text
from analysis.syntax.keywords import RESERVED
from analysis.syntax.printer import quote_name, quote_string, spaced, to_sql


def _name(name: str) -> str:
    plain = name.isascii() and name.isidentifier() and name.upper() not in RESERVED
    return name if plain else quote_name(name)


def _value(text: str | None, type: SqlType) -> str:
    return "NULL" if text is None else to_sql(literal_for(text, type))


def _bound(point: Point, types: Sequence[SqlType]) -> list[str]:
    values = [
        _value(text, type) for text, type in zip(point, types, strict=False) if text is not None
    ]
    return values + ["MAXVALUE"] * (len(types) - len(point))


def _members(partition: Partition, types: Sequence[SqlType], separator: str) -> str:
    points = sorted(partition.values, key=lambda point: point != (None,))
    members = (separator.join(map(_value, point, types)) for point in points)
    return separator.join(f"({member})" if len(types) > 1 else member for member in members)


def description(table: Table, partition: Partition) -> str | None:
    """PARTITION_DESCRIPTION of information_schema."""
    partitioning = partitioning_of(table)
    types = key_types(table, partitioning)
    if partitioning.method in HASHED:
        return None
    return _members(partition, types, ",") or ",".join(_bound(partition.upper, types))


def mysql_clause(table: Table) -> str:
    partitioning = partitioning_of(table)
    partitions = partitioning.partitions
    if partitioning.by_columns or partitioning.method == "KEY":
        names = ",".join(_name(sql[1:-1].replace("``", "`")) for sql in partitioning.expressions)
        keys = f" COLUMNS({names})" if partitioning.by_columns else f"({names})"
    else:
        keys = f"({expression_text(partitioning.expressions[0])})"
    head = spaced("PARTITION BY", partitioning.linear and "LINEAR", partitioning.method, keys)
    unnamed = all((p.name, p.comment) == (f"p{n}", "") for n, p in enumerate(partitions))
    if partitioning.method in HASHED and unnamed:
        body = f"PARTITIONS {len(partitions)}"
    else:
        body = "(" + ",\n ".join(_mysql_partition(table, each) for each in partitions) + ")"
    return f"/*!{50500 if partitioning.by_columns else 50100} {head}\n{body} */"


def _mysql_partition(table: Table, partition: Partition) -> str:
    partitioning, values = partitioning_of(table), description(table, partition)
    bare = values == "MAXVALUE" and not partitioning.by_columns
    return spaced(
        f"PARTITION {_name(partition.name)}",
        partitioning.method == "LIST" and f"VALUES IN ({values})",
        partitioning.method == "RANGE" and f"VALUES LESS THAN {values if bare else f'({values})'}",
        partition.comment and f"COMMENT = {quote_string(partition.comment)}",
        f"ENGINE = {table.engine}",
    )


def doris_values(table: Table, partition: Partition) -> str:
    """What follows VALUES."""
    types = key_types(table, partitioning_of(table))
    if partition.values:
        return f"IN ({_members(partition, types, ', ')})"
    upper = ", ".join(_bound(partition.upper, types))
    if partition.lower is None:
        return f"LESS THAN ({upper})"
    return f"[({', '.join(_bound(partition.lower, types))}), ({upper}))"


def doris_clause(table: Table, partitioning: Partitioning) -> str:
    keys = ", ".join(partitioning.expressions)
    if partitioning.unit:
        keys = f"date_trunc({keys}, '{partitioning.unit.lower()}')"
    head = spaced(partitioning.automatic and "AUTO", f"PARTITION BY {partitioning.method} ({keys})")
    lines = (
        f"PARTITION {_name(p.name)} VALUES {doris_values(table, p)}"
        for p in partitioning.partitions
    )
    return head + "\n(" + ",\n ".join(lines) + ")"
