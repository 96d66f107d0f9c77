"""Gradient steps that make the policy foretell its lessons."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from testbed.designers.gnn.advice import Advice
from testbed.designers.gnn.policy import Policy
from testbed.designers.gnn.screen import Log
from testbed.designers.gnn.training.lessons import Lesson

_BATCH = 4
_SUREST = 6.0  # log odds are bent towards this, so that one freak move cannot upset a step


def fit(
    policy: Policy, lessons: Sequence[Lesson], updates: int, rate: float, rng: np.random.Generator
) -> np.ndarray:
    """Returns the mean losses in the last quarter: for belonging, flipping and being taken."""
    optimiser = torch.optim.AdamW(policy.parameters(), rate, fused=True)
    seen = []
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = rate * min((update + 1) / 50, 1 - update / updates)
        batch = [lessons[place] for place in rng.integers(len(lessons), size=_BATCH)]
        parts = torch.stack([losses(policy(lesson.survey), lesson) for lesson in batch]).mean(0)
        optimiser.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        seen.append(parts.tolist())
    return np.asarray(np.mean(seen[3 * updates // 4 :], axis=0))


def losses(advice: Advice[Tensor], lesson: Lesson) -> Tensor:
    belongs = _surprise(advice.belongs, lesson.belongs)
    if lesson.moves is None or lesson.flipped is None:
        return pad(belongs[None], (0, 2))
    odds = _SUREST * torch.asinh(log_odds(advice, lesson.moves) / _SUREST)
    taken = _surprise(odds, lesson.moves.taken)
    return torch.stack([belongs, _surprise(advice.flips, lesson.flipped), 2 * taken])


def log_odds(advice: Advice[Tensor], moves: Log) -> Tensor:
    """What `screen.log_odds` computes, for many moves and with gradients."""
    level, per_edit, per_link, least_doubt = advice.overall
    edits, nodes = torch.from_numpy(moves.pairs).long(), torch.from_numpy(moves.nodes).long()
    real = edits >= 0
    signs = torch.from_numpy(moves.signs) * (nodes >= 0)[..., None]
    direction = (1 - 2 * torch.from_numpy(moves.added).float()) * real
    link_terms = pad(torch.stack([advice.worth, advice.ease], 1), (0, 0, 0, 1))
    worth, ease = _rows(link_terms, edits).unbind(2)
    node_terms = _rows(torch.stack([advice.rise, advice.doubt], 1), nodes)
    rise, doubt = (node_terms * signs[:, :, None]).sum((1, 3)).unbind(1)
    rise = rise + ((worth + per_link) * direction).sum(1)
    margin: Tensor = (torch.from_numpy(moves.room) - rise) / (doubt + least_doubt)
    return torch.add(level + ((ease + per_edit) * real).sum(1), margin)


def _rows(table: Tensor, places: Tensor) -> Tensor:
    return torch.unflatten(table.index_select(0, places.clamp(min=0).ravel()), 0, places.shape)


def _surprise(odds: Tensor, happened: np.ndarray) -> Tensor:
    return binary_cross_entropy_with_logits(odds, torch.from_numpy(happened).float())
