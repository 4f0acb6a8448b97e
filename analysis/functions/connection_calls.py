"""Functions that act on the connection. The frontend calls them, so no row can be an argument."""

from __future__ import annotations

from analysis.base import types
from analysis.bound.expressions import Expr
from analysis.functions.coercion import as_double, as_text, coerce
from analysis.functions.direct import direct
from analysis.functions.registry import apply


def set_last_insert_id(value: Expr) -> Expr:
    type = types.UNSIGNED_BIGINT
    return apply("LAST_INSERT_ID with an argument", type, coerce(value, type))


direct("GET_LOCK", types.BIGINT, as_text, as_double, nullable=True)
direct("RELEASE_LOCK", types.BIGINT, as_text, nullable=True)
direct("RELEASE_ALL_LOCKS", types.UNSIGNED_BIGINT)
direct("IS_FREE_LOCK", types.BIGINT, as_text, nullable=True)
direct("IS_USED_LOCK", types.UNSIGNED_BIGINT, as_text, nullable=True)
