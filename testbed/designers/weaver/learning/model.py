"""The graph network's weights as torch learns them, with the noisy last layer of NoisyNets."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from testbed.designers.weaver.encoding import Graphs
from testbed.designers.weaver.learning.course import Course
from testbed.designers.weaver.learning.network import LAST, LAST_BIAS, Backend, shapes, summarise
from testbed.designers.weaver.learning.settings import Settings

TORCH = Backend(
    convert=torch.from_numpy,
    take=lambda rows, indices: rows.index_select(0, indices),
    total=lambda rows, groups, count: rows.new_zeros(count, rows.shape[1]).index_add_(
        0, groups, rows
    ),
    relu=torch.relu_,
    join=lambda parts: torch.cat(parts, 1),
)


class Model:
    def __init__(self, course: Course, settings: Settings, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        layout = shapes(course.encoder, settings)
        bound = layout[LAST][0] ** -0.5
        self.means: dict[str, Tensor] = {}
        self.sigmas: dict[str, Tensor] = {}
        for name, shape in layout.items():
            if name in course.standards:
                self.means[name] = torch.tensor(course.standards[name])
            elif name in (LAST, LAST_BIAS):
                self.means[name] = _learned(rng.uniform(-bound, bound, shape))
                if settings.noisy:
                    self.sigmas[name] = _learned(np.full(shape, settings.sigma0 * bound))
            else:
                spread = (2 * shape[0]) ** -0.5 if len(shape) == 2 else 0
                self.means[name] = _learned(rng.normal(0, spread, shape))

    def __call__(self, graphs: Graphs) -> Tensor:
        """Each graph's logits. The noise is drawn once a call, so siblings meet the same."""
        summary: Tensor = summarise(self.means, self._settings, graphs, TORCH)
        return summary @ self._drawn(LAST) + self._drawn(LAST_BIAS)

    def parameters(self) -> list[Tensor]:
        return [
            part for part in (*self.means.values(), *self.sigmas.values()) if part.requires_grad
        ]

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """Live views of the weights without their noise."""
        return {name: mean.detach().numpy() for name, mean in self.means.items()}

    def copy_from(self, other: "Model") -> None:
        for mine, theirs in zip(self.parameters(), other.parameters(), strict=True):
            mine.detach().copy_(theirs.detach())

    def _drawn(self, name: str) -> Tensor:
        mean = self.means[name]
        if name not in self.sigmas:
            return mean
        noise = self._rng.standard_normal(tuple(mean.shape), np.float32)
        return mean + self.sigmas[name] * torch.from_numpy(noise)


def _learned(values: NDArray[np.float64]) -> Tensor:
    return torch.from_numpy(values).float().requires_grad_()
