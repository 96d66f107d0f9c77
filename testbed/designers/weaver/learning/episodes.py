"""Episodes: walks from a requirement to a configuration or a dead end, with no backtracking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from testbed.designers.weaver.state import State, advance

Siblings = Sequence[State]
Chooser = Callable[[Sequence[Siblings]], Sequence[int]]

MOST_DECISIONS = 2000  # a user's rules may refine for ever; such an episode counts as failed


@dataclass
class Episode:
    """Only its decisions are kept, since a forced step leaves nothing to learn."""

    requirement: int  # its number among the generated ones
    end: State
    offers: list[Siblings] = field(default_factory=list)
    choices: list[int] = field(default_factory=list)

    def take(self, candidates: Siblings, choice: int) -> Siblings:
        """Make a decision, and return the candidates of the next."""
        self.offers.append(candidates)
        self.choices.append(choice)
        self.end, following = advance(candidates[choice])
        return following if len(self.choices) < MOST_DECISIONS else []


def play(starts: Sequence[tuple[int, State]], choose: Chooser) -> list[Episode]:
    """Play side by side, so that one call of the network serves every episode."""
    going = [_begin(number, state) for number, state in starts]
    episodes = [episode for episode, _ in going]
    while going := [(episode, candidates) for episode, candidates in going if candidates]:
        choices = choose([candidates for _, candidates in going])
        going = [
            (episode, episode.take(candidates, choice))
            for (episode, candidates), choice in zip(going, choices, strict=True)
        ]
    return episodes


def repeat(number: int, state: State, choices: Sequence[int]) -> Episode:
    """The episode that made these choices."""
    episode, candidates = _begin(number, state)
    for choice in choices:
        if not 0 <= choice < len(candidates):
            raise ValueError("its episodes do not follow these rules")
        candidates = episode.take(candidates, choice)
    return episode


def _begin(number: int, state: State) -> tuple[Episode, Siblings]:
    end, candidates = advance(state)
    return Episode(number, end), candidates
