"""How the kernel is compiled, and the array types that it takes.

numba's cache notices a change only in a function's own file. After editing one that others call,
delete the `*.nbi` files under `__pycache__`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

# Widens an element of `Ints`, so that a function is not compiled again for int32 arguments.
index = cast(Callable[[Any], int], np.int64)

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Sums may be reordered, so that they vectorise. Infinity keeps its meaning.
_njit: Callable[..., Any] = partial(
    njit, cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"}
)


def compiled(function: _Function) -> _Function:
    return cast(_Function, _njit(_nrt=True)(function))


def hot(function: _Function) -> _Function:
    """For functions that allocate nothing: counting references would cost more than their work.

    They must not return arrays, not even views, as the caller would free those once too often.
    """
    return cast(_Function, _njit(_nrt=False)(function))


def inline(function: _Function) -> _Function:
    """Like `hot`, for small functions in inner loops: passing a tuple of arrays costs a lot."""
    return cast(_Function, _njit(_nrt=False, forceinline=True)(function))
