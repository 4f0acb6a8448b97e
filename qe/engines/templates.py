"""Templates: how an engine's tables say what a primitive is in its SQL.

A template is `str.format` text: {0}, {1}... are the arguments, {args} is all of them, {name} is
the primitive's and {type} is the result's. It must be safe as an operand, and may repeat an
argument at no risk. An aggregate's may also use {distinct}, {order} and {over}, which may be empty.
A function gives the template for one call; it puts users' text there only through `escaped`.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from string import Formatter
from typing import TypeAlias

from analysis.bound.expressions import Aggregate, Call
from analysis.bound.primitives import AggregatePrimitive, Primitive

Lowering: TypeAlias = str | Callable[[Call], str]
Lowerings: TypeAlias = dict[Primitive, Lowering]
AggregateLowerings: TypeAlias = dict[AggregatePrimitive, str | Callable[[Aggregate], str]]

LONG_LIST = 200  # a call with more arguments may be lowered to a subquery
_LONG_TEMPLATE = 4096  # made for one call, and not worth remembering


@dataclass(frozen=True, slots=True)
class Template:
    text: str
    fields: Counter[str]  # how often each stands in it

    @staticmethod
    def of(text: str) -> Template:
        return (_parsed if len(text) > _LONG_TEMPLATE else _remembered)(text)

    def repeats(self, index: int) -> bool:
        return self.fields[str(index)] + self.fields["args"] > 1


def _parsed(text: str) -> Template:
    return Template(text, Counter(name for _, name, _, _ in Formatter().parse(text) if name))


_remembered = functools.lru_cache(maxsize=512)(_parsed)


@functools.cache
def lowerings_in(package: str) -> Lowerings:
    """The standard `PRIMITIVES`, with those of each module of an engine's package."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    table: Lowerings = {}
    for name in ("qe.engines.standard", *(module.name for module in modules)):
        more = getattr(importlib.import_module(name), "PRIMITIVES", {})
        if twice := table.keys() & more.keys():
            raise RuntimeError(f"{name} defines {sorted(twice)} again")
        table.update(more)
    return table


def escaped(sql: str) -> str:
    """SQL as part of a template."""
    return sql.replace("{", "{{").replace("}", "}}")


def infix(operator: str) -> Callable[[Call], str]:
    """The lowering of an operator with any number of operands."""
    return lambda call: f"({f' {operator} '.join(placeholders(call))})"


def placeholders(call: Call | Aggregate) -> list[str]:
    return [f"{{{index}}}" for index in range(len(call.arguments))]


def clamp(value: str, lowest: int | str, highest: int | str) -> str:
    """Unlike the engines' `least` and `greatest`, it keeps NULL."""
    return (
        f"CASE WHEN {value} < {lowest} THEN {lowest} WHEN {value} > {highest} THEN {highest} "
        f"ELSE {value} END"
    )
