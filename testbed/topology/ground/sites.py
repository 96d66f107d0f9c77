"""Sites with delays between them, and a topology put on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from testbed.errors import InputError
from testbed.inputs.spec import suggestion
from testbed.topology.model import Topology


@dataclass(frozen=True, eq=False)
class Ground:
    delays_ms: NDArray[np.float64]  # n x n, one way, symmetric, zero diagonal
    names: tuple[str, ...] | None = None
    positions: NDArray[np.float64] | None = None  # n x 2: metres, or longitude and latitude
    lengths_m: NDArray[np.float64] | None = None  # n x n
    geographic: bool = False
    notes: tuple[str, ...] = ()

    def first(self, n: int) -> "Ground":
        """A copy with the first n sites."""
        size = len(self.delays_ms)
        return Ground(
            self.delays_ms[:n, :n].copy(),
            None if self.names is None else self.names[:n],
            None if self.positions is None else self.positions[:n].copy(),
            None if self.lengths_m is None else self.lengths_m[:n, :n].copy(),
            self.geographic,
            self.notes + (f"Stands on the first {n} of the {size} sites given.",) * (n < size),
        )


def on_ground(
    topology: Topology, ground: Ground, sites: Sequence[int] | NDArray[np.integer]
) -> Topology:
    """The topology with node i on `sites[i]`, and the ground's delays and lengths on its links."""
    rows = [int(site) for site in sites]
    if len(rows) != len(topology.nodes) or len(set(rows)) != len(rows):
        raise ValueError("each node needs a site of its own")
    nodes = [replace(node, site=row) for node, row in zip(topology.nodes, rows, strict=True)]
    if ground.positions is not None:
        points = ground.positions[rows].tolist()
        nodes = [replace(node, position=(x, y)) for node, (x, y) in zip(nodes, points, strict=True)]
    ends = [rows[link.a] for link in topology.links], [rows[link.b] for link in topology.links]
    delays = ground.delays_ms[ends].tolist()
    lengths = [None] * len(delays) if ground.lengths_m is None else ground.lengths_m[ends].tolist()
    links = tuple(
        replace(link, delay_ms=delay, length_m=length)
        for link, delay, length in zip(topology.links, delays, lengths, strict=True)
    )
    geographic = topology.geographic if ground.positions is None else ground.geographic
    notes = tuple(dict.fromkeys(topology.notes + ground.notes))
    return Topology(tuple(nodes), links, geographic, notes)


def named_sites(names: Sequence[str], site_names: Sequence[str] | None) -> list[int] | None:
    """The site that each name is the label of, if every one is."""
    index = {name: site for site, name in enumerate(site_names or ())}
    return [index[name] for name in names] if all(name in index for name in names) else None


def labelled_sites(names: Sequence[str], labels: Sequence[str] | None) -> list[int] | None:
    """The site with each node's name, in any letter case. None if no node has one.

    If only some have, a name is probably misspelt, and that is an error.
    """
    if (exact := named_sites(names, labels)) or not labels:
        return exact
    folded, known = ([name.casefold() for name in each] for each in (names, labels))
    is_clear = all(len(set(each)) == len(each) for each in (folded, known))
    if is_clear and (sites := named_sites(folded, known)):
        return sites
    if set(folded).isdisjoint(known):
        return None
    stray = min(sorted(set(names) - set(labels)), key=lambda name: name.casefold() in known)
    raise InputError(f"{stray!r} is no site; {suggestion(stray, labels)}")


def numbered_sites(names: Sequence[str], n: int) -> list[int] | None:
    """Of n sites, those that nodes name by counting from 0, or else from 1."""
    counts = ([str(first + site) for site in range(n)] for first in (0, 1))
    return next(filter(None, (named_sites(names, numbers) for numbers in counts)), None)
