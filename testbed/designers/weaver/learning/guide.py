"""Trained weights as the search's guide."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from testbed.designers.weaver.encoding import Encoder
from testbed.designers.weaver.learning.network import (
    LAST,
    LAST_BIAS,
    NUMPY,
    Weights,
    log_values,
    summarise,
)
from testbed.designers.weaver.state import State


class Learned:
    """Scores a candidate by the logarithm of its expected return, the cost so far included."""

    best_first = False

    def __init__(self, encoder: Encoder, weights: Weights, rounds: int, rate: float) -> None:
        self._encoder, self._weights, self._rounds, self._rate = encoder, weights, rounds, rate

    def __call__(self, candidates: Sequence[State]) -> list[float]:
        values = self.log_values(candidates).tolist()
        return [
            value - self._rate * state.cost for value, state in zip(values, candidates, strict=True)
        ]

    def log_values(self, states: Sequence[State]) -> NDArray[np.float64]:
        summary = summarise(self._weights, self._rounds, self._encoder(states), NUMPY)
        return log_values(summary @ self._weights[LAST] + self._weights[LAST_BIAS])
