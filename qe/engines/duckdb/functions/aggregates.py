"""Aggregate and window functions."""

from __future__ import annotations

from analysis.bound.expressions import Aggregate
from qe.engines.scalar import AggregateLowering


def _native(name: str) -> str:
    return name + "({distinct}{args}{order}){over}"


def _count(aggregate: Aggregate) -> str:
    if len(aggregate.arguments) > 1:
        return "count({distinct}CASE WHEN {0} THEN row({args}) END){over}"
    return _native("count") if aggregate.arguments else "count(*){over}"


_SAME_NAME = (
    *("min", "max", "bit_and", "bit_or", "bit_xor", "approx_count_distinct"),
    *("stddev_pop", "stddev_samp", "var_pop", "var_samp"),
    *("rank", "dense_rank", "row_number", "percent_rank", "cume_dist", "ntile"),
    *("lag", "lead", "first_value", "last_value", "nth_value"),
)

AGGREGATES: dict[str, AggregateLowering] = {
    **{name: _native(name) for name in _SAME_NAME},
    # With several arguments, the first says whether the row counts.
    "count": _count,
    "sum": "CAST(sum({distinct}{0}){over} AS {type})",
    "average": _native("avg"),
    "min_by": _native("arg_min_null"),
    "max_by": _native("arg_max_null"),
    "join_text": _native("string_agg"),
    "collect": _native("list"),
    "percentile": "quantile_cont({0}, {1}){over}",
    "bitmap_union": "list_sort(list_distinct(flatten(list({0}){over})))",
}
