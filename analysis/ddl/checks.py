"""CHECK constraints."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind
from analysis.catalog.schema import Check, Storage, Table
from analysis.ddl import expressions
from analysis.ddl.foreign_keys import neighbours
from analysis.ddl.names import check_name, next_number
from analysis.ddl.nodes import CheckDef, Element
from analysis.syntax.nodes import Call, Literal, LiteralKind
from analysis.syntax.parser import parse_expression
from analysis.syntax.printer import to_sql


def add_checks(analyzer: Analyzer, table: Table, elements: Iterable[Element]) -> Table:
    for definition in elements:
        if isinstance(definition, CheckDef):
            checks = (*table.checks, _check(analyzer, table, definition))
            table = replace(table, checks=tuple(sorted(checks, key=lambda c: c.name.lower())))
    return table


def _check(analyzer: Analyzer, table: Table, definition: CheckDef) -> Check:
    name, condition = _name(analyzer, table, definition.name), to_sql(definition.condition)
    if definition.column and set(expressions.columns_in(condition)) - {definition.column.lower()}:
        message = f"Column check constraint '{name}' references other column."
        raise SqlError(Er.COLUMN_CHECK_CONSTRAINT_REFERENCES_OTHER_COLUMN, message)
    return Check(name, condition, definition.enforced)


def _name(analyzer: Analyzer, table: Table, name: str | None) -> str:
    if name is None:
        prefix = f"{table.name}_chk_"
        return f"{prefix}{next_number(prefix, (check.name for check in table.checks))}"
    check_name("constraint", name)
    others = neighbours(analyzer, table) if table.storage is Storage.BASE else ()
    if any(c.name.lower() == name.lower() for each in (table, *others) for c in each.checks):
        raise SqlError(Er.CHECK_CONSTRAINT_DUP_NAME, f"Duplicate check constraint name '{name}'.")
    return name


def verify_check(analyzer: Analyzer, table: Table, check: Check) -> None:
    for name in expressions.columns_in(check.condition):
        if table.column(name) is None:
            message = f"Check constraint '{check.name}' refers to non-existing column '{name}'."
            raise SqlError(Er.CHECK_CONSTRAINT_REFERS_UNKNOWN_COLUMN, message)
    bound = expressions.check_stored(
        analyzer, table, check.condition, expressions.CHECK, check.name
    )
    match parse_expression(check.condition):
        case Literal(kind=LiteralKind.BOOLEAN):
            return
        case Call(name) if (
            name.startswith(("JSON_", "REGEXP_LIKE", "IS")) and bound.type.is_integer
        ):
            return
    if bound.type.kind is not Kind.BOOL:
        message = (
            f"An expression of non-boolean type specified to a check constraint '{check.name}'."
        )
        raise SqlError(Er.NON_BOOLEAN_EXPR_FOR_CHECK_CONSTRAINT, message)
