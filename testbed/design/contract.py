"""What a designer plugin is given and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Problem:
    delays: NDArray[np.float64]  # n x n, symmetric, one way, in ms
    demand: NDArray[np.float64]  # n x n weights, zero diagonal
    k: int = 2  # vertex connectivity
    max_degree: int | None = None
    max_links: int | None = None
    seed: int = 0
    seconds: float | None = None
    steps: int | None = None
    start: "nx.Graph[int] | None" = None
    progress: Callable[[float, float | None], None] = lambda fraction, best_ms: None
    checkpoints: Path | None = None

    @property
    def n(self) -> int:
        return len(self.delays)


@dataclass(frozen=True)
class Design:
    graph: "nx.Graph[int]"  # nodes 0..n-1
    curve: Sequence[tuple[float, int, float, int]] = ()  # seconds, steps, best delay_ms, links
    bound_ms: float | None = None  # no design scores lower
    steps: int | None = None  # the step budget that replays this design


class Designer(ABC):
    @abstractmethod
    def design(self, problem: Problem) -> "nx.Graph[int] | Design": ...
