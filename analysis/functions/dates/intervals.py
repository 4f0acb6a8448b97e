"""The amount of an INTERVAL, as months, days or microseconds."""

from __future__ import annotations

import re
from dataclasses import dataclass

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import SqlType
from analysis.bound.expressions import Expr
from analysis.functions.arguments import integer
from analysis.functions.coercion import as_integer, as_text
from analysis.functions.dates.operands import DAY, HOUR, MINUTE, microseconds
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, folds, folds_by
from analysis.values.temporal import SECOND

# For each unit, what it is counted in and how many of those it is.
UNITS = {
    "YEAR": ("months", 12),
    "QUARTER": ("months", 3),
    "MONTH": ("months", 1),
    "WEEK": ("days", 7),
    "DAY": ("days", 1),
    "HOUR": ("microseconds", HOUR),
    "MINUTE": ("microseconds", MINUTE),
    "SECOND": ("microseconds", SECOND),
    "MICROSECOND": ("microseconds", 1),
}
_CLOCK = {"DAY": DAY, "HOUR": HOUR, "MINUTE": MINUTE, "SECOND": SECOND, "MICROSECOND": 1}
_LARGEST = 10**18  # more than the calendar holds, in any unit, and still a BIGINT


@dataclass(frozen=True, slots=True)
class Span:
    amount: Expr
    counted_in: str  # months, days or microseconds
    scale: int = 0  # digits of a fraction of a second

    def negated(self) -> Span:
        return Span(times(self.amount, -1), self.counted_in, self.scale)


def unit_name(word: str) -> str:
    name = word.upper().removeprefix("SQL_TSI_")
    if name not in UNITS:
        raise SqlError(Er.PARSE_ERROR, f"You have an error in your SQL syntax near '{word}'")
    return name


def fields_of(unit: str) -> list[str]:
    """DAY_MINUTE is DAY, HOUR and MINUTE."""
    if unit == "YEAR_MONTH":
        return ["YEAR", "MONTH"]
    first, _, last = unit.partition("_")
    names = list(_CLOCK)
    return names[names.index(first) : names.index(last) + 1] if last else [unit]


def span_of(value: Expr, unit: str) -> Span:
    scale = 6 if unit.endswith("MICROSECOND") else 0
    if unit not in UNITS:
        amount = apply("read_interval", types.BIGINT, as_text(value), literal_of(unit))
        return Span(amount, "months" if unit == "YEAR_MONTH" else "microseconds", scale)
    if unit == "SECOND":
        amount, scale = microseconds(value)
        return Span(amount, "microseconds", scale)
    counted_in, size = UNITS[unit]
    return Span(times(as_integer(value), size), counted_in, scale)


def times(amount: Expr, factor: int) -> Expr:
    """NULL if the product is absurdly large."""
    if factor == 1:
        return amount
    return apply("scaled", types.BIGINT, amount, integer(factor), nullable=True)


@folds("scaled")
def _scaled(type: SqlType, amount: int, factor: int) -> int | None:
    return amount * factor if abs(amount * factor) <= _LARGEST else None


def read_interval(text: str, unit: str) -> int | None:
    """'1:30' as HOUR_MINUTE, say. If numbers are missing, it is the first ones."""
    numbers, fields = re.findall(r"[0-9]+", text), fields_of(unit)
    if len(numbers) > len(fields) or any(len(number) > 20 for number in numbers):
        return None
    if numbers and fields[-1] == "MICROSECOND":
        numbers[-1] = numbers[-1].ljust(6, "0")
    sizes = [_CLOCK.get(field) or UNITS[field][1] for field in reversed(fields)]
    total = sum(int(number) * size for number, size in zip(numbers[::-1], sizes, strict=False))
    if total > _LARGEST:
        return None
    return -total if text.lstrip().startswith("-") else total


folds_by("read_interval", read_interval)
