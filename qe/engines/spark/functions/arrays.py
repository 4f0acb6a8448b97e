"""Arrays."""

from __future__ import annotations

from qe.engines.spark.templates import small
from qe.engines.templates import (
    Lowerings,
)

PRIMITIVES: Lowerings = {
    "array": "array({args})",
    "array_size": "array_size({0})",
    "element_count": "array_size({0})",
    "element_at": f"try_element_at({{0}}, nullif({small('{1}')}, 0))",
    "array_min": "array_min({0})",
    "array_max": "array_max({0})",
    "array_sort": "sort_array({0})",
    "array_reverse_sort": "sort_array({0}, FALSE)",
    "array_distinct": "array_distinct({0})",
    "array_concat": "concat({args})",
    "array_to_text": "('[' || array_join(transform({0}, {1}), ', ') || ']')",
    "elements_converted": "transform({0}, {1})",
    "or_empty": "coalesce({0}, CAST(array() AS {type}))",
    "join_list": "array_join({0}, {1})",
}
