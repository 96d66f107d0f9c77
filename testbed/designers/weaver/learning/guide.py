"""Trained weights as the search's guide."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from testbed.designers.weaver.encoding import Encoder
from testbed.designers.weaver.learning import network
from testbed.designers.weaver.learning.settings import Settings
from testbed.designers.weaver.state import State


class Learned:
    """Scores a candidate by the logarithm of its expected return, the cost so far included."""

    best_first = False

    def __init__(
        self, encoder: Encoder, weights: network.Weights, settings: Settings, usual_cost: float
    ) -> None:
        self._encoder, self._weights, self._settings = encoder, weights, settings
        self._usual_cost = usual_cost

    def __call__(self, candidates: Sequence[State]) -> list[float]:
        return list(self.log_values(candidates))

    def log_values(self, states: Sequence[State]) -> NDArray[np.float64]:
        weights, settings = self._weights, self._settings
        summary = network.summarise(weights, settings.rounds, self._encoder(states), network.NUMPY)
        outputs = summary @ weights[network.LAST] + weights[network.LAST_BIAS]
        spent = np.array([state.cost for state in states]) / self._usual_cost
        return network.log_values(outputs, spent, settings.thrift)
