"""`anneal` beside another annealer, in CPU time on one core.

    python benchmarks/anneal.py PROBLEMS YARDSTICK [NAME ...] [--seeds 5] [--seconds 10]

PROBLEMS holds a folder for each problem and `reference.csv`. YARDSTICK holds `anneal.py` and
`problems.py`, whose scorer judges both sides. Where the optimum is proven, it stands in for the
yardstick's result, and a run stops on reaching it.
"""

import argparse
import csv
import sys
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from statistics import median

from testbed import load_problem
from testbed.designers.anneal import Anneal


def compare(folder: Path, optimum: float | None, seeds: range, seconds: float) -> list[str]:
    yardstick, scorer = import_module("anneal"), import_module("problems")
    theirs = scorer.load_problem(folder)
    goal = optimum or median(
        scorer.score(theirs, yardstick.anneal(theirs, seconds, seed)) for seed in seeds
    )
    problem = replace(
        load_problem(folder / "problem.yaml"),
        seconds=seconds,
        clock=time.process_time,
        target_ms=optimum and optimum + 1e-6,
    )
    designs = [Anneal().design(replace(problem, seed=seed)) for seed in seeds]
    ours = median(scorer.score(theirs, design.graph) for design in designs)

    def seconds_to(target: float) -> str:
        reached = median(
            min((at.seconds for at in design.curve if at.delay_ms <= target), default=1e9)
            for design in designs
        )
        return f"{reached:.2f}" if reached < 1e8 else "never"

    gap = f"{100 * (ours / goal - 1):+.2f}%"
    times = seconds_to(goal * 1.01), seconds_to(goal + 1e-6)
    return [f"{goal:.4f}" + " (optimum)" * bool(optimum), f"{ours:.4f}", gap, *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("yardstick")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=10)
    arguments = parser.parse_args()
    sys.path.insert(0, arguments.yardstick)
    with (arguments.problems / "reference.csv").open() as file:
        rows = {row["problem"]: row for row in csv.DictReader(file)}
    print("| problem | yardstick, ms | anneal, ms | gap | s to within 1% | s to match |")
    for name in arguments.names or rows:
        row = rows.get(name, {})
        optimum = float(row["best_known_ms"]) if row.get("proven") == "true" else None
        seeds = range(arguments.seeds)
        cells = compare(arguments.problems / name, optimum, seeds, arguments.seconds)
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
