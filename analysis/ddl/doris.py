"""Doris's clauses of CREATE TABLE: key models, merge rules, distribution and properties."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.tree import Node
from analysis.base.types import Kind
from analysis.catalog.keys import key_column
from analysis.catalog.schema import Distribution, Model, Properties, Table, TableColumn
from analysis.ddl.grammar import names
from analysis.ddl.names import check_distinct_columns
from analysis.ddl.nodes import ColumnDef
from analysis.syntax.nodes import TypeName
from analysis.syntax.parser import Parser
from analysis.syntax.printer import name_list, spaced

_NEVER_KEYS = (Kind.FLOAT, Kind.DOUBLE, Kind.TEXT, Kind.JSON, Kind.ARRAY, Kind.BITMAP)
_MODELS = {"DUPLICATE": Model.DUPLICATE, "UNIQUE": Model.UNIQUE, "AGGREGATE": Model.AGGREGATE}

# These would change which rows a table holds, so recording them is not enough.
_UNSUPPORTED_PROPERTIES = ("function_column.", "sequence_mapping.", "partition.retention_count")
_SEQUENCE = "function_column.sequence_col"
_COUNT_PROPERTIES = ("replication_num", "min_load_replica_num")
_COLUMN_PROPERTIES = ("bloom_filter_columns", "row_store_columns", _SEQUENCE)


@dataclass(frozen=True, slots=True)
class KeysDef(Node):
    model: Model
    columns: tuple[str, ...]

    def to_sql(self) -> str:
        return f"{self.model.name} KEY{name_list(self.columns)}"


def keys_clause(parser: Parser) -> KeysDef | None:
    for word, model in _MODELS.items():
        if parser.accept(word, "KEY"):
            keys = KeysDef(model, names(parser))
            if parser.at("CLUSTER", "BY"):
                raise unsupported("CLUSTER BY")
            return keys
    return None


def distribution_clause(parser: Parser) -> Distribution | None:
    if not parser.accept("DISTRIBUTED", "BY"):
        return None
    columns = names(parser) if parser.expect_one("HASH", "RANDOM") == "HASH" else ()
    counted = parser.accept("BUCKETS") and not parser.accept("AUTO")
    return Distribution(columns, parser.integer() if counted else None)


def distribution_sql(distribution: Distribution) -> str:
    return spaced(
        "DISTRIBUTED BY",
        f"HASH{name_list(distribution.columns)}" if distribution.columns else "RANDOM",
        f"BUCKETS {'AUTO' if distribution.buckets is None else distribution.buckets}",
    )


def implied_keys(columns: Sequence[ColumnDef]) -> KeysDef:
    """Without a key clause, merge rules make an AGGREGATE table of the columns that have none."""
    if any(column.merge for column in columns):
        return KeysDef(Model.AGGREGATE, tuple(c.name for c in columns if not c.merge))
    return KeysDef(Model.DUPLICATE, ())


def doris_spelling(written: TypeName) -> TypeName:
    """Two types are of another size in Doris than in MySQL."""
    if written.name == "TEXT":
        return replace(written, name="STRING")
    if written.name == "DECIMAL" and written.length is None:
        return replace(written, length=9)
    return written


def invalid(message: str) -> SqlError:
    """Doris has one number for nearly every fault."""
    return SqlError(Er.UNKNOWN_ERROR, message)


def check_model(table: Table) -> None:
    for column in table.columns:
        _check_merge_rule(table, column)
    if table.model is Model.MYSQL:
        return
    if any(index.unique for index in table.indexes):
        raise invalid("A Doris table has no PRIMARY KEY or UNIQUE index; use the UNIQUE KEY model")
    _check_keys(table)
    if table.distribution is not None:
        _check_distribution(table, table.distribution)
    _check_properties(table, table.properties)
    if sequence := sequence_column(table):
        _check_sequence(table, sequence)


def is_model_key(table: Table, name: str) -> bool:
    return name.lower() in (key.lower() for key in table.model_keys)


def merges_rows(table: Table) -> bool:
    return table.model in (Model.UNIQUE, Model.AGGREGATE)


def sequence_column(table: Table) -> TableColumn | None:
    """Of two rows with the same key, the one with more in this column stays."""
    name = dict(table.properties).get(_SEQUENCE)
    return None if name is None else key_column(table, name)


def with_columns_followed(properties: Properties, new_name: Callable[[str], str]) -> Properties:
    def followed(names: str) -> str:
        return re.sub(r"[^,\s]([^,]*[^,\s])?", lambda match: new_name(match[0]), names)

    return tuple((k, followed(v) if k in _COLUMN_PROPERTIES else v) for k, v in properties)


def _check_keys(table: Table) -> None:
    check_distinct_columns(table.model_keys)
    keys = tuple(key_column(table, name) for name in table.model_keys)
    if merges_rows(table) and not keys:
        raise invalid(f"A table of the {table.model.name} KEY model needs a key column")
    if keys != table.columns[: len(keys)]:
        raise invalid("Key columns must be the first columns of the table, in the same order")
    for key in keys:
        if key.type.kind in _NEVER_KEYS:
            raise invalid(f"Column '{key.name}' is of a type that cannot be a key column")


def _check_merge_rule(table: Table, column: TableColumn) -> None:
    rule, kind = column.merge, column.type.kind
    needs_rule = table.model is Model.AGGREGATE and not is_model_key(table, column.name)
    if needs_rule and rule is None:
        raise invalid(f"Column '{column.name}' of an AGGREGATE KEY table needs a merge rule")
    if rule is None:
        return
    if not needs_rule:
        message = (
            f"only the value columns of an AGGREGATE KEY table have a merge rule such as {rule}"
        )
        raise invalid(f"Column '{column.name}': {message}")
    ordered = kind not in (Kind.JSON, Kind.ARRAY, Kind.BITMAP)
    suits = {
        "SUM": column.type.is_number,
        "MIN": ordered,
        "MAX": ordered,
        "BITMAP_UNION": kind is Kind.BITMAP,
    }
    if not suits.get(rule, True):
        raise invalid(f"The merge rule {rule} does not suit the type of column '{column.name}'")


def _check_distribution(table: Table, distribution: Distribution) -> None:
    if distribution.buckets == 0:
        raise invalid("The number of buckets must be greater than 0")
    if table.model is Model.UNIQUE and not distribution.columns:
        raise invalid("A UNIQUE KEY table cannot be distributed at random")
    check_distinct_columns(distribution.columns)
    for name in distribution.columns:
        key_column(table, name)
        if merges_rows(table) and not is_model_key(table, name):
            raise invalid(f"Distribution column '{name}' is not a key column")


def _check_properties(table: Table, properties: Properties) -> None:
    for name, value in properties:
        if name.startswith(_UNSUPPORTED_PROPERTIES) and name != _SEQUENCE:
            raise unsupported(f"the table property {name}")
        if name in _COUNT_PROPERTIES and not value.removeprefix("-").isdecimal():
            raise invalid(f"The property {name} must be a number, not '{value}'")
        if name in _COLUMN_PROPERTIES:
            for column in filter(None, value.split(",")):
                key_column(table, column.strip())


def _check_sequence(table: Table, column: TableColumn) -> None:
    if table.model is not Model.UNIQUE or is_model_key(table, column.name):
        raise invalid("A sequence column must be a value column of a UNIQUE KEY table")
    if not column.type.is_integer and column.type.kind not in (Kind.DATE, Kind.DATETIME):
        raise invalid(f"The sequence column '{column.name}' must be an integer, DATE or DATETIME")
