"""DQN on state values.

The only reward is 1, for a finished configuration, and cost is the discount: a step that costs c
multiplies the return by exp(-rate * c). So log V is the log of the chance of finishing, less the
cost still to come, and no dead end is ever better than a dear configuration.
"""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from testbed.designers.learning.experience import Arrays
from testbed.designers.learning.networks import Adam, views
from testbed.designers.weaver.encoding import Graphs
from testbed.designers.weaver.learning.course import Course
from testbed.designers.weaver.learning.episodes import Siblings
from testbed.designers.weaver.learning.model import Model
from testbed.designers.weaver.learning.network import log_values
from testbed.designers.weaver.learning.replay import Sample, Transition
from testbed.designers.weaver.learning.settings import Settings

Floats = NDArray[np.float64]


class Agent:
    def __init__(self, course: Course, settings: Settings, rng: np.random.Generator) -> None:
        self._encoder, self._settings, self._rng = course.encoder, settings, rng
        self.rate = settings.thrift / course.usual_cost
        self.online = Model(course, settings, rng)
        self.target = Model(course, settings, rng)
        self.target.copy_from(self.online)
        self.average = {name: array.copy() for name, array in self.online.weights().items()}
        self.updates = np.zeros((), np.int64)
        self._optimiser = Adam(self.online.parameters(), settings.learning_rate)

    def choose(self, offers: Sequence[Siblings], epsilon: float) -> list[int]:
        logits = _logits(self.online, self._encoder(list(chain(*offers))))
        return [
            int(self._rng.integers(len(candidates))) if self._rng.random() < epsilon else best
            for candidates, best in zip(offers, self._best(offers, logits), strict=True)
        ]

    def learn(self, sample: Sample) -> Floats:
        """One update. Returns each transition's error before it."""
        wanted = self.targets(sample.transitions)
        logits = self.online(self._encoder([step.state for step in sample.transitions]))
        predicted = torch.nn.functional.pad(logits, (1, 0)).log_softmax(1)
        weighted = torch.from_numpy(wanted * sample.importance[:, None]).float()
        self._optimiser.descend(-(weighted * predicted).sum() / len(wanted))
        self.updates += 1
        if self.updates % self._settings.target_every == 0:
            self.target.copy_from(self.online)
        # Early weights are the worst, so the average never reaches far back into a short run.
        share = max(1 / self._settings.averaging, 8 / (int(self.updates) + 7))
        for name, array in self.online.weights().items():
            self.average[name] += share * (array - self.average[name])
        returns = np.linspace(0, 1, wanted.shape[1])
        return np.asarray((wanted - predicted.detach().exp().numpy()) @ returns)

    def targets(self, transitions: Sequence[Transition]) -> Floats:
        """For each transition, the probability of each return."""
        chances = np.zeros((len(transitions), self._settings.outputs + 1))
        chances[np.arange(len(chances)), [-1 if step.end.solved else 0 for step in transitions]] = 1
        reached = np.array([step.end.cost for step in transitions], float)
        if going := [at for at, step in enumerate(transitions) if step.later]:
            offers = [transitions[at].later for at in going]
            candidates = list(chain(*offers))
            graphs = self._encoder(candidates)
            logits = _logits(self.target, graphs)
            judged = _logits(self.online, graphs) if self._settings.double else logits
            best = np.add(_offsets(offers)[:-1], self._best(offers, judged))
            padded = torch.nn.functional.pad(torch.from_numpy(logits[best]), (1, 0))
            chances[going] = padded.softmax(1).numpy()
            reached[going] = [candidates[at].cost for at in best]
        spent = reached - [step.state.cost for step in transitions]
        return discounted(chances, np.exp(-self.rate * np.maximum(spent, 0)))

    def arrays(self) -> Arrays:
        average = {f"average_{name}": array for name, array in self.average.items()}
        target = views("target", self.target.parameters())
        return self._optimiser.arrays() | target | average | {"updates": self.updates}

    def _best(self, offers: Sequence[Siblings], logits: NDArray[np.float32]) -> list[int]:
        costs = np.array([state.cost for state in chain(*offers)])
        scores = log_values(logits) - self.rate * costs
        return [int(scores[first:last].argmax()) for first, last in pairwise(_offsets(offers))]


def discounted(chances: Floats, discounts: Floats) -> Floats:
    """Scale each distribution's returns, and share each between the two points beside it.

    This is the projection of Bellemare et al. 2017. It keeps the mean, so with only the points
    0 and 1 it is the ordinary target of DQN.
    """
    points = np.arange(chances.shape[1])
    moved = discounts[:, None] * points
    shares = np.maximum(0, 1 - np.abs(moved[:, :, None] - points))
    return np.asarray(np.einsum("bi,bij->bj", chances, shares))


def _logits(model: Model, graphs: Graphs) -> NDArray[np.float32]:
    with torch.inference_mode():
        return model(graphs).numpy()


def _offsets(offers: Sequence[Siblings]) -> list[int]:
    return list(accumulate(map(len, offers), initial=0))
