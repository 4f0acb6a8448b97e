"""Bound expressions. Operands already have the types that their operation needs."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, TypeAlias

from analysis.base.tree import Node
from analysis.base.types import SqlType
from analysis.bound.primitives import AggregatePrimitive, Primitive
from analysis.catalog.schema import Table, TableColumn

if TYPE_CHECKING:
    from analysis.bound.queries import Query

# TIME is an int of microseconds; ENUM, SET and JSON are text; a binary string is bytes.
Value: TypeAlias = bool | int | float | Decimal | str | bytes | dt.date | dt.datetime | None

ZERO_DATE = "0000-00-00"  # as a DATE, DATETIME or TIMESTAMP, which Python cannot hold


@dataclass(frozen=True, slots=True)
class Origin:
    """The stored column that a column is, unchanged."""

    table: Table
    column: TableColumn
    alias: str


@dataclass(frozen=True, slots=True)
class Column:
    """A column that a source or a query puts out. Its id is unique within the statement."""

    id: int
    name: str = field(compare=False)
    type: SqlType = field(compare=False)
    origin: Origin | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Expr(Node):
    type: SqlType


@dataclass(frozen=True, slots=True)
class Literal(Expr):
    value: Value


@dataclass(frozen=True, slots=True)
class HexLiteral(Literal):
    """0x41 or b'1000001': a binary string, but a number wherever one is wanted."""


@dataclass(frozen=True, slots=True)
class Held(Literal):
    """What a user variable holds, if that came from stored columns."""

    stand_in: Expr  # says which, and takes its place in the tree that lineage reads


@dataclass(frozen=True, slots=True)
class MomentText(Literal):
    """A computed date or time as a string, which as a number is all of its digits."""


@dataclass(frozen=True, slots=True)
class RoundedLiteral(Literal):
    """A number written with more places than a DECIMAL has: fit to compute with, not to show."""


@dataclass(frozen=True, slots=True)
class Parameter(Expr):
    """A value that is not known yet: a `?` being described, or a slot of a cached plan."""

    index: int


@dataclass(frozen=True, slots=True)
class ColumnRef(Expr):
    column: Column


@dataclass(frozen=True, slots=True)
class Call(Expr):
    """An operator or a function, under the name by which each engine lowers it."""

    name: Primitive
    arguments: tuple[Expr, ...] = ()


@dataclass(frozen=True, slots=True)
class Cast(Expr):
    """A conversion that every engine makes alike. `coerce` knows which those are."""

    operand: Expr


@dataclass(frozen=True, slots=True)
class Case(Expr):
    branches: tuple[tuple[Expr, Expr], ...]
    otherwise: Expr

    @property
    def results(self) -> list[Expr]:
        return [*(result for _, result in self.branches), self.otherwise]


@dataclass(frozen=True, slots=True)
class Lambda(Expr):
    parameters: tuple[Column, ...]
    body: Expr


@dataclass(frozen=True, slots=True)
class Let(Expr):
    """`body`, which uses each of `values` several times, though they are computed once."""

    values: tuple[Expr, ...]
    body: Expr


@dataclass(frozen=True, slots=True)
class Shared(Expr):
    """A value of the nearest `Let` around it."""

    index: int


@dataclass(frozen=True, slots=True)
class SortKey(Node):
    expr: Expr
    descending: bool = False
    nulls_first: bool = True


@dataclass(frozen=True, slots=True)
class FrameBound(Node):
    side: str  # PRECEDING, CURRENT or FOLLOWING
    offset: Expr | None = None  # None: unbounded, or the current row
    unit: str | None = None  # of an INTERVAL offset


@dataclass(frozen=True, slots=True)
class Frame(Node):
    unit: str  # ROWS or RANGE
    start: FrameBound
    end: FrameBound


@dataclass(frozen=True, slots=True)
class Window(Node):
    partition_by: tuple[Expr, ...] = ()
    order_by: tuple[SortKey, ...] = ()
    frame: Frame | None = None


@dataclass(frozen=True, slots=True)
class Aggregate(Expr):
    """A function over a group or, with `over`, over a window."""

    name: AggregatePrimitive
    arguments: tuple[Expr, ...] = ()
    distinct: bool = False
    order_by: tuple[SortKey, ...] = ()
    over: Window | None = None


@dataclass(frozen=True, slots=True)
class ScalarSubquery(Expr):
    query: Query


@dataclass(frozen=True, slots=True)
class Exists(Expr):
    query: Query


@dataclass(frozen=True, slots=True)
class Quantified(Expr):
    """operand operator ANY or ALL (query), where the query has one column."""

    operator: str
    operand: Expr
    quantifier: str
    query: Query


def reference(column: Column) -> ColumnRef:
    return ColumnRef(column.type, column)
