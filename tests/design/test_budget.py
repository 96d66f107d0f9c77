from dataclasses import replace

import networkx as nx

from testbed import Budget


def test_steps_are_handed_out_exactly(problem):
    budget = Budget(replace(problem, steps=250))
    assert [budget.take(100) for _ in range(4)] == [100, 100, 50, 0]


def test_time_runs_out_but_never_before_the_first_step_and_survives_a_checkpoint(problem):
    now = [0.0]
    timed = replace(problem, seconds=2, clock=lambda: now[0])
    budget = Budget(timed)
    now[0] = 5
    assert [budget.take(), budget.take()] == [1, 0]
    resumed = Budget(timed)
    resumed.restore(budget.state())
    assert (resumed.take(), resumed.steps, resumed.seconds) == (0, 1, 5)


def test_among_equal_delays_fewer_links_win(problem):
    budget = Budget(problem)
    offers = [(3.0, 9), (3.0, 9), (3.0 + 1e-12, 8), (3.1, 5), (2.9, 10)]
    assert [budget.record(*offer) for offer in offers] == [True, False, True, False, True]
    assert budget.design(nx.Graph()).curve[-1][2:] == (2.9, 10)
