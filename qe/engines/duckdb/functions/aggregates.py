"""Aggregate and window functions."""

from __future__ import annotations

from analysis.bound.expressions import Aggregate, Call, Literal
from analysis.bound.primitives import FRAMELESS
from qe.engines.duckdb.functions.collations import unicode_key
from qe.engines.duckdb.templates import let
from qe.engines.templates import (
    AggregateLowerings,
    placeholders,
)

_PRESENT = "FILTER (WHERE {0} IS NOT NULL){over}"
# Keys that values may have in common though they differ.
_LOSSY_KEYS = ("unicode_key", "collation_weights", "without_padding", "json_key")


def _native(name: str = "{name}") -> str:
    return name + "({distinct}{args}{order}){over}"


def _count(aggregate: Aggregate) -> str:
    if len(aggregate.arguments) > 1:
        return "count({distinct}CASE WHEN {0} THEN row({args}) END){over}"
    return _native("count") if aggregate.arguments else "count(*){over}"


def _first_of_each_key(rows: str) -> str:
    """Of a list that is sorted by its field `k`."""
    with_previous = let("l", rows, "list_zip(l, list_prepend(NULL, l), TRUE)")
    firsts = f"list_filter({with_previous}, {{lambda}} p: p[1].k IS DISTINCT FROM p[2].k)"
    return f"list_transform({firsts}, {{lambda}} p: p[1])"


def _collect_distinct(aggregate: Aggregate) -> str:
    """The first value for each key, in order. DuckDB's DISTINCT allows no other order."""
    rows = _in_order_of_keys(aggregate)
    if rows is None:
        numbered = "{lambda} r, n: struct_pack(k := r.k, n := n, v := r.v)"
        rows = f"list_transform(list({_keyed(aggregate)}{{order}}) {_PRESENT}, {numbered})"
        firsts = _first_of_each_key(f"list_sort({rows})")
        rows = f"list_sort(list_transform({firsts}, {{lambda}} r: struct_pack(n := r.n, v := r.v)))"
    elif aggregate.order_by[0].descending:
        rows = f"list_reverse({rows})"
    return f"NULLIF(list_transform({rows}, {{lambda}} r: r.v), [])"


def _keyed(aggregate: Aggregate) -> str:
    value, *keys = placeholders(aggregate)
    return f"struct_pack(k := row({', '.join(keys)}), v := {value})"


def _in_order_of_keys(aggregate: Aggregate) -> str | None:
    """Where the order is that of the keys, only the distinct values need sorting."""
    value, *keys = aggregate.arguments
    keys = [key for key in keys if not isinstance(key, Literal)]
    one_way = len({key.descending for key in aggregate.order_by}) == 1
    if not one_way or keys != [key.expr for key in aggregate.order_by]:
        return None
    match keys:
        case [Call(name="unicode_key", arguments=(text, *_)) as key] if text == value:
            return _first_spellings(unicode_key(key))
    if any(k.type.is_float or (isinstance(k, Call) and k.name in _LOSSY_KEYS) for k in keys):
        return None
    return f"list_sort(list(DISTINCT {_keyed(aggregate)}) {_PRESENT})"


def _first_spellings(key: str) -> str:
    """All rows are looked at only where one text is spelled in several ways."""
    keyed = f"{{lambda}} item, n: struct_pack(k := {key.replace('{0}', 'item')}, n := n, v := item)"
    firsts = _first_of_each_key(f"list_sort(list_transform(texts, {keyed}))")
    one_each = "list_unique(list_transform(spellings, {lambda} r: r.k)) = len(spellings)"
    spellings = f"list_sort(list_transform(list(DISTINCT {{0}}) {_PRESENT}, {keyed}))"
    chosen = f"CASE WHEN {one_each} THEN spellings ELSE {firsts} END"
    return f"invoke({{lambda}} spellings, texts: {chosen}, {spellings}, list({{0}}) {_PRESENT})"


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
