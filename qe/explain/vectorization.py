"""EXPLAIN VECTORIZATION: which expressions the engine runs itself, and which call Python."""

from __future__ import annotations

from collections.abc import Iterator

from analysis.bound.expressions import ColumnRef, Expr, Literal
from analysis.bound.queries import Query
from analysis.tree import children, find, walk
from qe.engines.duckdb.explain import python_calls
from qe.engines.engine import PlanNode
from qe.explain.wording import Wording


def vectorization(query: Query) -> list[PlanNode]:
    words = Wording(query)
    native: dict[str, PlanNode] = {}
    python: dict[str, PlanNode] = {}
    for expr in _whole_expressions(query):
        text = words.expression(expr)
        if calls := python_calls(expr):
            python[text] = PlanNode(text, {"functions": ", ".join(calls)})
        else:
            native[text] = PlanNode(text)
    return [
        PlanNode(title, {"expressions": str(len(found))}, list(found.values()))
        for title, found in (("Vectorised in the engine", native), ("Row by row in Python", python))
    ]


def _whole_expressions(query: Query) -> Iterator[Expr]:
    """The outermost expressions of every block, but for those that compute nothing."""
    for block in find(query, Query):
        for part in children(block):
            for node in walk(part, lambda node: not isinstance(node, Expr | Query)):
                if isinstance(node, Expr) and not isinstance(node, ColumnRef | Literal):
                    yield node
