"""Writing bound expressions in an engine's SQL, from its table of primitives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from analysis.base.errors import unsupported
from analysis.base.interruption import checkpoint
from analysis.base.tree import walk
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import (
    Aggregate,
    Call,
    Case,
    Cast,
    Column,
    ColumnRef,
    Exists,
    Expr,
    Lambda,
    Let,
    Literal,
    Parameter,
    Quantified,
    ScalarSubquery,
    Shared,
    SortKey,
    Window,
)
from analysis.functions.registry import is_volatile
from qe.engines.templates import LONG_LIST, AggregateLowerings, Lowerings, Template

_SUBQUERIES = (ScalarSubquery, Exists, Quantified)
_ATOMS = (Literal, ColumnRef, Parameter, Shared, Lambda)
_SHORT = 160  # SQL up to this length is repeated, which the optimiser sees through
_LONG_LITERAL = 64 * 1024  # which is not repeated either


class Blocks(Protocol):
    """The writer of the query around an expression."""

    def column(self, column: Column) -> str: ...

    def subquery(self, expr: ScalarSubquery | Exists | Quantified) -> str: ...

    def window(self, window: Window) -> str: ...

    def sort_key(self, key: SortKey) -> str: ...


def _needs_query_block(expr: Expr) -> bool:
    """Whether an expression cannot stand inside a lambda."""
    return any(
        isinstance(node, (*_SUBQUERIES, Aggregate))
        or (isinstance(node, Call) and len(node.arguments) > LONG_LIST)
        for node in walk(expr)
    )


class ScalarWriter(ABC):
    """All that it writes is safe as an operand."""

    engine: str
    primitives: Lowerings
    aggregates: AggregateLowerings

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        self._shared: Sequence[str] = ()

    @abstractmethod
    def type(self, type: SqlType) -> str: ...

    @abstractmethod
    def literal(self, literal: Literal) -> str: ...

    @abstractmethod
    def parameter(self, parameter: Parameter) -> str: ...

    @abstractmethod
    def function(self, parameters: Sequence[str], body: str) -> str:
        """A lambda."""

    @abstractmethod
    def let(self, values: Mapping[str, str], body: str) -> str:
        """`body`, in which each name stands for its value, computed once."""

    def write(self, expr: Expr) -> str:
        checkpoint()
        match expr:
            case ColumnRef():
                return self.blocks.column(expr.column)
            case Literal():
                return self.literal(expr)
            case Call():
                return self._call(expr)
            case Cast():
                return self._cast(expr)
            case Case():
                return self._case(expr)
            case Aggregate():
                return self._aggregate(expr)
            case Parameter():
                return self.parameter(expr)
            case ScalarSubquery() | Exists() | Quantified():
                return self.blocks.subquery(expr)
            case Let():
                return self._let(expr)
            case Shared():
                return self._shared[expr.index]
            case Lambda():
                names = [self.blocks.column(column) for column in expr.parameters]
                return self.function(names, self.write(expr.body))
        raise TypeError(f"cannot write {expr.__class__.__name__}")

    def _cast(self, cast: Cast) -> str:
        return f"CAST({self.write(cast.operand)} AS {self.type(cast.type)})"

    def _case(self, case: Case) -> str:
        scale = case.type.carried_scale

        def result(expr: Expr) -> str:
            # To find a type for decimals of different scales, an engine may drop digits.
            if case.type.kind is Kind.DECIMAL and expr.type.carried_scale != scale:
                expr = Cast(replace(case.type, length=expr.type.length + scale), expr)
            return self.write(expr)

        branches = [f"WHEN {self.write(when)} THEN {result(then)}" for when, then in case.branches]
        return f"CASE {' '.join(branches)} ELSE {result(case.otherwise)} END"

    def _call(self, call: Call) -> str:
        return self._applied(self._template(call), call)

    def _template(self, call: Call) -> str:
        lowering = self.primitives.get(call.name)
        if lowering is None:
            raise unsupported(f"{call.name} on {self.engine}")
        return lowering if isinstance(lowering, str) else lowering(call)

    def _applied(self, text: str, call: Call, opaque: Iterable[int] = ()) -> str:
        """The `opaque` arguments are computed first, so that none is taken for a constant."""
        template = Template.of(text)
        written = [self.write(argument) for argument in call.arguments]
        named: dict[str, str] = {}
        for index in sorted(self._computed_once(template, call.arguments, written).union(opaque)):
            named[f"a{index}"], written[index] = written[index], f"a{index}"
        body = self._fill(template, call, written)
        return self.let(named, body) if named else body

    def _computed_once(
        self, template: Template, arguments: Sequence[Expr], written: Sequence[str]
    ) -> set[int]:
        costly = {
            index
            for index, argument in enumerate(arguments)
            if not isinstance(argument, _ATOMS)
            and template.repeats(index)
            and (len(written[index]) > _SHORT or is_volatile(argument))
        }
        costly.update(
            index
            for index, argument in enumerate(arguments)
            if isinstance(argument, Literal)
            and len(written[index]) > _LONG_LITERAL
            and template.repeats(index)
        )
        if costly or "lambda" in template.fields:
            costly.update(i for i, each in enumerate(arguments) if _needs_query_block(each))
        if "try" in template.fields:  # which must not swallow an argument's own errors
            costly.update(i for i, each in enumerate(arguments) if not isinstance(each, _ATOMS))
        return costly

    def _fill(
        self, template: Template, call: Call | Aggregate, arguments: Sequence[str], **more: str
    ) -> str:
        if "args" in template.fields:
            more["args"] = ", ".join(arguments)
        if "type" in template.fields:
            more["type"] = self.type(call.type)
        return template.text.format(*arguments, name=call.name, **more)

    def _let(self, let: Let) -> str:
        values = [self.write(value) for value in let.values]
        inline = _needs_query_block(let.body)
        if inline and any(map(is_volatile, let.values)):
            raise unsupported("comparing one random value with several subqueries")
        names = [f"s{index}" for index in range(len(values))]
        outer, self._shared = self._shared, values if inline else names
        body = self.write(let.body)
        self._shared = outer
        return body if inline else self.let(dict(zip(names, values, strict=True)), body)

    def _aggregate(self, aggregate: Aggregate) -> str:
        lowering = self.aggregates.get(aggregate.name)
        if lowering is None:
            raise unsupported(f"{aggregate.name} on {self.engine}")
        keys = ", ".join(map(self.blocks.sort_key, aggregate.order_by))
        return self._fill(
            Template.of(lowering if isinstance(lowering, str) else lowering(aggregate)),
            aggregate,
            [self.write(argument) for argument in aggregate.arguments],
            distinct="DISTINCT " if aggregate.distinct else "",
            order=f" ORDER BY {keys}" if keys else "",
            over=f" {self.blocks.window(aggregate.over)}" if aggregate.over else "",
        )
