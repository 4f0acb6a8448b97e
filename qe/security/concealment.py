"""Keeps the errors of analysis from telling a user what exists beyond their privileges."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from analysis.errors import Er, SqlError
from analysis.privileges import Need
from analysis.statement import Statement
from analysis.statements.writes.delete import DeleteStmt
from analysis.syntax.nodes import ColumnName, Star, TableName, WithClause
from analysis.tree import Node, children
from qe.security.authorization import allows, current_rights, denial

if TYPE_CHECKING:
    from qe.context import ConnectContext

_ABOUT_A_DATABASE = {Er.BAD_DB_ERROR, Er.DB_CREATE_EXISTS, Er.DB_DROP_EXISTS, Er.NO_SUCH_DB}


def concealed(context: ConnectContext, statement: Statement, error: SqlError) -> SqlError:
    """The error to give for a statement whose analysis failed.

    If it names anything that the user has no privilege on, that is the denial which the user
    would have got had the analysis succeeded.
    """
    if current_rights(context).unlimited:
        return error
    needs = list(_tables_named(context, statement))
    if error.code in _ABOUT_A_DATABASE and (name := re.search("'(.*)'", error.message, re.DOTALL)):
        needs.append(Need(None, context.catalog, name[1]))
    hidden = next((need for need in needs if not allows(context, need)), None)
    return error if hidden is None else denial(context, hidden)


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
            pending.extend(reversed(list(_with_visible_ctes(children(node), ctes))))


def _with_visible_ctes(
    parts: list[Node], ctes: frozenset[str]
) -> Iterator[tuple[Node, frozenset[str]]]:
    for clause in parts:
        if isinstance(clause, WithClause):
            for cte in clause.ctes:
                yield cte, ctes | {cte.name} if clause.recursive else ctes
                ctes |= {cte.name}
    yield from ((part, ctes) for part in parts if not isinstance(part, WithClause))
