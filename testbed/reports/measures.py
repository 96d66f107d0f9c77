"""The numbers that stand for one trial, and how they are named and printed."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd


class Measure(NamedTuple):
    name: str
    unit: str = ""


MEASURES = {
    "links": Measure("Links"),
    "switches": Measure("Switches"),
    "ports": Measure("Ports"),
    "flows": Measure("Flows"),
    "silent_flows": Measure("Flows that delivered nothing"),
    "mean_ms": Measure("Mean delay", "ms"),
    "predicted_ms": Measure("Predicted delay", "ms"),
    "p50_ms": Measure("Median delay", "ms"),
    "p99_ms": Measure("99th percentile", "ms"),
    "jitter_ms": Measure("Jitter", "ms"),
    "loss_pct": Measure("Loss", "%"),
    "throughput_mbps": Measure("Throughput per flow", "Mbit/s"),
    "total_mbps": Measure("Total throughput", "Mbit/s"),
    "asked_mbps": Measure("Asked per flow", "Mbit/s"),
    "offered_mbps": Measure("Sent per flow", "Mbit/s"),
    "outage_ms": Measure("Recovery time", "ms"),
}
NOTHING = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def measure_trial(flows: pd.DataFrame, digest: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """Flows weigh by the rate asked of them, so losing a slow flow's packets lowers no mean."""
    columns = {name: flows[name].to_numpy(float) for name in MEASURES if name in flows}
    even = np.ones(len(flows))
    asked = columns.get("asked_mbps", even)
    weights = asked / asked.max(initial=0) if (asked > 0).all() else even
    values = {"flows": float(len(flows)), "silent_flows": float((columns["loss_pct"] >= 100).sum())}
    for name, column in columns.items():
        if (known := np.isfinite(column)).any():
            by = even if name.endswith("_mbps") else weights
            values[name] = float(np.average(column[known], weights=by[known]))
    if "outage_ms" in values:
        values["outage_ms"] = float(np.nanmax(columns["outage_ms"]))
    if "throughput_mbps" in values:
        values["total_mbps"] = float(np.nansum(columns["throughput_mbps"]))
    # Percentiles are of the packets: a mean of the flows' percentiles would be none.
    quantiles = digest.get("quantiles_ms")
    for name, share in ("p50_ms", 0.5), ("p99_ms", 0.99):
        values[name] = quantiles[round(share * (len(quantiles) - 1))] if quantiles else math.nan
    return values


def decimals(value: float, digits: int = 3) -> int:
    """How many places show so many significant digits."""
    if not math.isfinite(value) or value == 0:
        return 0
    return min(9, max(0, digits - 1 - math.floor(math.log10(abs(value)))))


def number(value: float, places: int | None = None, *, signed: bool = False) -> str:
    if not math.isfinite(value):
        return NOTHING
    places = decimals(value) if places is None else places
    return f"{value:{'+' * signed}z,.{places}f}".replace("-", MINUS)


def count(value: float) -> str:
    """A count, or the mean of counts that differ between repetitions."""
    return number(value, 0 if value % 1 == 0 else 1)


def counted(value: float, noun: str, plural: str = "") -> str:
    return f"{count(value)} {noun if value == 1 else plural or noun + 's'}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 3)


def listed(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
