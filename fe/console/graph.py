"""The geometry of a lineage graph: a box for each table, in layers from sources to targets."""

from __future__ import annotations

import graphlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from analysis.inspection.lineage.edges import EdgeKind, Place
from qe.lineage.graph import shown_table
from qe.lineage.links import Link

HEAD, ROW = 30, 22
_CHARACTER, _PADDING, _LEAST_WIDTH = 7.3, 26, 170
_GAP_X, _GAP_Y, _MARGIN = 130, 22, 28


@dataclass(slots=True)
class Box:
    title: str
    places: list[Place]
    x: float = 0
    y: float = 0
    width: float = 0

    @property
    def height(self) -> float:
        return HEAD + ROW * len(self.places) + 6

    def middle_of(self, place: Place) -> float:
        return self.y + HEAD + ROW * (self.places.index(place) + 0.5) + 3


@dataclass(frozen=True, slots=True)
class Arrow:
    path: str
    title: str
    direct: bool


@dataclass(frozen=True, slots=True)
class Graph:
    boxes: list[Box]
    arrows: list[Arrow]
    width: float
    height: float
    head: int = HEAD


def graph(links: Sequence[Link]) -> Graph:
    places: dict[str, set[Place]] = defaultdict(set)
    feeders: dict[str, set[str]] = defaultdict(set)
    for link in links:
        source, target = shown_table(link.source), shown_table(link.target)
        places[source].add(link.source)
        places[target].add(link.target)
        feeders[target] |= {source} - {target}
    boxes = {
        title: Box(title, sorted(found, key=lambda place: (place.column_id, place.column)))
        for title, found in places.items()
    }
    width, height = _arrange([[boxes[title] for title in layer] for layer in _layers(feeders)])
    arrows = dict.fromkeys(_arrow(link, boxes) for link in links)
    return Graph(list(boxes.values()), list(arrows), width, height)


def _layers(feeders: dict[str, set[str]]) -> list[list[str]]:
    """Each table as late as it can be while it stays before what it feeds. Cycles are cut."""
    fed: dict[str, set[str]] = {title: set() for title in feeders}
    for target, sources in feeders.items():
        for source in sources:
            fed.setdefault(source, set()).add(target)
    while True:
        sorter = graphlib.TopologicalSorter({title: sorted(fed[title]) for title in sorted(fed)})
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            target, source = error.args[1][:2]
            fed[source].remove(target)
        else:
            break
    layers = []
    while ready := sorter.get_ready():
        layers.append(sorted(ready))
        sorter.done(*ready)
    return layers[::-1]


def _arrange(layers: list[list[Box]]) -> tuple[float, float]:
    heights = [sum(box.height + _GAP_Y for box in layer) - _GAP_Y for layer in layers]
    x: float = _MARGIN
    for layer, height in zip(layers, heights, strict=True):
        width = _fitting(
            itertools.chain(*((b.title, *(p.column for p in b.places)) for b in layer))
        )
        y = _MARGIN + (max(heights) - height) / 2
        for box in layer:
            box.x, box.y, box.width = x, y, width
            y += box.height + _GAP_Y
        x += width + _GAP_X
    return x - _GAP_X + _MARGIN, max(heights) + 2 * _MARGIN


def _fitting(labels: Iterable[str]) -> int:
    return max(round(max(map(cell_len, labels)) * _CHARACTER + _PADDING), _LEAST_WIDTH)


def _arrow(link: Link, boxes: Mapping[str, Box]) -> Arrow:
    """A join, filter or grouping key bears on whole rows, so its arrow ends at the table."""
    source, target = boxes[shown_table(link.source)], boxes[shown_table(link.target)]
    direct = link.kind is EdgeKind.DIRECT
    x1, y1 = source.x + source.width, source.middle_of(link.source)
    x2, y2 = target.x, target.middle_of(link.target) if direct else target.y + HEAD / 2
    leaves, arrives = _GAP_X / 2, -_GAP_X / 2
    if source is target:  # a loop on the left, as from an UPDATE
        x1, y1, y2, leaves, arrives = x2, y1 + 4, y2 - 4, -_MARGIN, -_MARGIN
    path = f"M{x1:g} {y1:g}C{x1 + leaves:g} {y1:g} {x2 + arrives:g} {y2:g} {x2:g} {y2:g}"
    return Arrow(
        path, f"{link.source.name} → {link.target.name if direct else target.title}", direct
    )
