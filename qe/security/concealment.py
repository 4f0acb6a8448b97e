"""Keeps errors from telling a user what exists beyond their privileges.

A statement that names a table on which the user has no privilege gets one and the same denial,
whether or not the table and its columns exist.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from analysis.base.errors import Er, SqlError
from analysis.base.tree import Node, children
from analysis.catalog.privileges import Need, Privilege
from analysis.inspection.access import Access, access_of
from analysis.statement import BoundStatement, Statement
from analysis.statements.writes.delete import DeleteStmt
from analysis.syntax.nodes import ColumnName, Star, TableName, WithClause
from qe.security.authorization import allows, current_rights, denial

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

_ABOUT_A_DATABASE = {Er.BAD_DB_ERROR, Er.DB_CREATE_EXISTS, Er.DB_DROP_EXISTS, Er.NO_SUCH_DB}

# What a denial calls a statement, by its type, when it is about the first table that it names.
_COMMANDS = {
    statement_type: privilege
    for privilege, statement_types in {
        Privilege.INSERT: ("INSERT", "REPLACE", "LOAD_DATA", "STREAM_LOAD"),
        Privilege.UPDATE: ("UPDATE",),
        Privilege.DELETE: ("DELETE",),
        Privilege.CREATE: ("CREATE_TABLE",),
        Privilege.CREATE_VIEW: ("CREATE_VIEW", "ALTER_VIEW"),
        Privilege.ALTER: ("ALTER_TABLE", "RENAME_TABLE"),
        Privilege.INDEX: ("CREATE_INDEX", "DROP_INDEX"),
        Privilege.DROP: ("DROP_TABLE", "DROP_VIEW", "TRUNCATE"),
    }.items()
    for statement_type in statement_types
}


class DeniedAccess(SqlError):
    """Carries what the statement would have read and written, for its audit record."""

    def __init__(self, error: SqlError, access: Access) -> None:
        super().__init__(error.code, error.message)
        self.access = access


def concealed(context: ConnectContext, statement: Statement, error: SqlError) -> SqlError:
    """The error to give for a statement whose analysis failed."""
    if current_rights(context).unlimited:
        return error
    hidden = _first_hidden_table(context, statement)
    if error.code in _ABOUT_A_DATABASE and (name := re.search("'(.*)'", error.message, re.DOTALL)):
        database = Need(None, context.catalog, name[1])
        hidden = hidden or (None if allows(context, database) else database)
    return error if hidden is None else denial(context, hidden)


def require_visible(context: ConnectContext, statement: Statement, bound: BoundStatement) -> None:
    """After an analysis that succeeded, deny in the very words that `concealed` would use."""
    if current_rights(context).unlimited or not (hidden := _first_hidden_table(context, statement)):
        return
    access = access_of(bound)
    if not all(allows(context, need) for need in access.needs if need.table is not None):
        raise DeniedAccess(denial(context, hidden), access)


def _first_hidden_table(context: ConnectContext, statement: Statement) -> Need | None:
    for position, need in enumerate(_tables_named(context, statement)):
        if not allows(context, need):
            return need if position else replace(need, privilege=_COMMANDS.get(statement.TYPE))
    return None


def _tables_named(context: ConnectContext, statement: Statement) -> Iterator[Need]:
    pending: list[tuple[Node, frozenset[str]]] = [(statement, frozenset())]
    while pending:
        node, ctes = pending.pop()
        if isinstance(node, DeleteStmt):
            node = replace(node, tables=())  # these only repeat names and aliases of its FROM
        if isinstance(node, TableName):
            database = node.database or context.database
            if database and (node.database or node.name not in ctes):
                yield Need(None, node.catalog or context.catalog, database, node.name)
        elif not isinstance(node, ColumnName | Star):
            pending.extend(reversed(_with_visible_ctes(children(node), ctes)))


def _with_visible_ctes(
    parts: list[Node], ctes: frozenset[str]
) -> list[tuple[Node, frozenset[str]]]:
    definitions: list[tuple[Node, frozenset[str]]] = []
    for clause in parts:
        if isinstance(clause, WithClause):
            for cte in clause.ctes:
                definitions.append((cte, ctes | {cte.name} if clause.recursive else ctes))
                ctes |= {cte.name}
    return [(part, ctes) for part in parts if not isinstance(part, WithClause)] + definitions
