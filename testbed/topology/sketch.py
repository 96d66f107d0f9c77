"""A picture of a topology for a terminal, in Braille dots."""

import numpy as np

from testbed.topology.drawing import fitted
from testbed.topology.model import Topology

MOST_LINKS_SKETCHED = 300  # more would be a blot

_BLANK = 0x2800
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])


def sketch(topology: Topology, columns: int = 78, rows: int = 22) -> str:
    """A node with hosts is a full circle, and one without is hollow."""
    points = fitted(topology, 2 * columns - 1, 4 * rows - 1)
    cells = np.full((rows, columns), _BLANK)
    for link in topology.links:
        x, y = np.linspace(points[link.a], points[link.b], 2 * columns).round().astype(int).T
        np.bitwise_or.at(cells, (y // 4, x // 2), _DOT_BITS[y % 4, x % 2])
    for node, (across, down) in zip(topology.nodes, points.round().astype(int), strict=True):
        cells[down // 4, across // 2] = ord("●" if node.hosts else "○")
    lines = ("".join(map(chr, row)).replace(chr(_BLANK), " ").rstrip() for row in cells)
    return "\n".join(lines).rstrip()
