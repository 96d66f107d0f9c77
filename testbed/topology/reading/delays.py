"""Delays for links that have none: from their lengths, or from where their ends are."""

from dataclasses import replace

import numpy as np

from testbed.inputs.files import listed
from testbed.topology.ground.geometry import METRES_PER_MS, Floats, great_circle_m, straight_line_m
from testbed.topology.model import Link, Node
from testbed.topology.reading.draft import Draft
from testbed.topology.reading.options import FileOptions


def from_lengths(draft: Draft, links: list[Link]) -> list[Link]:
    count = sum(link.delay_ms is None and link.length_m is not None for link in links)
    if not count:
        return links
    draft.notes.append(f"{_delays_of(count, links)} follow from lengths, at 200 km/ms.")
    return [
        link
        if link.delay_ms is not None or link.length_m is None
        else replace(link, delay_ms=link.length_m / METRES_PER_MS)
        for link in links
    ]


def from_positions(
    draft: Draft, nodes: list[Node], links: list[Link], geographic: bool, options: FileOptions
) -> tuple[list[Node], list[Link]]:
    lacking = [i for i, link in enumerate(links) if link.delay_ms is None]
    if not lacking or not any(node.position for node in nodes):
        return nodes, links
    ends = np.array([(links[i].a, links[i].b) for i in lacking])
    points = np.array([node.position or (np.nan, np.nan) for node in nodes])
    if np.isnan(points[ends]).any():
        points = _estimated(draft, nodes, links, points, geographic, options)
        placed = zip(nodes, points.tolist(), strict=True)
        nodes = [replace(node, position=(x, y)) for node, (x, y) in placed]
    distance = great_circle_m if geographic else straight_line_m
    lengths = distance(points[ends[:, 0]], points[ends[:, 1]]).tolist()
    links = list(links)
    for i, length in zip(lacking, lengths, strict=True):
        links[i] = replace(links[i], delay_ms=length / METRES_PER_MS, length_m=length)
    draft.notes.append(f"{_delays_of(len(lacking), links)} follow from coordinates, at 200 km/ms.")
    return nodes, links


def _delays_of(count: int, links: list[Link]) -> str:
    return "The delays" if count == len(links) else f"The delays of {count:,} links"


def _estimated(
    draft: Draft,
    nodes: list[Node],
    links: list[Link],
    points: Floats,
    geographic: bool,
    options: FileOptions,
) -> Floats:
    unknown = np.isnan(points[:, 0])
    names = [node.name for node in nodes if node.position is None]
    count = f"{len(names):,} of {len(nodes):,} nodes"
    rule = options.missing_coordinates or ("estimate" if unknown.mean() <= 0.5 else "error")
    if rule == "error":
        raise draft.fault(
            None,
            f"{count} have no coordinates: {listed(names)}; add them, or set "
            "`missing_coordinates: estimate` or `ignore_delays: true`",
        )
    draft.notes.append(
        f"Estimated: {count} have no coordinates and stand at the mean of their neighbours: "
        f"{listed(names)}."
    )
    if not geographic:
        return _mean_of_neighbours(points, unknown, links)
    # Averaging unit vectors is right across the date line, where averaging degrees is not.
    longitude, latitude = np.radians(points).T
    vectors = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude)]
    x, y, z = _mean_of_neighbours(np.column_stack([*vectors, np.sin(latitude)]), unknown, links).T
    estimates = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).T.round(8)
    return np.where(unknown[:, None], estimates, points)


def _mean_of_neighbours(points: Floats, unknown: np.ndarray, links: list[Link]) -> Floats:
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import cg

    pairs = np.array(
        list({pair for link in links for pair in ((link.a, link.b), (link.b, link.a))})
    )
    adjacent = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(points),) * 2)
    equations = (diags_array(adjacent.sum(axis=1)) - adjacent).tocsr()[unknown]
    among_unknown, pulls = equations[:, unknown], -equations[:, ~unknown] @ points[~unknown]
    solved = points.copy()
    solved[unknown] = np.column_stack([cg(among_unknown, pull, rtol=1e-13)[0] for pull in pulls.T])
    return solved


def fit_great_circles(nodes: list[Node], links: list[Link]) -> bool:
    """Whether bare positions are longitudes and latitudes, as the lengths of the links show."""
    if not links or not all(node.position for node in nodes):
        return False
    points = np.array([node.position for node in nodes])
    lengths = np.array([link.length_m for link in links], dtype=float)
    if np.isnan(lengths).any() or (np.abs(points) > (180, 90)).any():
        return False
    arcs = great_circle_m(points[[link.a for link in links]], points[[link.b for link in links]])
    return bool(np.abs(arcs - lengths).sum() < 0.1 * lengths.sum())
