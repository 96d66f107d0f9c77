"""Several edges as one link: its two directions, or a bundle of parallel links."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from testbed.topology.ground.measured import disagreement
from testbed.topology.model import Link
from testbed.topology.reading.draft import Edge
from testbed.topology.reading.links import LinkReader


def pair_directions(reader: LinkReader, links: list[tuple[Edge, Link]]) -> list[tuple[Edge, Link]]:
    """Make one link of each directed edge and its reverse."""
    kept: list[tuple[Edge, Link]] = []
    waiting: dict[tuple[int, int], list[int]] = {}
    pairs: list[tuple[int, Edge, Link]] = []
    for edge, link in links:
        if edge.directed and (reverses := waiting.get((link.b, link.a))):
            pairs.append((reverses.pop(), edge, link))
            continue
        if edge.directed:
            waiting.setdefault((link.a, link.b), []).append(len(kept))
        kept.append((edge, link))
    if not pairs:
        return kept
    there = np.array([kept[first][1].delay_ms for first, _, _ in pairs], dtype=float)
    back = np.array([link.delay_ms for _, _, link in pairs], dtype=float)
    delays = reader.options.both_ways(there, back).tolist()
    for (first, edge, link), delay in zip(pairs, delays, strict=True):
        earlier_edge, earlier = kept[first]
        if math.isnan(delay) and earlier.delay_ms is not None:
            raise reader.fault(edge, disagreement(earlier.delay_ms))
        kept[first] = earlier_edge, _worse(earlier, link, None if math.isnan(delay) else delay)
    reader.draft.notes.append(f"{len(pairs):,} links are listed in both directions and count once.")
    if widest := np.nan_to_num(np.abs(there - back)).max():
        reader.draft.notes.append(reader.options.asymmetry_note(widest))
    return kept


def _worse(one: Link, other: Link, delay_ms: float | None) -> Link:
    def pick(choose: Callable[..., Any], field: str) -> Any:
        given = [value for link in (one, other) if (value := getattr(link, field)) is not None]
        return choose(given, default=None)

    lower = {field: pick(min, field) for field in ("bandwidth_mbps", "queue")}
    higher = {field: pick(max, field) for field in ("loss_pct", "jitter_ms", "length_m")}
    return replace(one, delay_ms=delay_ms, **lower, **higher)


def combine_parallel(links: list[Link]) -> list[Link]:
    """One link for each pair: the fastest, with the sum of the bandwidths if all have one."""
    bundles = defaultdict(list)
    for link in links:
        bundles[frozenset((link.a, link.b))].append(link)
    combined = []
    for bundle in bundles.values():
        rates = [link.bandwidth_mbps for link in bundle if link.bandwidth_mbps is not None]
        fastest = min(bundle, key=lambda link: link.delay_ms or 0)
        total = sum(rates) if len(rates) == len(bundle) else None
        combined.append(replace(fastest, bandwidth_mbps=total))
    return combined
