"""The primitives that Spark computes as MySQL does. Any other gets error 1235."""

from qe.engines.scalar import Lowering
from qe.engines.spark.functions import (
    arrays,
    conversions,
    date_formats,
    dates,
    json,
    mathematics,
    operators,
    regexp,
    storing,
    strings,
)
from qe.engines.spark.functions.aggregates import AGGREGATES

__all__ = ["AGGREGATES", "PRIMITIVES"]

PRIMITIVES: dict[str, Lowering] = {
    **arrays.PRIMITIVES,
    **conversions.PRIMITIVES,
    **date_formats.PRIMITIVES,
    **dates.PRIMITIVES,
    **json.PRIMITIVES,
    **mathematics.PRIMITIVES,
    **operators.PRIMITIVES,
    **regexp.PRIMITIVES,
    **storing.PRIMITIVES,
    **strings.PRIMITIVES,
}
