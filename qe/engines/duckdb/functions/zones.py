"""Named time zones. Python takes only the moments that the table of changes has no answer for."""

from __future__ import annotations

from collections.abc import Sequence

from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from analysis.values.temporal import SECOND
from qe.engines.duckdb.templates import IN_PYTHON, let, rarely
from qe.engines.standard import LAST_UNIX_TIME
from qe.engines.templates import Lowerings
from qe.engines.zones import offset_at, table_row

_MICROS = "epoch_us({0})"


def _element(values: Sequence[int | None], index: str) -> str:
    """As text, a list is one token for the parser."""
    listed = ",".join("NULL" if value is None else str(value) for value in values)
    return f"CAST('[{listed}]' AS BIGINT[])[{index}]"


def _moved(call: Call) -> str:
    to_utc, zone = call.name == "zone_to_utc", str(constant(call.arguments[1]))
    offset = offset_at(zone, _MICROS, "zone_row", _element, local=to_utc)
    offset = let("zone_row", f"{table_row(_MICROS, '//')} + 1", offset)
    usual = f"make_timestamp({_MICROS} {'-' if to_utc else '+'} {offset} * {SECOND})"
    # Whoever asks for UTC wants a Unix time, and so has no use for one far from those.
    far = f"{_MICROS} NOT BETWEEN {-(10**12)} AND {LAST_UNIX_TIME + 10**12}" if to_utc else "FALSE"
    odd = rarely(f"{{py}}{{name}}({_MICROS}, {'{1}, {2}' if to_utc else '{1}'})")
    return (
        f"COALESCE({usual}, CASE WHEN isinf({{0}}) OR {far} THEN {{0}} "
        f"WHEN {{0}} IS NOT NULL THEN make_timestamp({odd}) END)"
    )


PRIMITIVES: Lowerings = {
    "utc_to_zone": _moved,
    "zone_to_utc": _moved,
    "text_in_zone": r"CASE WHEN regexp_matches({0}, '\d[-+]\d\d:\d\d\s*$') "
    f"THEN {rarely(IN_PYTHON)} ELSE {{0}} END",
}
