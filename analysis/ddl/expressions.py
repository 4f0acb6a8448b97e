"""The expressions that a table stores: generated columns, defaults, checks and index keys."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.base.tree import Node, find, rewrite, walk
from analysis.binder.expressions import bind_expression
from analysis.binder.scope import row_scope
from analysis.bound import expressions as bound
from analysis.catalog.schema import Table, TableColumn
from analysis.syntax import nodes
from analysis.syntax.parser import parse_expression
from analysis.syntax.printer import to_sql

# Their value depends on the connection or on other statements.
_SESSION_FUNCTIONS = frozenset(
    {"SLEEP", "BENCHMARK", "LAST_INSERT_ID", "ROW_COUNT", "FOUND_ROWS", "VERSION", "VALUES"}
    | {"GET_LOCK", "RELEASE_LOCK", "RELEASE_ALL_LOCKS", "IS_FREE_LOCK", "IS_USED_LOCK", "LOAD_FILE"}
)
_CHANGING_FUNCTIONS = _SESSION_FUNCTIONS | frozenset(
    {"NOW", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP", "SYSDATE", "CURDATE", "CURTIME"}
    | {"CURRENT_DATE", "CURRENT_TIME", "UTC_DATE", "UTC_TIME", "UTC_TIMESTAMP", "UNIX_TIMESTAMP"}
    | {"RAND", "RANDOM", "UUID", "UUID_SHORT", "RANDOM_BYTES", "CONNECTION_ID", "DATABASE"}
    | {"SCHEMA", "USER", "CURRENT_USER", "SESSION_USER", "SYSTEM_USER", "CURRENT_ROLE"}
)


@dataclass(frozen=True, slots=True)
class Use:
    """A place where a table stores an expression, and its number for each fault."""

    subject: str
    clause: str
    subquery: Er
    function: Er
    variable: Er
    auto_increment: Er
    forbidden: frozenset[str] = _CHANGING_FUNCTIONS


GENERATED = Use(
    "Expression of generated column",
    "generated column function",
    Er.GENERATED_COLUMN_FUNCTION_IS_NOT_ALLOWED,
    Er.GENERATED_COLUMN_NAMED_FUNCTION_IS_NOT_ALLOWED,
    Er.DEFAULT_VAL_GENERATED_VARIABLES,
    Er.GENERATED_COLUMN_REF_AUTO_INC,
)
DEFAULT = Use(
    "Default value expression of column",
    "default value expression",
    Er.DEFAULT_VAL_GENERATED_FUNCTION_IS_NOT_ALLOWED,
    Er.DEFAULT_VAL_GENERATED_NAMED_FUNCTION_IS_NOT_ALLOWED,
    Er.DEFAULT_VAL_GENERATED_VARIABLES,
    Er.DEFAULT_VAL_GENERATED_REF_AUTO_INC,
    _SESSION_FUNCTIONS,
)
CHECK = Use(
    "An expression of check constraint",
    "check constraint",
    Er.CHECK_CONSTRAINT_FUNCTION_IS_NOT_ALLOWED,
    Er.CHECK_CONSTRAINT_NAMED_FUNCTION_IS_NOT_ALLOWED,
    Er.CHECK_CONSTRAINT_VARIABLES,
    Er.CHECK_CONSTRAINT_REFERS_AUTO_INCREMENT_COLUMN,
)
INDEX = Use(
    "Expression of functional index",
    "functional index",
    Er.FUNCTIONAL_INDEX_FUNCTION_IS_NOT_ALLOWED,
    Er.FUNCTIONAL_INDEX_FUNCTION_IS_NOT_ALLOWED,
    Er.DEFAULT_VAL_GENERATED_VARIABLES,
    Er.FUNCTIONAL_INDEX_REF_AUTO_INCREMENT,
)


def columns_in(sql: str) -> list[str]:
    """The lower-case names of the columns that a stored expression uses."""
    return [node.name.lower() for node in find(parse_expression(sql), nodes.ColumnName)]


def with_columns_renamed(sql: str, new_names: Mapping[str, str]) -> str:
    """The mapping is by lower-case name. Columns lose the table's name, which may change too."""

    def renamed(node: Node) -> Node | None:
        if isinstance(node, nodes.ColumnName):
            return nodes.ColumnName(new_names.get(node.name.lower(), node.name))
        return None

    return to_sql(rewrite(parse_expression(sql), renamed))


def computed_default(column: TableColumn) -> str | None:
    """The expression of a default that was written in parentheses."""
    return column.default[1:-1] if column.default and column.default.startswith("(") else None


def bind_over(analyzer: Analyzer, table: Table, node: nodes.Expr, clause: str) -> bound.Expr:
    """Bind an expression over a row of the table, to learn its type and its faults."""
    row = {c.name: bound.reference(analyzer.new_column(c.name, c.type)) for c in table.columns}
    return bind_expression(node, row_scope(analyzer, table, row, clause))


def check_stored(analyzer: Analyzer, table: Table, sql: str, use: Use, name: str) -> bound.Expr:
    expression = parse_expression(sql)
    for node in walk(expression):
        if (fault := _fault(table, node, use)) is not None:
            raise SqlError(fault[0], f"{use.subject} '{name}' {fault[1]}.")
    return bind_over(analyzer, table, expression, use.clause)


def _fault(table: Table, node: Node, use: Use) -> tuple[Er, str] | None:
    match node:
        case nodes.Query() | nodes.Placeholder():
            return use.subquery, "contains a disallowed function"
        case nodes.UserVariable() | nodes.SystemVariable() | nodes.Assign():
            return use.variable, "cannot refer to a user or system variable"
        case nodes.Call("UNIX_TIMESTAMP", arguments) if arguments:
            return None
        case nodes.Call(name) if name in use.forbidden:
            return use.function, f"contains a disallowed function: {name.lower()}"
        case nodes.ColumnName(name) if (column := table.column(name)) and column.auto_increment:
            return use.auto_increment, "cannot refer to an auto-increment column"
    return None
