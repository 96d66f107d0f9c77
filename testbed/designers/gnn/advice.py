"""What a policy says about a survey, and a rule written by hand that says the same things."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from testbed.designers.gnn.survey import RANK, SAVING, Survey

SIGNS = 7  # of how a move changes one node's row of distances: see `screen`
# A detour is counted at both ends of a removed link, and some traffic finds a better one.
FIRST_ORDER = np.array([0.7, -1, 0, 0, 0, 0, 0], np.float32)
_Array = TypeVar("_Array")


class Advice(NamedTuple, Generic[_Array]):
    """Rises are in units of heat. The last five fields are the terms of `screen.log_odds`."""

    belongs: _Array  # for each pair, the log odds that the search will end with it linked
    flips: _Array  # the log odds that the search will soon add or remove it
    worth: _Array  # the rise of removing it, beyond what the signs show
    ease: _Array  # added to the log odds of a move that flips it
    rise: _Array  # n x SIGNS: the rise for each unit of a sign at that node
    doubt: _Array  # n x SIGNS: the same for the error of that estimate
    overall: _Array  # the ease of any move and of each edit, a link's worth, and the least doubt


Advisor = Callable[[Survey], Advice[np.ndarray]]


def rule_of_thumb(survey: Survey) -> Advice[np.ndarray]:
    """Keep links that save much, try near nodes, and take first-order estimates at face value.

    It guides the first searches of a training, and is what a trained policy must beat.
    """
    saving, rank = (survey.ends[..., feature].mean(0) for feature in (SAVING, RANK))
    lead = 2 * (saving - np.median(saving[survey.present]))
    belongs = np.where(survey.present, 2.0, -1.0) + lead - 2 * rank
    flips = np.where(survey.present, -lead, -1 - 4 * rank)
    every_node, nothing = np.ones((len(survey.nodes), 1)), np.zeros(len(flips))
    rise, doubt = FIRST_ORDER, 0.08 * (FIRST_ORDER != 0)
    overall = np.array([0, 0, 0, 0.01])
    return Advice(belongs, flips, nothing, nothing, every_node * rise, every_node * doubt, overall)
