import numpy as np
import pytest

from testbed import Problem
from testbed.designers.dqn import Dqn
from testbed.designers.mov_ppo import MovPpo


@pytest.fixture(params=[Dqn, MovPpo])
def agent(request):
    return request.param


@pytest.fixture
def make_problem():
    def make(n=10, *, root=False, **settings):
        delays = np.triu(np.random.default_rng(n).uniform(1, 10, (n, n)), 1)
        demand = 1 - np.eye(n)
        demand[1:] *= not root
        return Problem(delays + delays.T, demand, **settings)

    return make
