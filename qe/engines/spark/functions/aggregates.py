"""Aggregate and window functions. The last arguments are the keys of their ORDER BY, if any."""

from __future__ import annotations

from analysis.bound.expressions import Aggregate, SortKey
from qe.engines.spark.functions.operators import as_bits, from_bits
from qe.engines.spark.templates import let
from qe.engines.templates import (
    AggregateLowerings,
    placeholders,
)


def _count(aggregate: Aggregate) -> str:
    """With several arguments, the first says whether the row counts."""
    if len(aggregate.arguments) > 1:
        return "count({distinct}CASE WHEN {0} THEN struct({args}) END){over}"
    return "count({distinct}{0}){over}" if aggregate.arguments else "count(*){over}"


def _sum(aggregate: Aggregate) -> str:
    """In the result's type: Spark would add integers in 64 bits, and ten digits to a decimal."""
    return "sum({distinct}CAST({0} AS {type})){over}"


def _grouping(aggregate: Aggregate) -> str:
    bits = (f"grouping({key}) * {2**n}L" for n, key in enumerate(placeholders(aggregate)[::-1]))
    return f"({' + '.join(bits)})"


def _comparison(index: int, key: SortKey) -> str:
    left, right = f"l.k{index}", f"r.k{index}"
    null, less = -1 if key.nulls_first else 1, 1 if key.descending else -1
    return (
        f"WHEN NOT ({left} <=> {right}) THEN CASE WHEN {left} IS NULL THEN {null} "
        f"WHEN {right} IS NULL THEN {-null} WHEN {left} < {right} THEN {less} ELSE {-less} END"
    )


def _rows(aggregate: Aggregate, *, present: bool, identity: str = "0") -> str:
    """A sorted array of structs, whose `v` is the first argument."""
    keys = placeholders(aggregate)[len(aggregate.arguments) - len(aggregate.order_by) :]
    fields = "".join(f", 'k{n}', {key}" for n, key in enumerate(keys))
    row = f"named_struct('v', {{0}}, 'identity', {identity}{fields})"
    rows = f"collect_list({f'CASE WHEN {{0}} IS NOT NULL THEN {row} END' if present else row})"
    if not keys:
        return rows + "{over}"
    order = " ".join(_comparison(*each) for each in enumerate(aggregate.order_by))
    return f"array_sort({rows}{{over}}, (l, r) -> CASE {order} ELSE 0 END)"


def _values(rows: str) -> str:
    """NULL if there is none."""
    return let("found", rows, "CASE WHEN array_size(found) > 0 THEN found.v END")


def _collect_distinct(aggregate: Aggregate) -> str:
    keys = placeholders(aggregate)[1 : len(aggregate.arguments) - len(aggregate.order_by)]
    rows = _rows(aggregate, present=True, identity=f"struct({', '.join(keys)})")
    firsts = "filter(every, (each, n) -> array_position(identities, each.identity) = n + 1)"
    return _values(let("every", rows, let("identities", "every.identity", firsts)))


def _first_row(aggregate: Aggregate) -> str:
    return f"get({_rows(aggregate, present=False)}, 0).v" if aggregate.order_by else "first({0})"


_NATIVE = "{name}({args}){over}"
_BITWISE = from_bits(f"{{name}}({as_bits('{0}')}){{over}}")

AGGREGATES: AggregateLowerings = {
    **dict.fromkeys(("min", "max", "min_by", "max_by", "first_value", "last_value"), _NATIVE),
    **dict.fromkeys(("stddev_pop", "stddev_samp", "var_pop", "var_samp", "percentile"), _NATIVE),
    **dict.fromkeys(("rank", "dense_rank", "row_number", "percent_rank", "cume_dist"), _NATIVE),
    **dict.fromkeys(("bit_and", "bit_or", "bit_xor"), _BITWISE),
    **dict.fromkeys(("lag", "lead"), "{name}({0}, CAST({1} AS INT), {2}){over}"),
    "ntile": "ntile(CAST({0} AS INT)){over}",
    "nth_value": "nth_value({0}, CAST({1} AS INT)){over}",
    "count": _count,
    "sum": _sum,
    "join_text": lambda each: f"array_join({_values(_rows(each, present=True))}, {{1}})",
    "collect": lambda each: _values(_rows(each, present=False)),
    "collect_present": lambda each: _values(_rows(each, present=True)),
    "collect_distinct": _collect_distinct,
    "first_row": _first_row,
    "grouping": _grouping,
}
