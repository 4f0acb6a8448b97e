"""Aggregate and window functions."""

from __future__ import annotations

from analysis.bound.expressions import Aggregate
from analysis.bound.primitives import FRAMELESS
from qe.engines.templates import (
    AggregateLowerings,
    placeholders,
)


def _native(name: str = "{name}") -> str:
    return name + "({distinct}{args}{order}){over}"


def _count(aggregate: Aggregate) -> str:
    if len(aggregate.arguments) > 1:
        return "count({distinct}CASE WHEN {0} THEN row({args}) END){over}"
    return _native("count") if aggregate.arguments else "count(*){over}"


def _collect_distinct(aggregate: Aggregate) -> str:
    """The first value for each key, in order. DuckDB's DISTINCT allows no other order."""
    value, *keys = placeholders(aggregate)
    rows = (
        f"list(struct_pack(k := row({', '.join(keys)}), v := {value}){{order}})"
        f" FILTER (WHERE {value} IS NOT NULL){{over}}"
    )
    numbered = "{lambda} r, n: struct_pack(k := r.k, n := n, v := r.v)"
    by_key = f"list_sort(list_transform({rows}, {numbered}))"
    with_previous = f"invoke({{lambda}} l: list_zip(l, list_prepend(NULL, l), TRUE), {by_key})"
    firsts = f"list_filter({with_previous}, {{lambda}} p: p[1].k IS DISTINCT FROM p[2].k)"
    in_order = f"list_sort(list_transform({firsts}, {{lambda}} p: row(p[1].n, p[1].v)))"
    return f"NULLIF(list_transform({in_order}, {{lambda}} r: r[2]), [])"


AGGREGATES: AggregateLowerings = {
    **dict.fromkeys(FRAMELESS, _native()),
    **dict.fromkeys(("first_value", "last_value", "nth_value"), _native()),
    **dict.fromkeys(("min", "max", "bit_and", "bit_or", "bit_xor"), _native()),
    **dict.fromkeys(("stddev_pop", "stddev_samp", "var_pop", "var_samp"), _native()),
    "first_row": "first({0}{order})",
    "grouping": "GROUPING({args})",
    # With several arguments, the first says whether the row counts.
    "count": _count,
    "sum": "CAST(sum({distinct}{0}){over} AS {type})",
    "min_by": _native("arg_min_null"),
    "max_by": _native("arg_max_null"),
    "join_text": _native("string_agg"),
    "collect": _native("list"),
    "collect_present": "list({0}{order}) FILTER (WHERE {0} IS NOT NULL){over}",
    "collect_distinct": _collect_distinct,
    "percentile": "quantile_cont({0}, {1}){over}",
    "bitmap_union": "list_sort(list_distinct(flatten(list({0}){over})))",
}
