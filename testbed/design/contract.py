"""What a designer plugin is given and what it returns."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.inputs.spec import Spec

if TYPE_CHECKING:
    import networkx as nx

Progress = Callable[[float, float | None], None]  # fraction done, best delay in ms so far


def no_progress(fraction: float, best_ms: float | None) -> None:
    """The progress callback of a problem that nobody is watching."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Choose links among n sites for the lowest demand-weighted mean delay, then fewest links."""

    delays: NDArray[np.float64]  # n x n, symmetric, one way, in ms
    demand: NDArray[np.float64]  # n x n weights, zero diagonal; need not be symmetric
    k: int = 2  # vertex connectivity
    max_degree: int | None = None
    max_links: int | None = None
    seed: int = 0
    seconds: float | None = None
    steps: int | None = None
    start: "nx.Graph[int] | None" = None  # a graph to improve on
    progress: Progress = no_progress
    checkpoints: Path | None = None  # a folder that outlives an interrupted run of this design
    clock: Callable[[], float] = time.monotonic  # what `seconds` is measured on
    target_ms: float | None = None  # a score good enough to stop at

    @property
    def n(self) -> int:
        return len(self.delays)


class CurvePoint(NamedTuple):
    """The best design after so many seconds and steps."""

    seconds: float
    steps: int
    delay_ms: float
    links: int


@dataclass(frozen=True)
class Design:
    graph: "nx.Graph[int]"  # nodes 0..n-1
    curve: Sequence[CurvePoint] = ()
    bound_ms: float | None = None  # no design scores lower
    steps: int | None = None  # the step budget that replays this design
    bound_links: int | None = None  # no design that scores `bound_ms` has fewer links


class Designer(ABC):
    """A plugin. The first line of a subclass's docstring describes it to users."""

    class Options(Spec):
        """Subclass this, under the same name, to declare typed options."""

    options: Options

    def __init__(self, **options: Any) -> None:
        self.options = self.Options(**options)

    @abstractmethod
    def design(self, problem: Problem) -> "nx.Graph[int] | Design":
        """A graph on the nodes 0..n-1 that keeps the problem's limits."""
