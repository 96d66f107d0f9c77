"""A compiled rule, and all that its code can call."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from testbed.designers.weaver.layout import Row
from testbed.designers.weaver.routing import quickest
from testbed.designers.weaver.schema import MAX_PARTS

_CALLABLE = abs, all, any, bool, list, max, min, round, sum, tuple, math.ceil, math.floor, quickest


@dataclass(frozen=True, eq=False)
class Move:
    """One option of one rule.

    `apply(rows, members, this, frame, out, why)` appends (rows, changed, cost, found, path) to
    `out` for each way to apply it. A list `why` gets (check, *numbers) for each way that failed.
    """

    rule: str
    option: str | None
    variables: tuple[str, ...]
    checks: tuple[str, ...]  # the message of each check, with a {} for each number
    apply: Callable[..., None]

    def __str__(self) -> str:
        return self.rule if self.option is None else f"{self.rule}/{self.option}"


def define(parameters: str, lines: list[str]) -> Callable[..., Any]:
    names: dict[str, Any] = {function.__name__: function for function in _CALLABLE}
    names |= {"copies": _copies, "append": _append, "inf": math.inf, "__builtins__": {}}
    exec("\n ".join([f"def function({parameters}):", *lines]), names)
    return names["function"]  # type: ignore[no-any-return]


def _copies(count: float) -> range:
    if not 0 <= count <= MAX_PARTS or count != int(count):
        raise ValueError(f"`times` came to {count:g}, not a whole number up to {MAX_PARTS:,}")
    return range(int(count))


def _append(rows: list[Row], changed: list[int], row: Row) -> int:
    if (index := len(rows)) > MAX_PARTS:
        raise ValueError(f"the design grew past the limit of {MAX_PARTS:,} parts")
    rows.append(row)
    changed.append(index)
    return index
