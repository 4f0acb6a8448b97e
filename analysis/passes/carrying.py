"""Keeping sight of what user variables carry.

A variable's value is bound as a literal, which is folded and converted until nothing shows where
it came from. So a statement that uses one filled from stored columns is bound a second time, with
a stand-in that cannot be folded. That twin is only traced, and never run.
"""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import Expr, Held
from analysis.statement import BoundStatement, Carrying, Statement
from analysis.statements.explain import BoundExplain


class _TwinAnalyzer(Analyzer):
    def given(self, value: Expr) -> Expr:
        return replace(value.stand_in, type=value.type) if isinstance(value, Held) else value

    def warn(self, code: Er, message: str) -> None:
        """The first binding has given the warnings."""

    note = warn


def with_twin(statement: Statement, bound: BoundStatement, analyzer: Analyzer) -> BoundStatement:
    twin: BoundStatement | None
    try:
        twin = statement.analyze(_TwinAnalyzer(analyzer.environment, analyzer.parameters))
    except SqlError:  # it needs a constant there
        twin = None
    stand_ins = tuple(analyzer.stand_ins)
    if isinstance(bound, BoundExplain) and bound.statement is not None:
        inner = Carrying(stand_ins, twin.statement if isinstance(twin, BoundExplain) else None)
        return replace(bound, statement=replace(bound.statement, carrying=inner))
    return replace(bound, carrying=Carrying(stand_ins, twin))


def with_text_from(stand_ins: tuple[Expr, ...], bound: BoundStatement) -> BoundStatement:
    """Where the statement's own text came from stored columns, so may any of its values."""
    if not stand_ins:
        return bound
    own = bound.carrying.stand_ins if bound.carrying else ()
    return replace(bound, carrying=Carrying((*own, *stand_ins), None))
