"""The paper's reward, with the constants that it leaves open."""

import numpy as np
from numpy.typing import NDArray

from testbed.designers.topoworld.worlds import Worlds

_LINKS_PER_MEAN_DELAY = 50.0


class PaperReward:
    """The pair (Rd, Rl) = (eta * (rho - delay), -links), or a penalty in both places.

    The constants follow the problem's scale, so that any penalty is below any other reward.
    """

    def __init__(self, worlds: Worlds, eta: float | None = None, rho: float | None = None) -> None:
        rules = worlds.rules
        mean_delay = float(rules.delays[tuple(rules.ends.T)].mean()) or 1.0
        self.eta = _LINKS_PER_MEAN_DELAY / mean_delay if eta is None else eta
        self.rho = 2 * (float(worlds.origin.delay_ms[0]) or mean_delay) if rho is None else rho
        if not (0 < self.eta < np.inf and 0 < self.rho < np.inf):
            raise ValueError(f"eta is {self.eta} and rho is {self.rho}; give numbers above 0")
        self.large_penalty = self.eta * self.rho + len(rules.ends) + 1
        most_faults = len(rules.delays) + 1 + max(0, len(rules.ends) - rules.max_links)
        self.huge_penalty = self.large_penalty * (most_faults + 1)
        self._state = worlds.state

    def __call__(self, changed: NDArray[np.bool_]) -> NDArray[np.float64]:
        state = self._state
        rewards = np.empty((len(changed), 2))
        for_delay = self.eta * np.maximum(self.rho - state.delay_ms, 0.0)
        rewards[:, 0] = np.where(changed, for_delay, -for_delay)
        rewards[:, 1] = -state.links
        penalty = np.where(state.connected, self.large_penalty * state.faults, self.huge_penalty)
        return np.where(penalty[:, None] > 0, -penalty[:, None], rewards)
