"""Named time zones in an engine's SQL, by a table of Portico's own rules.

An engine's built-in rules may be of another version than those by which constants are converted.
"""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from analysis.values.temporal import SECOND
from analysis.values.zones import Period, periods

_YEAR = 31_556_952  # seconds
_FIRST = -_YEAR
_YEARS = 102  # so the table runs from 1969 to 2070

Element: TypeAlias = Callable[[Sequence[int | None], str], str]  # of constants, counted from 0


@functools.lru_cache(maxsize=64)
def _by_year(zone: str, local: bool) -> list[list[Period]]:
    every = periods(zone, _FIRST, _FIRST + _YEARS * _YEAR, local=local)
    starts = [period.start for period in every]
    edges = (_FIRST + year * _YEAR for year in range(_YEARS + 1))
    return [
        every[max(bisect.bisect_right(starts, start) - 1, 0) : bisect.bisect_left(starts, end)]
        for start, end in itertools.pairwise(edges)
    ]


def table_row(micros: str, divide: str) -> str:
    """The row for a moment, if the table has one. `divide` is the engine's integer division."""
    elapsed, year = f"({micros} + {-_FIRST * SECOND})", _YEAR * SECOND
    return (
        f"CASE WHEN {elapsed} BETWEEN 0 AND {_YEARS * year - 1} THEN {elapsed} {divide} {year} END"
    )


def offset_at(zone: str, micros: str, row: str, element: Element, *, local: bool) -> str:
    """Seconds east of UTC, or NULL for a moment outside the table or one that the clocks skip."""
    years = _by_year(zone, local)

    def column(place: int) -> list[Period]:
        return [year[min(place, len(year) - 1)] for year in years]

    def offset(place: int) -> str:
        return element([period.offset for period in column(place)], row)

    changes = [
        f"WHEN {micros} >= {element([period.start for period in column(place)], row)} * {SECOND} "
        f"THEN {offset(place)}"
        for place in range(max(map(len, years)) - 1, 0, -1)
    ]
    return f"CASE {' '.join(changes)} ELSE {offset(0)} END" if changes else offset(0)
