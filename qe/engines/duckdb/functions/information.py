"""SLEEP. DuckDB's own waits on the statement's thread, and wakes when it is interrupted."""

from analysis.base.errors import Er
from qe.engines.duckdb.templates import error
from qe.engines.templates import (
    Lowerings,
)

PRIMITIVES: Lowerings = {
    "sleep": "CASE WHEN {0} >= 0 THEN "
    "CAST(sleep_ms(CAST(least({0}, 1e9) * 1000 AS BIGINT)) IS NOT NULL AS BIGINT) "
    f"ELSE {error(Er.WRONG_ARGUMENTS, 'Incorrect arguments to sleep.')} END",
}
