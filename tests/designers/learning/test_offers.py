from dataclasses import replace

import numpy as np
import pytest

from testbed import search
from testbed.designers.learning.guided import GuidedTask
from testbed.designers.learning.options import AgentOptions


@pytest.mark.parametrize("grain", [1e-9, 4.0])  # the coarse one gives ties and zero delays
def test_offers_change_a_link_cut_nothing_off_and_announce_their_exact_reward(make_problem, grain):
    problem, rng = make_problem(max_degree=3, max_links=13), np.random.default_rng(0)
    problem = replace(problem, delays=problem.delays // grain * grain)
    task = GuidedTask(problem, AgentOptions(worlds=8), rng)
    state, checked = task.worlds.state, 0
    for _ in range(100):
        choice = (task.seen[..., 0] * rng.random(task.seen.shape[:2])).argmax(axis=1)
        links = state.links.copy()
        step = task.step(choice)
        assert state.connected.all()
        for world in np.flatnonzero(~step.failed):
            _, sign, gain, loss = step.seen[world, choice[world], :4]
            assert state.links[world] == links[world] + sign
            announced = sign * np.expm1(2 * (gain + loss)) / 20
            assert step.rewards[world, 0] == pytest.approx(announced, rel=1e-4, abs=1e-6)
            checked += 1
        task.restart(step.ended)
    assert checked > 600
    for linked in task.worlds.origin.linked:
        assert search.breaches(linked, 2, 3, 13) == []
