"""A Pareto front: its order, and a few designs that stand for it."""

from collections.abc import Sequence

import numpy as np

from testbed.design.store import StoredDesign


def front_of(designs: Sequence[StoredDesign]) -> tuple[StoredDesign, ...]:
    """Those that no other betters in every objective, from the highest delay to the lowest."""
    from testbed.search import non_dominated

    kept = (designs[at] for at in non_dominated([design.values for design in designs]))
    distinct = {tuple(design.values.values()): design for design in kept}
    return tuple(sorted(distinct.values(), key=lambda design: (-design.score_ms, design.edges)))


def spread(front: Sequence[StoredDesign], count: int) -> list[StoredDesign]:
    """Exactly so many, in order: the best in each objective, then each furthest from those.

    A shorter front repeats its designs, so that a campaign can plan its trials ahead.
    """
    if len(front) <= count:
        return [front[at * len(front) // count] for at in range(count)]
    points = np.array([list(design.values.values()) for design in front])
    points = (points - points.min(axis=0)) / np.where(span := np.ptp(points, axis=0), span, 1)
    gains = np.array([-1 if name == "throughput" else 1 for name in front[0].values])
    chosen = list(dict.fromkeys((points * gains).argmin(axis=0).tolist()))[:count]
    while len(chosen) < count:
        gaps = np.linalg.norm(points[:, None] - points[chosen], axis=2).min(axis=1)
        chosen.append(int(gaps.argmax()))
    return [front[at] for at in sorted(chosen)]
