"""Layered layout of a directed graph, from the top down.

Nodes are equally high and lie in rows. An edge that passes a row gets a slot of its own there,
so edges bend only in the gaps between rows, and none runs behind a node.
"""

from __future__ import annotations

import graphlib
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

_ROW_WIDTH = 1000  # what does not fit goes into a later row
_GAP, _SLOT_GAP = 24, 12
_SWEEPS = 4


@dataclass(eq=False, slots=True)
class Node:
    width: float  # 0 for the slot of a passing edge
    row: int = 0
    x: float = 0


@dataclass(frozen=True, slots=True)
class Port:
    node: Node
    offset: float = 0  # from its left side

    @property
    def x(self) -> float:
        return self.node.x + self.offset


@dataclass(eq=False, slots=True)
class Route:
    source: Port
    target: Port
    weight: float = 1  # how much it matters that it runs straight
    ports: list[Port] = field(default_factory=list)  # one in each row from source to target


def arrange(nodes: Sequence[Node], routes: Sequence[Route]) -> float:
    """Give each node its row and x, and each route its ports. Returns the width of it all."""
    _assign_rows(nodes, [r for r in routes if r.source.node is not r.target.node])
    rows: list[list[Node]] = [[] for _ in range(max(node.row for node in nodes) + 1)]
    for node in (*nodes, *_add_slots(routes)):
        rows[node.row].append(node)
    pulls: dict[Node, list[tuple[Port, Port, float]]] = defaultdict(list)
    segments = {
        (*pair, route.weight): 0 for route in routes for pair in itertools.pairwise(route.ports)
    }
    for one, other, weight in segments:
        if one.node is not other.node:
            pulls[one.node].append((one, other, weight))
            pulls[other.node].append((other, one, weight))
    width = max(_packed(row)[-1] + row[-1].width for row in rows) + _GAP
    for row in rows:
        _place(row, dict.fromkeys(row, 0), width)
    for side in (-1, 1) * _SWEEPS:  # towards the row above, then the one below
        for row in rows[::-side]:
            wishes = {node: _wish(node, pulls[node], side) for node in row}
            row.sort(key=lambda node: wishes[node] + node.width / 2)
            _place(row, wishes, width)
    left = min(row[0].x for row in rows)
    for node in itertools.chain(*rows):
        node.x -= left
    return max(row[-1].x + row[-1].width for row in rows)


def _assign_rows(nodes: Sequence[Node], routes: Sequence[Route]) -> None:
    feeders: dict[Node, dict[Node, None]] = {node: {} for node in nodes}
    for route in routes:
        feeders[route.target.node][route.source.node] = None
    order = _in_order(feeders)
    used: dict[int, float] = defaultdict(float)

    def fits(node: Node, row: int) -> bool:
        return not used[row] or used[row] + node.width <= _ROW_WIDTH

    for node in order:
        first = max((each.row + 1 for each in feeders[node]), default=0)
        node.row = next(row for row in itertools.count(first) if fits(node, row))
        used[node.row] += node.width + _GAP
    fed: dict[Node, list[int]] = defaultdict(list)
    for node in reversed(order):  # each moves down to just above the first that it feeds
        lower = range(min(fed[node], default=0) - 1, node.row, -1)
        used[node.row] -= node.width + _GAP
        node.row = next((row for row in lower if fits(node, row)), node.row)
        used[node.row] += node.width + _GAP
        for feeder in feeders[node]:
            fed[feeder].append(node.row)
    numbers = {row: number for number, row in enumerate(sorted({node.row for node in nodes}))}
    for node in nodes:
        node.row = numbers[node.row]


def _in_order(feeders: dict[Node, dict[Node, None]]) -> list[Node]:
    """Each after its feeders, once the edges that close a cycle have been turned round."""
    finished: dict[Node, int] = {}
    seen = set()
    for start in reversed(feeders):
        path = [] if start in seen else [(start, iter(feeders[start]))]
        seen.add(start)
        while path:
            node, rest = path[-1]
            if feeder := next((each for each in rest if each not in seen), None):
                seen.add(feeder)
                path.append((feeder, iter(feeders[feeder])))
            else:
                finished[path.pop()[0]] = len(finished)
    for node, own in feeders.items():
        for feeder in [each for each in own if finished[each] > finished[node]]:
            del own[feeder]
            feeders[feeder][node] = None
    return list(graphlib.TopologicalSorter(feeders).static_order())


def _add_slots(routes: Sequence[Route]) -> list[Node]:
    """Edges of one kind that leave one port run together for as long as they can."""
    slots: dict[tuple[Port, float, int], Node] = {}
    for route in routes:
        start, end = route.source.node.row, route.target.node.row
        step = 1 if end > start else -1
        passed = (
            Port(slots.setdefault((route.source, route.weight, row), Node(0, row)))
            for row in range(start + step, end, step)
        )
        route.ports = [route.source, *passed, route.target]
    return list(slots.values())


def _wish(node: Node, pulls: list[tuple[Port, Port, float]], side: int) -> float:
    """The x at which its edges to one side would be straightest."""
    near = [pull for pull in pulls if pull[1].node.row == node.row + side] or pulls
    if not near:
        return node.x
    return fmean([other.x - own.offset for own, other, _ in near], [weight for *_, weight in near])


def _packed(row: list[Node]) -> list[float]:
    """The x of each if they stood as close as they may."""
    steps = (
        left.width + (_GAP if left.width and right.width else _SLOT_GAP)
        for left, right in itertools.pairwise(row)
    )
    return list(itertools.accumulate(steps, initial=0))


def _place(row: list[Node], wishes: dict[Node, float], width: float) -> None:
    """As near to their wishes as their order allows: neighbours that collide move as one."""
    packed = _packed(row)
    blocks: list[list[float]] = []
    for node, least in zip(row, packed, strict=True):
        blocks.append([wishes[node] - least])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    room = width - packed[-1] - row[-1].width
    shifts = (shift for block in blocks for shift in [fmean(block)] * len(block))
    for node, least, shift in zip(row, packed, shifts, strict=True):
        node.x = least + max(0, min(shift, room))
