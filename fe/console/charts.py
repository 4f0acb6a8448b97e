"""The geometry of the overview's charts. The template draws it as SVG."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from qe.audit.review import Row

WIDTH, HEIGHT = 360, 120  # of the plot, without its labels
_EPOCH = dt.datetime(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class Span:
    """So many steps, of which the last holds the present."""

    step: dt.timedelta
    steps: int
    label_every: int  # steps
    label_format: str

    def starts(self, now: dt.datetime) -> list[dt.datetime]:
        last = now - (now - _EPOCH) % self.step
        return [last - self.step * back for back in reversed(range(self.steps))]

    def is_labelled(self, start: dt.datetime) -> bool:
        return not (start - _EPOCH) % (self.step * self.label_every)


SPANS = {
    "5m": Span(dt.timedelta(seconds=5), 60, 12, "%H:%M"),
    "1h": Span(dt.timedelta(minutes=1), 60, 15, "%H:%M"),
    "24h": Span(dt.timedelta(minutes=30), 48, 12, "%H:%M"),
    "7d": Span(dt.timedelta(hours=3), 56, 16, "%b %d"),
    "30d": Span(dt.timedelta(hours=12), 60, 14, "%b %d"),
}


@dataclass(frozen=True, slots=True)
class Bar:
    x: float
    heights: tuple[float, ...]  # one for each series
    values: tuple[str, ...]
    start: dt.datetime
    end: dt.datetime


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    bar_width: float
    levels: list[tuple[float, str]]  # y and label
    times: list[tuple[float, str]]  # x and label
    width: int = WIDTH
    height: int = HEIGHT


def chart(
    span: Span,
    now: dt.datetime,
    timeline: Iterable[Row],
    series: Sequence[str],
    label: Callable[[float], str],
) -> Chart:
    """Bars of the first series, with the later and smaller ones in front of it."""
    starts = span.starts(now)
    pitch = WIDTH / span.steps
    places = {start: round(place * pitch, 1) for place, start in enumerate(starts)}
    rows = [row for row in timeline if row["start"] in places and row[series[0]]]
    top = _round_top(max((row[series[0]] for row in rows), default=0))
    bars = [
        Bar(
            places[row["start"]],
            tuple(max(round(row[name] / top * HEIGHT, 1), 1.5) for name in series),
            tuple(label(row[name]) for name in series),
            row["start"],
            row["start"] + span.step,
        )
        for row in rows
    ]
    levels = [(HEIGHT * (1 - share), label(top * share)) for share in (0, 0.5, 1)]
    times = [(x, f"{at:{span.label_format}}") for at, x in places.items() if span.is_labelled(at)]
    return Chart(bars, round(pitch - 1.2, 1), levels, times)


def _round_top(highest: float) -> float:
    """A round number at or above the highest value, whose half is a whole number."""
    magnitude = 10.0 ** math.floor(math.log10(max(highest, 1)))
    return next(n * magnitude for n in (2, 4, 6, 8, 10) if n * magnitude >= highest)
