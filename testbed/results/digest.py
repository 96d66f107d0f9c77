"""A trial's packets boiled down as they are stored, so that a report need not read them again."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from testbed.results.folder import StoredTrial

if TYPE_CHECKING:
    import pandas as pd

DIGEST = "digest.json"
VERSION = 1
QUANTILES = 201  # 0%, 0.5%, ..., 100% of the delivered packets
_MOST_BINS = 120

Digest = dict[str, list[float]]


def write_digest(folder: Path, packets: "pd.DataFrame") -> None:
    stored = {"format": VERSION, "digest": digest(packets)}
    (folder / DIGEST).write_text(json.dumps(stored), encoding="utf-8")


def read_digest(trial: StoredTrial) -> Digest:
    """The stored digest. The packets are the record, so it is made again if it cannot be used."""
    try:
        stored = json.loads(((trial.path or Path()) / DIGEST).read_bytes())
        if stored["format"] == VERSION:
            return dict(stored["digest"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return digest(trial.packets())


def digest(packets: "pd.DataFrame") -> Digest:
    """Quantiles of delay, and for each interval of sending time its packets, losses and delay."""
    if packets.empty:
        return {name: [] for name in ("quantiles_ms", "time_s", "sent", "lost", "total_delay_ms")}
    sent_s, delays = packets["sent_s"].to_numpy(float), packets["delay_ms"].to_numpy(float)
    lost = np.isnan(delays)
    shares = np.linspace(0, 1, 0 if lost.all() else QUANTILES)
    # An interval must hold a packet of each flow, or the curve shows only whose turn it was.
    bins = min(_MOST_BINS, len(packets) / packets["flow"].nunique())
    width = _round_up(float(np.ptp(sent_s)) / bins)
    starts, interval = np.unique(np.floor(sent_s / width + 1e-9), return_inverse=True)
    return {
        "quantiles_ms": np.quantile(delays[~lost], shares).tolist() if len(shares) else [],
        "time_s": ((starts + 0.5) * width).tolist(),
        "sent": np.bincount(interval).tolist(),
        "lost": np.bincount(interval, lost).tolist(),
        "total_delay_ms": np.bincount(interval, np.nan_to_num(delays)).tolist(),
    }


def _round_up(seconds: float) -> float:
    """To one significant digit."""
    if seconds <= 0:
        return 1.0
    unit = 10.0 ** math.floor(math.log10(seconds))
    return math.ceil(seconds / unit) * unit
