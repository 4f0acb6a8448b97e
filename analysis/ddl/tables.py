"""Putting a table together, and the rules that hold for it as a whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import PRIMARY, Check, ForeignKey, Model, Table, TableColumn
from analysis.ddl import expressions
from analysis.ddl.checks import add_checks, verify_check
from analysis.ddl.doris import check_model, with_columns_followed
from analysis.ddl.expressions import computed_default, with_columns_renamed
from analysis.ddl.foreign_keys import add_foreign_keys, following
from analysis.ddl.indexes import add_indexes, find_index, settle_indexes, starts_with
from analysis.ddl.names import check_distinct_columns
from analysis.ddl.nodes import ColumnDef, Element
from analysis.ddl.partitions.definition import check_partitioned_table
from analysis.ddl.partitions.dynamic import with_dynamic_partitions

MAX_COLUMNS = 4096
C = TypeVar("C", Check, ForeignKey)


def complete(analyzer: Analyzer, table: Table, elements: Sequence[Element]) -> Table:
    """Add the constraints among the elements to a table that has its columns, and check it all."""
    _check_columns(table)
    table = settle_indexes(analyzer, add_indexes(analyzer, table, elements))
    _check_primary_key(table, elements)
    _check_auto_increment(table)
    table = add_checks(analyzer, add_foreign_keys(analyzer, table, elements), elements)
    for position, column in enumerate(table.columns):
        _check_computed(analyzer, table, column, position)
    for check in table.checks:
        verify_check(analyzer, table, check)
    check_model(table)
    check_partitioned_table(table)
    table = with_dynamic_partitions(analyzer, table)
    # Stored expressions spell each column as the table does.
    return rename_columns(table, {column.name.lower(): column.name for column in table.columns})


def _check_columns(table: Table) -> None:
    if len(table.columns) > MAX_COLUMNS:
        raise SqlError(Er.TOO_MANY_FIELDS, "Too many columns")
    check_distinct_columns(column.name for column in table.columns)
    if all(column.invisible for column in table.columns):
        message = "A table must have at least one visible column."
        raise SqlError(Er.TABLE_MUST_HAVE_A_VISIBLE_COLUMN, message)


def _check_primary_key(table: Table, elements: Sequence[Element]) -> None:
    primary = find_index(table, PRIMARY)
    keys = {part.column for part in primary.parts} if primary else set()
    if any(
        isinstance(each, ColumnDef) and each.nullable and each.name in keys for each in elements
    ):
        message = (
            "All parts of a PRIMARY KEY must be NOT NULL; if you need NULL in a key, use UNIQUE"
        )
        raise SqlError(Er.PRIMARY_CANT_HAVE_NULL, f"{message} instead")


def _check_auto_increment(table: Table) -> None:
    names = [column.name for column in table.columns if column.auto_increment]
    is_key = table.model is not Model.MYSQL or any(starts_with(i, names) for i in table.indexes)
    if len(names) > 1 or (names and not is_key):
        message = "there can be only one auto column and it must be defined as a key"
        raise SqlError(Er.WRONG_AUTO_KEY, f"Incorrect table definition; {message}")


def _check_computed(analyzer: Analyzer, table: Table, column: TableColumn, position: int) -> None:
    if (sql := column.generated or computed_default(column)) is None:
        return
    use = expressions.GENERATED if column.generated else expressions.DEFAULT
    expressions.check_stored(analyzer, table, sql, use, column.name)
    used = expressions.columns_in(sql)
    for later in table.columns[position:]:
        computed = later.generated or (computed_default(later) and not column.generated)
        if computed and later.name.lower() in used:
            code = (
                Er.GENERATED_COLUMN_NON_PRIOR
                if column.generated
                else Er.DEFAULT_VAL_GENERATED_NON_PRIOR
            )
            message = "can refer only to computed columns defined prior to it."
            raise SqlError(code, f"{use.subject} '{column.name}' {message}")


def rename_columns(table: Table, new_names: Mapping[str, str]) -> Table:
    """Follow new column names, given by lower-case old name, wherever the table mentions them."""

    def name(old: str) -> str:
        return new_names.get(old.lower(), old)

    def sql(old: str) -> str:
        return with_columns_renamed(old, new_names)

    def column(old: TableColumn) -> TableColumn:
        default = f"({sql(computed)})" if (computed := computed_default(old)) else old.default
        return replace(old, default=default, generated=old.generated and sql(old.generated))

    indexes = tuple(
        replace(
            index,
            parts=tuple(
                replace(p, column=name(p.column), expression=p.expression and sql(p.expression))
                for p in index.parts
            ),
        )
        for index in table.indexes
    )
    partitioning, distribution = table.partitioning, table.distribution
    return replace(
        table,
        columns=tuple(map(column, table.columns)),
        indexes=indexes,
        foreign_keys=tuple(
            replace(key, columns=tuple(map(name, key.columns))) for key in table.foreign_keys
        ),
        checks=tuple(replace(check, condition=sql(check.condition)) for check in table.checks),
        model_keys=tuple(map(name, table.model_keys)),
        properties=with_columns_followed(table.properties, name),
        partitioning=partitioning
        and replace(partitioning, expressions=tuple(map(sql, partitioning.expressions))),
        distribution=distribution
        and replace(distribution, columns=tuple(map(name, distribution.columns))),
    )


def renamed(table: Table, database: str, name: str) -> Table:
    """The table under another name, which the constraints that were named after it take too."""

    def follow(constraint: C, infix: str) -> C:
        if not constraint.name.startswith(f"{table.name}{infix}"):
            return constraint
        return replace(constraint, name=name + constraint.name.removeprefix(table.name))

    new = replace(
        table,
        database=database,
        name=name,
        foreign_keys=tuple(follow(key, "_ibfk_") for key in table.foreign_keys),
        checks=tuple(follow(check, "_chk_") for check in table.checks),
    )
    return following(new, table, new, {})
