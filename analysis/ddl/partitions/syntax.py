"""PARTITION BY, in MySQL's spellings and in Doris's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

from analysis.base.errors import unsupported
from analysis.base.tree import Node
from analysis.ddl.doris import distribution_clause
from analysis.ddl.grammar import table_option
from analysis.ddl.nodes import comment_sql
from analysis.syntax.nodes import Expr, Row, Word
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, spaced, to_sql

MAXVALUE = Word("MAXVALUE")
Values: TypeAlias = tuple[Expr, ...]


def _values_sql(values: Values) -> str:
    return f"({', '.join(map(to_sql, values))})"


@dataclass(frozen=True, slots=True)
class PartitionDef(Node):
    name: str
    lower: Values = ()
    upper: Values = ()  # none at all for a bare MAXVALUE, which is `unbounded`
    unbounded: bool = False
    members: tuple[Values, ...] = ()
    comment: str = ""
    if_not_exists: bool = False

    def to_sql(self) -> str:
        members = tuple(member[0] if len(member) == 1 else Row(member) for member in self.members)
        return spaced(
            "PARTITION",
            self.if_not_exists and "IF NOT EXISTS",
            quote_name(self.name),
            self.lower and f"VALUES [{_values_sql(self.lower)}, {_values_sql(self.upper)})",
            self.upper and not self.lower and f"VALUES LESS THAN {_values_sql(self.upper)}",
            self.unbounded and "VALUES LESS THAN MAXVALUE",
            members and f"VALUES IN {_values_sql(members)}",
            comment_sql(self.comment),
        )


@dataclass(frozen=True, slots=True)
class SeriesDef(Node):
    """Doris's FROM (start) TO (end) INTERVAL step [unit]."""

    start: Values
    end: Values
    step: int
    unit: str | None

    def to_sql(self) -> str:
        span = f"FROM {_values_sql(self.start)} TO {_values_sql(self.end)}"
        return spaced(span, f"INTERVAL {self.step}", self.unit)


Definitions: TypeAlias = tuple[PartitionDef | SeriesDef, ...]


def definitions_sql(definitions: Definitions) -> str:
    return f"({', '.join(definition.to_sql() for definition in definitions)})"


@dataclass(frozen=True, slots=True)
class PartitionBy(Node):
    method: str
    expressions: tuple[Expr, ...]
    definitions: Definitions = ()
    count: int | None = None
    by_columns: bool = False
    linear: bool = False
    automatic: bool = False

    def to_sql(self) -> str:
        return spaced(
            self.automatic and "AUTO",
            "PARTITION BY",
            self.linear and "LINEAR",
            self.method,
            self.by_columns and "COLUMNS",
            _values_sql(self.expressions),
            self.count is not None and f"PARTITIONS {self.count}",
            self.definitions and definitions_sql(self.definitions),
        )


def partition_by(parser: Parser) -> PartitionBy | None:
    automatic = parser.accept("AUTO", "PARTITION", "BY")
    if not automatic and not parser.accept("PARTITION", "BY"):
        return None
    linear = parser.accept("LINEAR")
    method = parser.expect_one("HASH", "KEY", *(() if linear else ("RANGE", "LIST")))
    if method == "KEY" and parser.accept("ALGORITHM", "="):
        parser.integer()
    by_columns = method in ("RANGE", "LIST") and parser.accept("COLUMNS")
    bare = method == "KEY" and parser.accept("(", ")")
    expressions = () if bare else parser.parenthesized(parser.expression)
    count = parser.integer() if parser.accept("PARTITIONS") else None
    if parser.at("SUBPARTITION"):
        raise unsupported("subpartitions")
    listed = parser.at("(", "PARTITION") or parser.at("(", "FROM")
    parser.accept("(", ")")
    definitions = definition_list(parser) if listed else ()
    return PartitionBy(method, expressions, definitions, count, by_columns, linear, automatic)


def definition_list(parser: Parser) -> Definitions:
    def definition() -> PartitionDef | SeriesDef:
        if parser.at("FROM"):
            return series(parser)
        parser.expect("PARTITION")
        return partition(parser)

    return parser.parenthesized(definition)


def series(parser: Parser) -> SeriesDef:
    parser.expect("FROM")
    start = _values(parser)
    parser.expect("TO")
    end = _values(parser)
    parser.expect("INTERVAL")
    step = parser.integer()
    return SeriesDef(start, end, step, parser.accept_one("YEAR", "MONTH", "WEEK", "DAY", "HOUR"))


def partition(parser: Parser) -> PartitionDef:
    """What follows the word PARTITION."""
    if_not_exists = parser.accept("IF", "NOT", "EXISTS")
    definition = PartitionDef(parser.identifier(), if_not_exists=if_not_exists)
    if parser.accept("VALUES"):
        definition = _with_values(parser, definition)
    parser.accept_one("STORAGE")
    while option := table_option(parser):
        if option.name == "COMMENT":
            definition = replace(definition, comment=option.value)
    if parser.at("(", "SUBPARTITION"):
        raise unsupported("subpartitions")
    # Where and how Doris stores a partition means nothing here.
    parser.properties()
    distribution_clause(parser)
    parser.properties()
    return definition


def _with_values(parser: Parser, definition: PartitionDef) -> PartitionDef:
    if parser.accept("IN"):
        members = (value.items if isinstance(value, Row) else (value,) for value in _values(parser))
        return replace(definition, members=tuple(members))
    if parser.accept("["):
        lower = _values(parser)
        parser.expect(",")
        upper = _values(parser)
        parser.expect(")")
        return replace(definition, lower=lower, upper=upper)
    parser.expect("LESS", "THAN")
    if parser.accept("MAXVALUE"):
        return replace(definition, unbounded=True)
    return replace(definition, upper=_values(parser))


def _values(parser: Parser) -> Values:
    def value() -> Expr:
        return MAXVALUE if parser.accept_one("MAXVALUE", "MAX_VALUE") else parser.expression()

    return parser.parenthesized(value)
