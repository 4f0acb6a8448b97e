"""Functions that are one primitive, of a fixed type, over their converted arguments."""

from __future__ import annotations

import functools
from collections.abc import Callable

from analysis.analyzer import Analyzer
from analysis.base.types import SqlType
from analysis.bound.expressions import Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import text_type
from analysis.functions.registry import apply, function, wrong_argument_count


def direct(
    primitive: Primitive,
    type: SqlType | Callable[[Analyzer], SqlType],
    *conversions: Callable[[Expr], Expr],
    nullable: bool | None = None,
    called: str = "",
) -> None:
    """One conversion for each argument. Users write the primitive's name, or one of `called`."""

    def rule(name: str, analyzer: Analyzer, *arguments: Expr) -> Expr:
        if len(arguments) != len(conversions):
            raise wrong_argument_count(name)
        operands = (convert(each) for convert, each in zip(conversions, arguments, strict=True))
        result = type if isinstance(type, SqlType) else type(analyzer)
        return apply(primitive, result, *operands, nullable=nullable)

    for name in (called or primitive.upper()).split():
        function(name)(functools.partial(rule, name))


def text_of(length: int) -> Callable[[Analyzer], SqlType]:
    """Text in the connection's collation."""
    return lambda analyzer: text_type(analyzer, length)
