import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from testbed.topology.drawing import positions
from testbed.topology.graphs import from_networkx
from testbed.topology.model import Link, Node, Topology


def test_coordinates_come_first_and_then_layers():
    links = (Link(0, 1), Link(0, 2))
    placed = tuple(Node(str(i), position=(i, -i), layer=i) for i in range(3))
    assert positions(Topology(placed, links)).tolist() == [[0, 0], [1, -1], [2, -2]]
    layered = (Node("top", layer=1), Node("a", layer=0), Node("b", layer=0))
    top, a, b = positions(Topology(layered, links))
    assert a[1] == b[1] < top[1] and a[0] < top[0] < b[0]


@pytest.mark.parametrize("n", [12, 500])
def test_a_ring_is_drawn_round(n):
    points = positions(from_networkx(nx.cycle_graph(n)))
    radii = np.hypot(*(points - points.mean(axis=0)).T)
    assert radii.min() > 0.7 * radii.max()


def test_twins_are_drawn_apart():
    assert pdist(positions(from_networkx(nx.star_graph(10)))).min() > 0.2
