"""Where to draw each node."""

import numpy as np
from numpy.typing import NDArray

from testbed.topology.model import Topology

Points = NDArray[np.float64]

_LANDMARKS = 50
_MOST_NODES_RELAXED = 400
_RELAXATIONS = 150


def positions(topology: Topology) -> Points:
    """n x 2, y upwards: the nodes' own coordinates, else their layers, else a layout by hops."""
    nodes = topology.nodes
    if all(node.position is not None for node in nodes):
        return np.array([node.position for node in nodes], dtype=float)
    layers = [node.layer for node in nodes if node.layer is not None]
    if len(layers) == len(nodes) and len(set(layers)) > 1:
        return _in_layers(np.unique(layers, return_inverse=True)[1])
    if len(nodes) < 3:
        return np.column_stack([np.arange(len(nodes)), np.zeros(len(nodes))])
    return _by_hops(topology)


def fitted(topology: Topology, width: float, height: float) -> Points:
    """Positions scaled into a box, keeping their proportions, with y downwards."""
    points = positions(topology) * (1, -1)
    if topology.geographic:
        points[:, 0] *= np.cos(np.radians(points[:, 1].mean()))
    points -= points.min(axis=0)
    return points / (float((points.max(axis=0) / (width, height)).max()) or 1)


def _in_layers(layers: NDArray[np.intp]) -> Points:
    points = np.column_stack([np.zeros(len(layers)), 0.55 * layers / layers.max()])
    for layer in range(layers.max() + 1):
        count = np.count_nonzero(layers == layer)
        points[layers == layer, 0] = (np.arange(count) + 0.5) / count
    return points


def _by_hops(topology: Topology) -> Points:
    """Scaling from a few landmarks' hop counts (pivot MDS), refined where that is affordable."""
    from scipy.sparse.csgraph import shortest_path

    from testbed.topology.arcs import Arcs

    n = len(topology.nodes)
    generator = np.random.default_rng(0)
    small = n <= _MOST_NODES_RELAXED
    landmarks = np.arange(n) if small else generator.choice(n, _LANDMARKS, replace=False)
    hops = shortest_path(Arcs.of(topology).matrix(), indices=landmarks)
    centred = hops**2 - (hops**2).mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    points: Points = np.linalg.svd(centred, full_matrices=False)[2][:2].T * np.sqrt(n)
    points += generator.normal(0, 0.01, points.shape)  # parts nodes that symmetry puts together
    return _relaxed(points, hops) if small else points


def _relaxed(points: Points, hops: Points) -> Points:
    """Stress majorization: distances on the page approach hop counts, the short ones first."""
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(_RELAXATIONS):
        apart = np.hypot(*(axis[:, None] - axis for axis in points.T))
        pulls = weights * hops / np.maximum(apart, 1e-9)
        points = solve @ (pulls.sum(axis=1)[:, None] * points - pulls @ points)
    return points
