"""What a policy says about a survey, and a rule written by hand that says the same things."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from testbed.designers.gnn.survey import RANK, SAVING, Survey, unsquashed

SIGNS = 6  # of each item of a move: see `forecast`
# A detour is counted at both ends of a removed link, and some traffic finds a better one.
FIRST_ORDER = np.array([0.7, -1, 0, 0, 0, 0], np.float32)
_Array = TypeVar("_Array")


class Advice(NamedTuple, Generic[_Array]):
    """`terms` has a row for each node, and then two for a stranger and for each pair.

    A stranger is any link that the survey does not list. Of two rows, the first is for a glance and
    the second for a look. A row is 2 x SIGNS: rises and doubts, in units of heat.
    """

    belongs: _Array  # for each pair, the log odds that the search will end with it linked
    flips: _Array  # that it will soon flip; then, for each node, that a stranger will there
    terms: _Array


Advisor = Callable[[Survey], Advice[np.ndarray]]


def rule_of_thumb(survey: Survey) -> Advice[np.ndarray]:
    """Keep links that save much, try near nodes, and take first-order estimates at face value.

    It guides the first searches of a training, and is what a trained policy must beat.
    """
    saving, rank = (survey.ends[..., feature].mean(0) for feature in (SAVING, RANK))
    lead = 2 * (saving - np.median(saving[survey.present]))
    belongs = np.where(survey.present, 2.0, -1.0) + lead - 2 * rank
    flips = np.where(survey.present, -lead, -1 - 4 * rank)
    n = len(survey.nodes)
    terms = np.zeros((n + 2 + 2 * len(flips), 2, SIGNS), np.float32)
    terms[:n] = FIRST_ORDER, 0.08 * (FIRST_ORDER != 0)
    worth = unsquashed(survey.ends[..., SAVING]).sum(0)
    terms[n::2, 0, 0], terms[n::2, 1, 0] = np.append(0, worth), 0.02 + 0.15 * np.append(1, worth)
    terms[n + 1 :: 2, 1, 0] = 0.002
    return Advice(belongs, np.append(flips, np.full(n, -3.0)), terms)
