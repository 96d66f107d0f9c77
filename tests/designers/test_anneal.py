import csv
import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from testbed import InputError, Problem, load_problem, search
from testbed.designers.anneal import Anneal


def problem(n, seed=0, **keys):
    rng = np.random.default_rng(seed)
    delays = np.triu(rng.integers(0, 9, (n, n)), 1).astype(float)
    demand = rng.random((n, n)) * (rng.random((n, n)) < 0.5) + np.eye(n, k=1)
    return Problem(delays + delays.T, demand * (1 - np.eye(n)), **keys)


def judge(task, links):
    """The score and link count, or None if a limit is broken."""
    linked = search.link_matrix(task.n, links)
    if search.breaches(linked, task.k, task.max_degree, task.max_links):
        return None
    return round(search.score(search.graph_of(linked), task.delays, task.demand), 9), len(links)


@pytest.mark.parametrize(
    "limits", [{}, {"k": 1}, {"k": 1, "max_links": 4}, {"max_degree": 2}, {"k": 3}, {"k": 4}]
)
def test_it_matches_brute_force(limits):
    pairs = list(itertools.combinations(range(5), 2))
    for seed in range(4):
        task = problem(5, seed, steps=10_000, **limits)
        every = (links for size in range(4, 11) for links in itertools.combinations(pairs, size))
        best = min(filter(None, (judge(task, links) for links in every)))
        assert judge(task, Anneal().design(task).graph.edges) == best


@pytest.mark.parametrize("name", ["paper-16", "ports-16", "skewed-16"])
def test_it_reaches_proven_optima(shared, name):
    with (shared / "problems/reference.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["problem"] == name)
    task = replace(load_problem(shared / "problems" / name / "problem.yaml"), steps=200_000)
    delay, links = judge(task, Anneal().design(task).graph.edges)
    assert delay == pytest.approx(float(row["best_known_ms"]), abs=1e-6)
    assert links == int(row["best_known_links"])


@pytest.mark.parametrize("ticks", [1, 7, 300, 1111])
def test_a_timed_run_replays_from_its_steps(ticks):
    task = problem(30, max_degree=3, seconds=ticks, clock=itertools.count().__next__)
    timed = Anneal().design(task)
    assert timed.curve[-1].delay_ms == pytest.approx(judge(task, timed.graph.edges)[0])
    assert timed.curve[-1].seconds <= 1.1 * ticks + 10
    assert timed.steps or ticks < 100  # too short a run is cut off, and claims no replay
    if timed.steps:
        again = Anneal().design(replace(task, seconds=None, steps=timed.steps))
        assert again.graph.edges == timed.graph.edges and again.steps == timed.steps


def test_an_interrupted_run_resumes_to_the_same_design(tmp_path):
    task = problem(40, max_degree=3, steps=30_000, clock=itertools.count().__next__)
    seen = []

    def interrupt(fraction, best_ms):
        seen.append(fraction)
        if fraction > 0.8 and not max(seen[:-1]) > 0.8:
            raise KeyboardInterrupt

    watched = replace(task, checkpoints=tmp_path, progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        Anneal().design(watched)
    before = len(seen)
    resumed, whole = Anneal().design(watched), Anneal().design(task)
    assert seen[before] > 0.7
    assert resumed.graph.edges == whole.graph.edges
    assert [point[1:] for point in resumed.curve] == [point[1:] for point in whole.curve]


def test_it_never_does_worse_than_its_start():
    task = problem(20, max_degree=3, steps=50_000)
    good = Anneal().design(task).graph
    again = Anneal().design(replace(task, start=good, steps=100, seed=1)).graph
    assert judge(task, again.edges) <= judge(task, good.edges)


def test_a_forbidding_delay_does_not_blur_the_others():
    task = problem(10, max_degree=3, steps=100_000)
    scores = []
    for forbidding in 1e3, 1e12:
        task.delays[0, 1] = task.delays[1, 0] = forbidding
        scores.append(judge(task, Anneal().design(task).graph.edges))
    assert scores[0] == scores[1]


def test_two_nodes_and_impossible_problems():
    assert nx.is_connected(Anneal().design(problem(2, k=1, steps=10)).graph)
    with pytest.raises(InputError, match="max_links"):
        Anneal().design(problem(8, max_links=7))
