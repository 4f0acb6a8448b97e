"""What the connection knows about itself, and SLEEP."""

from __future__ import annotations

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import Expr, Literal
from analysis.functions.arguments import LONGEST, integer, system_text_type
from analysis.functions.coercion import as_double
from analysis.functions.connection_calls import set_last_insert_id
from analysis.functions.direct import direct
from analysis.functions.literals import NULL
from analysis.functions.registry import function
from analysis.syntax.printer import quote_name

_ACCOUNT_LENGTH = 288


def _unsigned(value: int) -> Expr:
    return Literal(types.UNSIGNED_BIGINT.with_nullable(False), value)


@function("DATABASE", "SCHEMA")
def database(analyzer: Analyzer) -> Expr:
    return Literal(system_text_type(64), analyzer.environment.current_database)


@function("CURRENT_CATALOG")
def current_catalog(analyzer: Analyzer) -> Expr:
    return Literal(system_text_type(64), analyzer.environment.current_catalog)


@function("USER", "SESSION_USER", "SYSTEM_USER")
def user(analyzer: Analyzer) -> Expr:
    return Literal(system_text_type(_ACCOUNT_LENGTH), "@".join(analyzer.environment.facts().user))


@function("CURRENT_USER")
def current_user(analyzer: Analyzer) -> Expr:
    account = analyzer.environment.facts().account
    return Literal(system_text_type(_ACCOUNT_LENGTH), "@".join(account))


@function("CURRENT_ROLE")
def current_role(analyzer: Analyzer) -> Expr:
    roles = sorted(analyzer.environment.facts().roles)
    names = ",".join("@".join(map(quote_name, role)) for role in roles)
    return Literal(system_text_type(LONGEST), names or "NONE")


@function("VERSION")
def version(analyzer: Analyzer) -> Expr:
    text = str(analyzer.environment.variable("version"))
    return Literal(system_text_type(len(text)).with_nullable(False), text)


@function("CONNECTION_ID")
def connection_id(analyzer: Analyzer) -> Expr:
    return _unsigned(analyzer.environment.facts().connection_id)


@function("LAST_INSERT_ID")
def last_insert_id(analyzer: Analyzer, value: Expr | None = None) -> Expr:
    if value is not None:
        return set_last_insert_id(value)
    return _unsigned(analyzer.environment.facts().last_insert_id)


@function("ROW_COUNT")
def row_count(analyzer: Analyzer) -> Expr:
    return integer(analyzer.environment.facts().row_count)


@function("FOUND_ROWS")
def found_rows(analyzer: Analyzer) -> Expr:
    return integer(analyzer.environment.facts().found_rows)


@function("VALUES")
def values(analyzer: Analyzer, column: Expr) -> Expr:
    """Outside ON DUPLICATE KEY UPDATE, there is no row to be inserted."""
    return NULL


@function("NAME_CONST")
def name_const(analyzer: Analyzer, name: Expr, value: Expr) -> Expr:
    if not (isinstance(name, Literal) and isinstance(value, Literal)):
        raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to NAME_CONST")
    return value


direct("sleep", types.BIGINT, as_double, nullable=False)
