"""The table and the figure of the trials that `weaver_study.py` has left in a folder.

python benchmarks/weaver_curves.py FOLDER [--episodes 8000] [--figure FILE]
"""

import argparse
import json
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy import stats
from weaver_study import (
    AGENTS,
    CONVERGED,
    MOST_STEPS,
    TEST_EVERY,
    WINDOW,
    converged_at,
    moving_average,
)

LABELS = {
    "dqn": "DQN",
    "noisy-0.1": "Noisy, sigma0 0.1",
    "noisy-0.5": "Noisy, sigma0 0.5",
    "noisy-1.0": "Noisy, sigma0 1.0",
    "double": "Double",
    "all": "All switches",
}
COLOURS = "#000000", "#56b4e9", "#0072b2", "#cc79a7", "#e69f00", "#009e73"


class Trial(NamedTuple):
    steps: list[int]  # of each test
    seconds: float

    @property
    def converged(self) -> bool:
        return converged_at(self.steps) is not None

    @property
    def episodes(self) -> int:
        """Until it converged, or else until it was cut off."""
        return converged_at(self.steps) or len(self.steps) * TEST_EVERY

    def mean_steps(self, tests: int) -> float:
        """Over so many tests. One that converged sooner keeps its last moving average."""
        held = moving_average(self.steps)[-1]
        return fmean((self.steps + [held] * tests)[:tests])


def load(folder: Path, tests: int) -> dict[str, list[Trial]]:
    def trials(agent: str) -> list[Trial]:
        found = (json.loads(path.read_text()) for path in sorted(folder.glob(f"{agent}_*.json")))
        return [
            Trial(each["tests"][:tests], each["seconds"] * min(1, tests / len(each["tests"])))
            for each in found
        ]

    return {agent: trials(agent) for agent in AGENTS}


def censored(trials: list[Trial]) -> stats.CensoredData:
    return stats.CensoredData.right_censored(
        [trial.episodes for trial in trials], [not trial.converged for trial in trials]
    )


def row(trials: list[Trial], baseline: list[Trial], tests: int) -> list[str]:
    """A trial that never converged counts as its length, so its agent's mean is a lower bound."""
    mine, theirs = ([trial.episodes for trial in group] for group in (trials, baseline))
    converged = sum(trial.converged for trial in trials)
    cells = [
        f"{converged} of {len(trials)}",
        f"{'' if converged == len(trials) else '≥ '}{fmean(mine):,.0f} ± {stdev(mine):,.0f}",
    ]
    steps, base_steps = ([each.mean_steps(tests) for each in group] for group in (trials, baseline))
    area = f"{fmean(steps):.0f} ± {stdev(steps):.0f}"
    if trials is baseline:
        cells += ["", "", "", area]
    else:
        test = stats.ttest_ind(mine, theirs)
        cells += [
            f"{fmean(mine) / fmean(theirs) - 1:+.0%}",
            f"t({test.df:.0f}) = {-test.statistic:.2f}, p = {test.pvalue:.2g}",
            f"{stats.logrank(censored(trials), censored(baseline)).pvalue:.2g}",
            f"{area} (p = {stats.ttest_ind(steps, base_steps).pvalue:.2g})",
        ]
    return [*cells, f"{1000 * sum(trial.seconds for trial in trials) / sum(mine):.1f}"]


def draw(study: dict[str, list[Trial]], tests: int, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    episodes = TEST_EVERY * np.arange(WINDOW, tests + 1)
    for (agent, trials), colour in zip(study.items(), COLOURS, strict=True):
        curves = [moving_average(trial.steps) for trial in trials]
        held = [np.pad(curve, (0, len(episodes) - len(curve)), "edge") for curve in curves]
        left.plot(episodes, np.mean(held, axis=0), color=colour)
        done = [sum(each.converged and each.episodes <= at for each in trials) for at in episodes]
        right.step(episodes, done, where="post", color=colour, label=LABELS[agent])
    left.axhline(CONVERGED, color="grey", linestyle=":")
    left.set(xlabel="Episodes", ylabel="Search steps, moving average", ylim=(0, MOST_STEPS))
    right.set(xlabel="Episodes", ylabel="Trials converged")
    right.set_ylim(-0.2, max(map(len, study.values())) + 0.2)
    figure.legend(loc="outside right center", frameon=False)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=8000, help="where trials are censored")
    parser.add_argument("--figure", type=Path)
    arguments = parser.parse_args()
    tests = arguments.episodes // TEST_EVERY
    study = load(arguments.folder, tests)
    if min(map(len, study.values())) < 2:
        parser.error("every agent needs two trials or more")
    everyone = [trial for trials in study.values() for trial in trials]
    if any(not trial.converged and len(trial.steps) < tests for trial in everyone):
        parser.error(
            f"some trials have not reached {arguments.episodes} episodes; lower --episodes"
        )
    print(
        "| Agent | Converged | Episodes, mean ± sd | Against DQN | t-test | Log-rank p "
        "| Mean steps a test | CPU ms an episode |"
    )
    for agent, trials in study.items():
        print("|", " | ".join([LABELS[agent], *row(trials, study["dqn"], tests)]), "|")
    if arguments.figure:
        draw(study, tests, arguments.figure)


if __name__ == "__main__":
    main()
