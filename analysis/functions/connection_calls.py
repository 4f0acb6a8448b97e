"""Functions that act on the connection. The frontend calls them, so no row can be an argument."""

from __future__ import annotations

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.bound.expressions import Expr
from analysis.functions.coercion import as_double, as_text, coerce
from analysis.functions.registry import apply, function


def set_last_insert_id(value: Expr) -> Expr:
    type = types.UNSIGNED_BIGINT
    return apply("LAST_INSERT_ID with an argument", type, coerce(value, type))


@function("GET_LOCK")
def get_lock(analyzer: Analyzer, name: Expr, seconds: Expr) -> Expr:
    return apply("GET_LOCK", types.BIGINT, as_text(name), as_double(seconds), nullable=True)


@function("RELEASE_LOCK")
def release_lock(analyzer: Analyzer, name: Expr) -> Expr:
    return apply("RELEASE_LOCK", types.BIGINT, as_text(name), nullable=True)


@function("RELEASE_ALL_LOCKS")
def release_all_locks(analyzer: Analyzer) -> Expr:
    return apply("RELEASE_ALL_LOCKS", types.UNSIGNED_BIGINT)


@function("IS_FREE_LOCK")
def is_free_lock(analyzer: Analyzer, name: Expr) -> Expr:
    return apply("IS_FREE_LOCK", types.BIGINT, as_text(name), nullable=True)


@function("IS_USED_LOCK")
def is_used_lock(analyzer: Analyzer, name: Expr) -> Expr:
    return apply("IS_USED_LOCK", types.UNSIGNED_BIGINT, as_text(name), nullable=True)
