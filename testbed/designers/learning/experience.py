"""What an agent remembers of its steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]  # live views of an object's state: writing to them restores it


class Step(NamedTuple):
    """One step of every world, the worlds along the first axis."""

    seen: NDArray[np.float32]
    choice: NDArray[np.int64]
    rewards: NDArray[np.float32]  # for delay, for links
    after: NDArray[np.float32]  # what the choice led to, before any restart
    failed: NDArray[np.bool_]  # nothing follows `after`
    ended: NDArray[np.bool_]  # failed, or out of steps


class Memory:
    """The latest `rounds` steps of every world."""

    def __init__(self, rounds: int, seen: NDArray[np.float32]) -> None:
        shape = rounds, len(seen)
        self.rounds = rounds
        self.steps = Step(
            seen=np.zeros((rounds, *seen.shape), np.float32),
            choice=np.zeros(shape, np.int64),
            rewards=np.zeros((*shape, 2), np.float32),
            after=np.zeros((rounds, *seen.shape), np.float32),
            failed=np.zeros(shape, np.bool_),
            ended=np.zeros(shape, np.bool_),
        )
        self._added = np.zeros((), np.int64)

    @property
    def added(self) -> int:
        return int(self._added)

    def add(self, step: Step) -> None:
        row = self.added % self.rounds
        for name, column in self.steps._asdict().items():
            column[row] = getattr(step, name)
        self._added += 1

    def sample(self, size: int, rng: np.random.Generator) -> Step:
        rows = rng.integers(min(self.added, self.rounds), size=size)
        worlds = rng.integers(self.steps.choice.shape[1], size=size)
        return Step._make(column[rows, worlds] for column in self.steps)

    def arrays(self) -> Arrays:
        return {**self.steps._asdict(), "added": self._added}
