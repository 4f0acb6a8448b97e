"""Calling the functions that act on the connection, in statements that read no table."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from analysis.base.errors import Er, SqlError
from analysis.base.tree import Node, find, rewrite
from analysis.bound.expressions import Call, Case, Literal
from analysis.bound.queries import Query, Select
from analysis.statement import BoundStatement
from analysis.statements.connection import BoundDo
from analysis.statements.query import BoundQuery
from analysis.statements.variables import BoundSet
from qe.planning.reading import evaluate
from qe.session.execution import Execution

_LONGEST_NAME = 64


def _name(given: str | bytes | None) -> str:
    name = given.decode(errors="replace") if isinstance(given, bytes) else given
    if not name or len(name) > _LONGEST_NAME:
        shown = "NULL" if name is None else name
        code = Er.USER_LOCK_OVERLONG_NAME if name else Er.USER_LOCK_WRONG_NAME
        raise SqlError(code, f"Incorrect user-level lock name '{shown}': give 1 to 64 characters")
    return name.lower()


def _get_lock(execution: Execution, name: str, seconds: float | None) -> bool:
    patience = math.inf if seconds and seconds < 0 else seconds or 0
    owner = execution.connection.peer.connection_id
    return execution.services.named_locks.acquire(
        _name(name), owner, patience, execution.activity.check_interrupted
    )


def _set_last_insert_id(execution: Execution, value: int | None) -> int | None:
    execution.connection.last_insert_id = value or 0
    return value


_CALLS: dict[str, Callable[..., int | None]] = {
    "GET_LOCK": _get_lock,
    "RELEASE_LOCK": lambda c, name: c.services.named_locks.release(
        _name(name), c.connection.peer.connection_id
    ),
    "RELEASE_ALL_LOCKS": lambda c: c.services.named_locks.release_all(
        c.connection.peer.connection_id
    ),
    "IS_FREE_LOCK": lambda c, name: c.services.named_locks.owner(_name(name)) is None,
    "IS_USED_LOCK": lambda c, name: c.services.named_locks.owner(_name(name)),
    "LAST_INSERT_ID with an argument": _set_last_insert_id,
}


def calls_connection(statement: BoundStatement) -> bool:
    return _has_one_row(statement) and any(call.name in _CALLS for call in find(statement, Call))


def with_calls_made(statement: BoundStatement, execution: Execution) -> BoundStatement:
    """The statement with each such call replaced by its value.

    A call that might run other than once is left for the engine, which refuses it.
    """
    if not _has_one_row(statement):
        return statement

    def made(node: Node) -> Node | None:
        if isinstance(node, Case) or (isinstance(node, Call) and node.name in ("and", "or")):
            return node
        if isinstance(node, Call) and node.name == "coalesce":
            first, *rest = node.arguments
            settled = rewrite(first, made)
            return node if settled is first else replace(node, arguments=(settled, *rest))
        if not (isinstance(node, Call) and node.name in _CALLS):
            return None
        arguments: list[Any] = [each.value for each in evaluate(node.arguments, execution)]
        value = _CALLS[node.name](execution, *arguments)
        return Literal(node.type, None if value is None else int(value))

    return rewrite(statement, made)


def _has_one_row(statement: BoundStatement) -> bool:
    if isinstance(statement, BoundQuery):
        if not isinstance(statement.query, Select) or statement.query.source is not None:
            return False
    elif not isinstance(statement, BoundSet | BoundDo):
        return False
    return all(
        isinstance(query, Select) and query.source is None and query.where is None
        for query in find(statement, Query)
    )
