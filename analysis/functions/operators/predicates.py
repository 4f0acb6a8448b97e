"""Comparisons, IN, BETWEEN, LIKE and the truth tests."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.interruption import checkpoint
from analysis.base.tree import Abridged
from analysis.base.types import DEFAULT_COLLATION, Kind
from analysis.bound.expressions import ZERO_DATE, Call, Case, Expr, Literal
from analysis.functions.building import cast, conjunction, disjunction, is_null, share
from analysis.functions.coercion import (
    as_condition,
    as_double,
    as_text,
    common_strings,
    comparable,
    compare,
    fold_case,
    negation,
)
from analysis.functions.conversion.comparing import COMPARISONS
from analysis.functions.conversion.strings import as_letters, collation_key, in_collation
from analysis.functions.direct import direct
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, family, function

_LONG_LIST = 1000


@family(*COMPARISONS.values())
def compared(name: str, _: Analyzer, left: Expr, right: Expr) -> Expr:
    return compare(name, left, right)


def without_zero_date(analyzer: Analyzer, comparison: Expr) -> Expr:
    """Under NO_ZERO_DATE, a zero date may not even be asked for."""
    for operand in comparison.arguments if isinstance(comparison, Call) else ():
        is_zero = isinstance(operand, Literal) and operand.value == ZERO_DATE
        if is_zero and operand.type.has_date and "NO_ZERO_DATE" in analyzer.environment.sql_mode:
            raise SqlError(
                Er.WRONG_VALUE, f"Incorrect {operand.type.kind.name} value: '{ZERO_DATE}'"
            )
    return comparison


def compare_rows(operator: str, pairs: Sequence[tuple[Expr, Expr]]) -> Expr:
    if operator in ("=", "<=>", "<>"):
        connect = disjunction if operator == "<>" else conjunction
        return connect(compare(operator, *pair) for pair in pairs)
    result = compare(operator, *pairs[-1])
    for pair in reversed(pairs[:-1]):
        result = share(pair, functools.partial(_before_or_tied, operator[0], result))
    return result


def _before_or_tied(operator: str, rest: Expr, left: Expr, right: Expr) -> Expr:
    tied = conjunction([compare("=", left, right), rest])
    return disjunction([compare(operator, left, right), tied])


@function("NOT")
def not_(_: Analyzer, operand: Expr) -> Expr:
    return negation(as_condition(operand))


@function("ISNULL")
def isnull(_: Analyzer, operand: Expr) -> Expr:
    return is_null(operand)


def truth_test(operand: Expr, value: str) -> Expr:
    if value in ("NULL", "UNKNOWN"):
        return is_null(operand)
    truth = literal_of(value == "TRUE")
    return apply("<=>", types.BOOL, as_condition(operand), truth, nullable=False)


def in_one_collation(operation: str, exprs: Sequence[Expr]) -> Sequence[Expr]:
    """Strings that are compared with each other all follow the strongest collation among them."""
    given = {expr.type.collation for expr in exprs if expr.type.kind is not Kind.NULL}
    if None in given or len(given) < 2:
        return exprs
    return common_strings(operation, exprs, comparing=True)


def between(operand: Expr, low: Expr, high: Expr) -> Expr:
    operand, low, high = in_one_collation("between", [operand, low, high])
    bounds = low.type, high.type
    if operand.type.is_string and any(bound.is_number for bound in bounds):
        operand = as_double(operand)
    return share(
        [operand], lambda it: conjunction([compare(">=", it, low), compare("<=", it, high)])
    )


def in_list(operand: Expr, items: Sequence[Expr]) -> Expr:
    if all(each.type.is_string for each in (operand, *items)):
        strings = common_strings(" IN ", [operand, *items], comparing=True)
        return _among(*map(collation_key, strings))
    operand, *items = in_one_collation(" IN ", [operand, *items])

    def search(operand: Expr) -> Expr:
        # Items of different types compare with different conversions of the operand.
        lists: list[tuple[Expr, list[Expr]]] = []
        for item in items:
            checkpoint()
            key, value = comparable(operand, item, " IN ")
            values = next((known for each, known in lists if each is key or each == key), None)
            if values is None:
                lists.append((key, [value]))
            else:
                values.append(value)
        return disjunction(
            _among(key, *values) if len(values) > 1 else apply("=", types.BOOL, key, *values)
            for key, values in lists
        )

    return share([operand], search)


def _among(key: Expr, *items: Expr) -> Expr:
    """A statement's tree is walked some twenty times, which a long list of constants is spared."""
    call = apply("in", types.BOOL, key, *items)
    if len(items) < _LONG_LIST or not isinstance(call, Call):
        return call
    is_keyed = all(
        isinstance(item, Call)
        and item.name == "unicode_key"
        and isinstance(item.arguments[0], Literal)
        for item in items
    )
    if is_keyed or all(isinstance(item, Literal) for item in items):
        return Call(call.type, call.name, Abridged(call.arguments))
    return call


def like(analyzer: Analyzer, text: Expr, pattern: Expr, escape: Expr | None) -> Expr:
    text, pattern = common_strings("like", [text, pattern], comparing=True)
    mark = _escape_character(analyzer, escape)
    if (
        not mark
        and isinstance(letters := as_letters(pattern), Literal)
        and "\0" in str(letters.value)
    ):
        # To MySQL, having no escape character is having NUL for one.
        written, mark = _backslashed(str(letters.value), "\0"), "\\"
        pattern = Literal(
            pattern.type, written.encode("latin-1") if pattern.type.is_binary else written
        )
    if mark and not text.type.is_binary:
        folded = fold_case(in_collation(literal_of(mark), text.type.collation or DEFAULT_COLLATION))
        mark = str(folded.value) if isinstance(folded, Literal) else mark
    text, pattern = (fold_case(as_letters(each)) for each in (text, pattern))
    if isinstance(pattern, Literal) and isinstance(pattern.value, str) and mark:
        if mark not in pattern.value:
            mark = ""
        else:
            pattern, mark = literal_of(_backslashed(pattern.value, mark)), "\\"
    if not mark:
        return apply("like", types.BOOL, text, pattern)
    return apply("like_escaped", types.BOOL, text, pattern, literal_of(mark))


def _escape_character(analyzer: Analyzer, escape: Expr | None) -> str:
    if escape is None:
        return "" if "NO_BACKSLASH_ESCAPES" in analyzer.environment.sql_mode else "\\"
    text = as_text(escape)
    if not isinstance(text, Literal) or len(str(text.value or "")) > 1:
        raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to ESCAPE")
    return "\\" if text.value is None else str(text.value)


def _backslashed(pattern: str, mark: str) -> str:
    """The pattern with a backslash for its escape character, and none left dangling."""

    def escape(match: re.Match[str]) -> str:
        letter = match[0][-1]
        return "\\" + letter if letter == "\\" or len(match[0]) == 2 else letter

    return re.sub(rf"{re.escape(mark)}.|\\", escape, pattern, flags=re.DOTALL)


@function("STRCMP")
def strcmp(_: Analyzer, left: Expr, right: Expr) -> Expr:
    def order(left: Expr, right: Expr) -> Expr:
        after, before = (cast(compare(name, left, right), types.BIGINT) for name in "><")
        return apply("-", types.SqlType(Kind.BIGINT, 1), after, before)

    return share(common_strings("strcmp", [left, right], comparing=True), order)


@function("INTERVAL")
def interval(_: Analyzer, value: Expr, first: Expr, *rest: Expr) -> Expr:
    """How many of the ascending bounds the value has reached."""
    type = types.SqlType(Kind.BIGINT, 2, nullable=False)

    def position(value: Expr) -> Expr:
        below = [compare("<", value, bound) for bound in (first, *rest)]
        branches = [(each, literal_of(index)) for index, each in enumerate(below)]
        return Case(type, ((is_null(value), literal_of(-1)), *branches), literal_of(len(below)))

    return share([value if value.type.is_number else as_double(value)], position)


direct("<>", types.BOOL, as_condition, as_condition, called="XOR")
