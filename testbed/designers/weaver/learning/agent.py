"""DQN on state values.

The only reward is 1, for a finished configuration, and cost is the discount. V is learned as its
two factors, the chance of finishing and the cost still to come, so that the luck of the one does
not drown the small differences in the other.
"""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from testbed.designers.learning.experience import Arrays
from testbed.designers.learning.networks import Adam, views
from testbed.designers.weaver.encoding import Graphs
from testbed.designers.weaver.learning.course import Course
from testbed.designers.weaver.learning.episodes import Siblings
from testbed.designers.weaver.learning.model import Model
from testbed.designers.weaver.learning.network import log_values
from testbed.designers.weaver.learning.replay import Sample, Transition
from testbed.designers.weaver.learning.settings import Settings

Floats = NDArray[np.float32]

_HUBER = 0.1  # in usual costs: where the loss on a cost turns from square to straight


class Targets(NamedTuple):
    chances: Floats  # of finishing
    costs: Floats  # still to come if it does, in usual costs: a row of quantiles, or of one value


class Agent:
    def __init__(self, course: Course, settings: Settings, rng: np.random.Generator) -> None:
        self._encoder, self._settings, self._rng = course.encoder, settings, rng
        self._unit = course.usual_cost
        self.online = Model(course, settings, rng)
        self.target = Model(course, settings, rng)
        self.target.copy_from(self.online)
        self.average = {name: array.copy() for name, array in self.online.weights().items()}
        self.updates = np.zeros((), np.int64)
        self._optimiser = Adam(self.online.parameters(), settings.learning_rate)

    def choose(self, offers: Sequence[Siblings], epsilon: float) -> list[int]:
        outputs = _outputs(self.online, self._encoder(list(chain(*offers))))
        return [
            int(self._rng.integers(len(candidates))) if self._rng.random() < epsilon else best
            for candidates, best in zip(offers, self._best(offers, outputs), strict=True)
        ]

    def learn(self, sample: Sample) -> Floats:
        """One update. Returns how far each transition was from its target."""
        chances, costs = map(torch.from_numpy, self.targets(sample.transitions))
        outputs = self.online(self._encoder([step.state for step in sample.transitions]))
        logits, predicted = outputs[:, 0], outputs[:, 1:]
        losses = functional.binary_cross_entropy_with_logits(logits, chances, reduction="none")
        losses = losses + self._settings.cost_loss * chances * quantile_loss(predicted, costs)
        cooling = self._settings.cooling
        pace = cooling / (cooling + int(self.updates)) if cooling else 1.0
        self._optimiser.descend((losses * torch.from_numpy(sample.importance)).mean(), pace)
        self._follow()
        with torch.no_grad():
            errors = (logits.sigmoid() - chances).abs()
            return (errors + chances * (predicted - costs).mean(1).abs()).numpy()

    def targets(self, transitions: Sequence[Transition]) -> Targets:
        chances = np.array([step.end.solved for step in transitions], np.float32)
        costs = np.zeros((len(transitions), self._settings.outputs - 1))
        reached = [step.end for step in transitions]
        if going := [at for at, step in enumerate(transitions) if step.later]:
            offers = [transitions[at].later for at in going]
            candidates = list(chain(*offers))
            graphs = self._encoder(candidates)
            outputs = _outputs(self.target, graphs)
            judged = _outputs(self.online, graphs) if self._settings.double else outputs
            best = np.add(_offsets(offers)[:-1], self._best(offers, judged))
            chances[going], costs[going] = expit(outputs[best, 0]), outputs[best, 1:]
            for at, place in zip(going, best, strict=True):
                reached[at] = candidates[place]
        spent = [
            [end.cost - step.state.cost] for end, step in zip(reached, transitions, strict=True)
        ]
        return Targets(chances, (costs + np.divide(spent, self._unit)).astype(np.float32))

    def arrays(self) -> Arrays:
        average = {f"average_{name}": array for name, array in self.average.items()}
        target = views("target", self.target.parameters())
        return self._optimiser.arrays() | target | average | {"updates": self.updates}

    def _follow(self) -> None:
        """Bring the target network and the average along after an update."""
        self.updates += 1
        if self.updates % self._settings.target_every == 0:
            self.target.copy_from(self.online)
        # Early weights are the worst, so the average never reaches far back into a short run.
        share = max(1 / self._settings.averaging, 8 / (int(self.updates) + 7))
        for name, array in self.online.weights().items():
            self.average[name] += share * (array - self.average[name])

    def _best(self, offers: Sequence[Siblings], outputs: Floats) -> list[int]:
        spent = np.array([state.cost for state in chain(*offers)]) / self._unit
        scores = log_values(outputs, spent, self._settings.thrift)
        return [int(scores[first:last].argmax()) for first, last in pairwise(_offsets(offers))]


def quantile_loss(predicted: Tensor, wanted: Tensor) -> Tensor:
    """Each row's quantile Huber loss (Dabney et al. 2018). With one column it is DQN's."""
    count = predicted.shape[1]
    levels = (torch.arange(count)[:, None] + 0.5) / count
    misses = wanted[:, None, :] - predicted[:, :, None]
    huber = functional.smooth_l1_loss(
        misses, torch.zeros_like(misses), reduction="none", beta=_HUBER
    )
    return 2 * (torch.where(misses > 0, levels, 1 - levels) * huber).mean((1, 2))


def _outputs(model: Model, graphs: Graphs) -> Floats:
    with torch.inference_mode():
        return model(graphs).numpy()


def _offsets(offers: Sequence[Siblings]) -> list[int]:
    return list(accumulate(map(len, offers), initial=0))
