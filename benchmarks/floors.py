"""`random`, `greedy` and `exact` on reference problems, in CPU time on one core.

    python benchmarks/floors.py PROBLEMS [NAME ...] [--seconds 60]

PROBLEMS holds a folder for each problem and `reference.csv`.
"""

import argparse
import csv
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from testbed import load_problem
from testbed.designers.exact import Exact
from testbed.designers.greedy import Greedy
from testbed.designers.random_graph import RandomGraph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with (arguments.problems / "reference.csv").open() as file:
        known = {row["problem"]: row for row in csv.DictReader(file)}

    print("| Problem | Best known | `random` | `greedy` | `exact` | Its bound | CPU s |")
    print("|---" * 7 + "|")
    for name in arguments.names or known:
        problem = replace(load_problem(arguments.problems / name), clock=time.process_time)
        draws = [RandomGraph().design(replace(problem, seed=seed)) for seed in range(5)]
        greedy = Greedy().design(problem).curve[-1]
        design = Exact().design(replace(problem, seconds=arguments.seconds))
        exact = design.curve[-1]
        proven = (design.bound_ms, design.bound_links) == (exact.delay_ms, exact.links)
        cells = [
            name,
            f"{float(known[name]['best_known_ms']):.4f} ({known[name]['best_known_links']})",
            f"{median(draw.curve[-1].delay_ms for draw in draws):.2f}",
            *(f"{point.delay_ms:.4f} ({point.links})" for point in (greedy, exact)),
            "proven" if proven else f"{design.bound_ms:.4f}",
            f"{exact.seconds:.2f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
