"""EXPLAIN VECTORIZATION: which expressions the engine runs itself, and which call Python."""

from __future__ import annotations

from collections.abc import Iterator

from analysis.base.tree import children, find, walk
from analysis.bound.expressions import Call, ColumnRef, Expr, Literal
from analysis.bound.queries import Query
from qe.engines.duckdb.scalar import PythonUse, as_written, python_use
from qe.engines.engine import PlanNode
from qe.engines.wording import Wording
from qe.explain.logical import own_parts

# An expression is as slow as the slowest of its calls.
_TITLES = {
    PythonUse.NEVER: "Vectorised",
    PythonUse.RARE_VALUES: "Vectorised, with Python for rare values",
    PythonUse.ALWAYS: "Python, row by row",
}


def vectorization(query: Query, *, embedded: bool) -> list[PlanNode]:
    """Only the embedded engine ever calls Python."""
    words = Wording(query)
    groups: dict[PythonUse, dict[str, PlanNode]] = {use: {} for use in _TITLES}
    for expr in _whole_expressions(query):
        parts = own_parts([as_written(expr)]) if embedded else ()
        calls = [part for part in parts if isinstance(part, Call)]
        uses = [(call.name, python_use(call)) for call in calls]
        slowest = max((use for _, use in uses), default=PythonUse.NEVER)
        causes = dict.fromkeys(name for name, use in uses if use is not PythonUse.NEVER)
        text = words.expression(expr)
        groups[slowest][text] = PlanNode(text, {"because of": ", ".join(causes)})
    trees = [
        PlanNode(_TITLES[use], {}, list(found.values())) for use, found in groups.items() if found
    ]
    return trees or [PlanNode(_TITLES[PythonUse.NEVER])]


def _whole_expressions(query: Query) -> Iterator[Expr]:
    """The outermost expressions of every block, but for those that compute nothing."""
    for block in find(query, Query):
        for part in children(block):
            for node in walk(part, lambda node: not isinstance(node, Expr | Query)):
                if isinstance(node, Expr) and not isinstance(node, ColumnRef | Literal):
                    yield node
