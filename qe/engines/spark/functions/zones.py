"""Named time zones, by the same table of changes as on the embedded engine."""

from __future__ import annotations

from collections.abc import Sequence

from analysis.bound.expressions import Call
from analysis.values.temporal import SECOND
from qe.engines.spark.templates import known, micros, refuse
from qe.engines.templates import Lowerings
from qe.engines.zones import offset_at, table_row


def _element(values: Sequence[int | None], index: str) -> str:
    return f"get(array({', '.join(f'{value}L' for value in values)}), CAST({index} AS INT))"


def _from_utc(call: Call) -> str:
    moment = micros("{0}")
    offset = offset_at(known(call, 1), moment, table_row(moment, "DIV"), _element, local=False)
    beyond = refuse("a named time zone before 1969 or after 2070")
    return (
        f"coalesce(CAST(timestamp_micros({moment} + {offset} * {SECOND}) AS {{type}}), "
        f"CASE WHEN {{0}} IS NOT NULL THEN {beyond} END)"
    )


PRIMITIVES: Lowerings = {
    "utc_to_zone": _from_utc,
    "text_in_zone": "{0}",  # whatever reads it next refuses an offset
}
