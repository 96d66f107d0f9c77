"""Random numbers for compiled code: fast, explicit, and the same in every release of numba."""

import numpy as np
from numpy.typing import NDArray

from testbed.search.compiling import hot, inline

Stream = NDArray[np.uint64]


def stream(seed: int | np.random.Generator) -> Stream:
    return np.random.default_rng(seed).integers(2**64, size=1, dtype=np.uint64)


@inline
def uniform(state: Stream) -> float:
    """A number in [0, 1), from the high bits of Knuth's 64-bit congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(np.int64(state[0] >> np.uint64(11))) / 2.0**53


@inline
def below(state: Stream, limit: int) -> int:
    return int(uniform(state) * limit)


@hot
def allowance(state: Stream, heat: float) -> float:
    """How much worse a move may be and still be taken, by the Metropolis rule."""
    return float(-heat * np.log(1.0 - uniform(state)))
