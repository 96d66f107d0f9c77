"""The latest episodes, from which decisions are replayed evenly or by priority."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.designers.weaver.learning.episodes import Episode, Siblings
from testbed.designers.weaver.learning.settings import Settings
from testbed.designers.weaver.state import State

# The exponents of Schaul et al. 2016: how much priority counts, and how much of its bias is undone.
_ALPHA, _BETA = 0.5, 0.5
_LEAST_ERROR = 1e-3


class Transition(NamedTuple):
    state: State  # the candidate that was chosen
    later: Siblings  # those offered `n_step` decisions later; none if the episode ended first
    end: State


class Sample(NamedTuple):
    places: NDArray[np.int64]
    transitions: list[Transition]
    importance: NDArray[np.float32]


class Replay:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.episodes: deque[Episode] = deque()
        self.transitions: list[Transition] = []
        self.priorities: NDArray[np.float64] = np.zeros(0)

    def add(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.choices:
                self.episodes.append(episode)
                self.transitions += transitions(episode, self._settings.n_step)
        fresh = np.full(len(self.transitions) - len(self.priorities), self._highest_priority())
        dropped = 0
        while len(self.transitions) - dropped > self._settings.memory and len(self.episodes) > 1:
            dropped += len(self.episodes.popleft().choices)
        del self.transitions[:dropped]
        self.priorities = np.concatenate([self.priorities, fresh])[dropped:]

    def sample(self, rng: np.random.Generator) -> Sample:
        bounds = self.priorities.cumsum()
        places = bounds.searchsorted(rng.random(self._settings.batch) * bounds[-1])
        importance = self.priorities[places] ** -_BETA
        chosen = [self.transitions[place] for place in places]
        return Sample(places, chosen, (importance / importance.mean()).astype(np.float32))

    def note_errors(self, sample: Sample, errors: NDArray[np.float32]) -> None:
        if self._settings.prioritised:
            self.priorities[sample.places] = (errors + _LEAST_ERROR) ** _ALPHA

    def _highest_priority(self) -> float:
        return float(self.priorities.max()) if len(self.priorities) else 1.0


def transitions(episode: Episode, n_step: int) -> list[Transition]:
    offers = episode.offers
    return [
        Transition(
            offers[at][choice],
            offers[at + n_step] if at + n_step < len(offers) else (),
            episode.end,
        )
        for at, choice in enumerate(episode.choices)
    ]
