import itertools
import random

import pytest

from fe.console.layout import Node, Port, Route, arrange


@pytest.mark.parametrize("seed", range(20))
def test_nothing_overlaps_and_every_edge_has_a_place_in_each_row_that_it_passes(seed):
    chance = random.Random(seed)
    nodes = [Node(chance.randint(60, 500)) for _ in range(chance.randint(1, 25))]
    routes = [
        Route(*(Port(node, 20) for node in chance.choices(nodes, k=2))) for _ in range(seed * 2)
    ]
    width = arrange(nodes, routes)
    for route in routes:
        steps = {b.node.row - a.node.row for a, b in itertools.pairwise(route.ports)}
        assert steps in ([{0}] if route.source.node is route.target.node else [{1}, {-1}])
    placed = {*nodes, *(port.node for route in routes for port in route.ports)}
    assert all(0 <= node.x <= width - node.width + 1e-6 for node in placed)
    for left, right in itertools.pairwise(sorted(placed, key=lambda node: (node.row, node.x))):
        assert left.row < right.row or left.x + left.width + 10 < right.x
