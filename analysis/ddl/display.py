"""Definitions as text, in MySQL's layout, which mysqldump, SQLAlchemy and JDBC parse."""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.collations import CHARSETS, COLLATIONS
from analysis.base.types import BINARY, DEFAULT_COLLATION, Kind, SqlType
from analysis.binder.constants import given_value
from analysis.binder.views import expand_view
from analysis.catalog.schema import (
    PRIMARY,
    Check,
    Database,
    ForeignKey,
    Index,
    IndexPart,
    Model,
    Storage,
    Table,
    TableColumn,
    View,
)
from analysis.ddl.columns import implied_column, now_sql
from analysis.ddl.display_expressions import expression_text
from analysis.ddl.doris import distribution_sql
from analysis.ddl.expressions import computed_default
from analysis.ddl.nodes import comment_sql, properties_sql
from analysis.ddl.partitions.display import doris_clause, mysql_clause
from analysis.syntax.declared_types import describe
from analysis.syntax.nodes import ColumnName, Select
from analysis.syntax.parser import parse_expression, parse_query
from analysis.syntax.printer import name_list, quote_name, quote_string, spaced
from analysis.values.numbers import format_float
from analysis.values.temporal import in_zone
from analysis.values.zones import UTC

__all__ = [
    "create_database_sql",
    "create_table_sql",
    "create_view_sql",
    "default_text",
    "expression_text",
    "extra_text",
    "view_columns",
]

_MYSQL_DEFAULT_COLLATION = "utf8mb4_0900_ai_ci"


def view_columns(analyzer: Analyzer, view: View) -> tuple[TableColumn, ...]:
    columns = enumerate(expand_view(analyzer, view).columns, 1)
    return tuple(replace(implied_column(c), id=id, on_update_now=False) for id, c in columns)


# Columns


def _defaults_to_now(column: TableColumn) -> bool:
    return column.default == now_sql(column.type)


def _constant(column: TableColumn, zone: str) -> str | bytes:
    type, sql = column.type, column.default or ""
    if type.kind is Kind.BIT:
        return f"b'{int(sql):b}'"
    if type.kind is Kind.YEAR:
        return sql.zfill(4)
    if type.is_number:
        text = format_float(float(sql), type) if type.is_float else sql
        width = type.length + bool(type.scale) if type.kind is Kind.DECIMAL else type.display_width
        return text.zfill(width or 0) if type.zerofill else text
    value = given_value(parse_expression(sql))
    if type.kind is Kind.TIMESTAMP:
        return in_zone(str(value), zone)
    return value if isinstance(value, bytes) else str(value)


def default_text(column: TableColumn, zone: str) -> str | None:
    """As COLUMN_DEFAULT and SHOW COLUMNS give it."""
    if column.default is None or _defaults_to_now(column):
        return column.default
    if expression := computed_default(column):
        return expression_text(expression)
    value = _constant(column, zone)
    if isinstance(value, bytes):
        digits = value.rstrip(b"\0").hex().upper()
        return f"0x{digits}" if value else ""
    return value


def extra_text(column: TableColumn) -> str:
    """As EXTRA and SHOW COLUMNS give it."""
    return spaced(
        column.auto_increment and "auto_increment",
        (_defaults_to_now(column) or computed_default(column)) and "DEFAULT_GENERATED",
        column.on_update_now and f"on update {now_sql(column.type)}",
        column.generated and f"{'STORED' if column.stored else 'VIRTUAL'} GENERATED",
        column.invisible and "INVISIBLE",
        column.merge,
    )


def _default_sql(column: TableColumn, zone: str) -> str | None:
    if column.default is None:
        silent = column.generated or column.auto_increment or column.type.kind is Kind.TEXT
        return None if silent or not column.type.nullable else "NULL"
    if expression := computed_default(column):
        return f"({expression_text(expression)})"
    if _defaults_to_now(column) or column.type.kind is Kind.BIT:
        return default_text(column, zone)
    value = _constant(column, zone)
    if isinstance(value, str):
        return quote_string(value)
    return quote_string(value.decode()) if value.isascii() else f"0x{value.hex().upper()}"


def _is_primary_collation(collation: str) -> bool:
    return CHARSETS[COLLATIONS[collation].charset].default_collation == collation


def _collation_sql(table: Table, column: TableColumn) -> str:
    collation = column.type.collation
    if collation is None or collation == BINARY:
        return ""
    if column.explicit_collation or collation != table.collation:
        return f"CHARACTER SET {COLLATIONS[collation].charset} COLLATE {collation}"
    silent = _is_primary_collation(collation) or table.model is not Model.MYSQL
    return "" if silent else f"COLLATE {collation}"


def _type_sql(table: Table, type: SqlType) -> str:
    text = describe(type)
    if table.model is Model.MYSQL:
        return text
    return text.replace("longtext", "string") if not type.members else text


def _column_sql(table: Table, column: TableColumn, zone: str) -> str:
    type, default = column.type, _default_sql(column, zone)
    return spaced(
        quote_name(column.name),
        _type_sql(table, type),
        _collation_sql(table, column),
        column.merge,
        column.generated and f"GENERATED ALWAYS AS ({expression_text(column.generated)})",
        column.generated and ("STORED" if column.stored else "VIRTUAL"),
        (type.kind is Kind.TIMESTAMP and "NULL") if type.nullable else "NOT NULL",
        default and f"DEFAULT {default}",
        column.on_update_now and f"ON UPDATE {now_sql(type)}",
        column.auto_increment and "AUTO_INCREMENT",
        column.invisible and "/*!80023 INVISIBLE */",
        comment_sql(column.comment),
    )


# Keys and constraints


def _part_sql(part: IndexPart) -> str:
    key = f"({expression_text(part.expression)})" if part.expression else quote_name(part.column)
    return spaced(f"{key}({part.prefix})" if part.prefix else key, part.descending and "DESC")


def _index_sql(table: Table, index: Index) -> str:
    word = "KEY" if table.model is Model.MYSQL else "INDEX"
    head = spaced(index.unique and "UNIQUE", word, quote_name(index.name))
    return spaced(
        "PRIMARY KEY" if index.name == PRIMARY else head,
        f"({','.join(map(_part_sql, index.parts))})",
        index.method and f"USING {index.method}",
        properties_sql(index.properties),
        comment_sql(index.comment),
        index.invisible and "/*!80000 INVISIBLE */",
    )


def _foreign_key_sql(table: Table, key: ForeignKey) -> str:
    database = (
        "" if key.parent_database == table.database else f"{quote_name(key.parent_database)}."
    )
    return spaced(
        f"CONSTRAINT {quote_name(key.name)} FOREIGN KEY {name_list(key.columns)}",
        f"REFERENCES {database}{quote_name(key.parent_table)} {name_list(key.parent_columns)}",
        key.on_delete != "NO ACTION" and f"ON DELETE {key.on_delete}",
        key.on_update != "NO ACTION" and f"ON UPDATE {key.on_update}",
    )


def _check_sql(check: Check) -> str:
    return spaced(
        f"CONSTRAINT {quote_name(check.name)} CHECK ({expression_text(check.condition)})",
        not check.enforced and "/*!80016 NOT ENFORCED */",
    )


# Whole objects


def _names_collation(collation: str) -> bool:
    return collation == _MYSQL_DEFAULT_COLLATION or not _is_primary_collation(collation)


def create_table_sql(table: Table, next_value: int = 1, zone: str = UTC) -> str:
    """`next_value` is that of its AUTO_INCREMENT column."""
    elements = (
        *(_column_sql(table, column, zone) for column in table.columns),
        *(_index_sql(table, index) for index in table.indexes),
        *(_foreign_key_sql(table, key) for key in table.foreign_keys),
        *map(_check_sql, table.checks),
    )
    temporary = table.storage is Storage.TEMPORARY and "TEMPORARY"
    head = spaced("CREATE", temporary, "TABLE", quote_name(table.name))
    counter = next_value > 1 and f"AUTO_INCREMENT={next_value}"
    start = head + " (\n  " + ",\n  ".join(elements) + spaced(f"\n) ENGINE={table.engine}", counter)
    lines = (
        _mysql_ending(table, start) if table.model is Model.MYSQL else _doris_ending(table, start)
    )
    return "\n".join(line for line in lines if line)


def _charset_options(table: Table) -> str:
    return spaced(
        f"DEFAULT CHARSET={COLLATIONS[table.collation].charset}",
        _names_collation(table.collation) and f"COLLATE={table.collation}",
    )


def _mysql_ending(table: Table, start: str) -> list[str]:
    recorded = dict(table.options)
    connection = recorded.pop("CONNECTION", "")
    options = spaced(
        start,
        _charset_options(table),
        *(f"{name}={value}" for name, value in recorded.items()),
        table.comment and f"COMMENT={quote_string(table.comment)}",
        connection and f"CONNECTION={quote_string(connection)}",
    )
    return [options, mysql_clause(table) if table.partitioning else ""]


def _doris_ending(table: Table, start: str) -> list[str]:
    return [
        spaced(start, table.collation != DEFAULT_COLLATION and _charset_options(table)),
        f"{table.model.name} KEY{name_list(table.model_keys)}" if table.model_keys else "",
        comment_sql(table.comment),
        doris_clause(table, table.partitioning) if table.partitioning else "",
        distribution_sql(table.distribution) if table.distribution else "",
        properties_sql(table.properties),
    ]


def create_view_sql(view: View) -> str:
    return spaced(
        f"CREATE ALGORITHM={view.algorithm} DEFINER={'@'.join(map(quote_name, view.definer))}",
        f"SQL SECURITY {'INVOKER' if view.invoker_rights else 'DEFINER'}",
        f"VIEW {quote_name(view.name)}",
        _labels(view) != view.column_names and f"({','.join(map(quote_name, view.column_names))})",
        f"AS {view.definition}",
        view.check_option != "NONE" and f"WITH {view.check_option} CHECK OPTION",
    )


def _labels(view: View) -> tuple[str | None, ...]:
    """The names that the definition alone would give the columns, where that is plain to see."""
    query = parse_query(view.definition)
    items = query.items if isinstance(query, Select) else ()
    return tuple(
        i.alias or (i.expr.name if isinstance(i.expr, ColumnName) else None) for i in items
    )


def create_database_sql(database: Database, if_not_exists: bool) -> str:
    collation = database.collation
    charset = spaced(
        f"DEFAULT CHARACTER SET {COLLATIONS[collation].charset}",
        _names_collation(collation) and f"COLLATE {collation}",
    )
    return spaced(
        "CREATE DATABASE",
        if_not_exists and "/*!32312 IF NOT EXISTS*/",
        quote_name(database.name),
        f"/*!40100 {charset} */ /*!80016 DEFAULT ENCRYPTION='N' */",
        properties_sql(database.properties),
    )
