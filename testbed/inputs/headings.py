"""What a column heading or an attribute's name means: `Latency (µs)`, `delayMs`, `From node`."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from testbed.inputs.units import MBPS, METRES, MILLISECONDS, PERCENT, Unit

UNITS: dict[str, Unit] = {
    "delay": MILLISECONDS,
    "rtt": MILLISECONDS,
    "jitter": MILLISECONDS,
    "bandwidth": MBPS,
    "loss": PERCENT,
    "length": METRES,
    "distance": METRES,
    "x": METRES,
    "y": METRES,
}

_SPELLINGS = {
    "source": "source src from start origin tail a u 1 von quelle de origen",
    "target": "target dst dest destination to end head sink b v z 2 nach ziel vers destino",
    "delay": "delay delays latency latencies latenz latence latencia verzogerung owd oneway",
    "rtt": "rtt rtts roundtrip ping",
    "jitter": "jitter",
    "bandwidth": "bandwidth bw capacity rate speed datarate bitrate bandbreite",
    "loss": "loss",
    "queue": "queue queuesize maxqueuesize",
    "length": "length",
    "distance": "dist distance",
    "demand": "demand traffic volume load usage used",
    "weight": "weight value cost",
    "latitude": "latitude lat",
    "longitude": "longitude lon long lng",
    "x": "x",
    "y": "y",
}
_MEANINGS = {word: meaning for meaning, words in _SPELLINGS.items() for word in words.split()}
_PLACES = {"node", "site", "switch", "router", "host", "city", "region", "vertex", "name", "label"}
_FILLERS = _PLACES | {"id", "endpoint", "link", "edge", "cable", "fibre", "fiber", "packet", "time"}
_FILLERS |= {"in", "of", "the", "one", "way", "propagation", "prop", "mean", "avg", "average"}
_FILLERS |= {"deg", "degrees"}
_ROUND_TRIP = re.compile(r"(?<![a-z])(?:rtts?|round[\W_]?trips?|pings?)(?![a-z])", re.IGNORECASE)
_ONE_WAY = re.compile(r"one[\W_]?way", re.IGNORECASE)
_TIME_UNIT = re.compile(
    r"(?:[(\[]|\bin |\b[Uu]nits?\W+)([nuµμm]s|s(?=[)\]]))\b|\b((?i:(?:nano|micro|milli)?seconds))\b"
)


class Heading(NamedTuple):
    meaning: str | None = None  # a key of _SPELLINGS, or "name"
    unit: str | None = None
    guessed: bool = False  # from the unit alone


@lru_cache(maxsize=4096)
def read_heading(text: str) -> Heading:
    """Known words decide the meaning. Beside unknown words, the unit does."""
    words = _words(text[:200])
    unit = None
    if words and any(kind.factor(words[-1]) for kind in UNITS.values()):
        lone_letter = len(words[-1]) == 1 and words[-1] not in ("m", "s", "%")
        unit = None if lone_letter or words[-1] == "min" else words.pop()
    telling = [word.casefold() for word in words if word.casefold() not in _FILLERS]
    meanings = {_MEANINGS.get(word) for word in telling}
    if "rtt" in meanings:
        meanings.discard("delay")
    if "loss" in meanings:
        meanings.discard("bandwidth")  # loss rate
    if joined := _MEANINGS.get("".join(telling)):
        return Heading(joined, unit)
    if len(meanings) == 1 and None not in meanings:
        return Heading(meanings.pop(), unit)
    if unit and len(unit) > 1 and len(telling) < 2:
        for meaning in ("delay", "bandwidth", "length"):
            if UNITS[meaning].factor(unit):
                return Heading(meaning, unit, guessed=bool(telling))
    return Heading("name" if words and not telling else None, unit)


def _words(text: str) -> list[str]:
    unaccented = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-zA-Z])(?=\d)", " ", unaccented)
    spaced = re.sub(r"(?i)round[\W_]?trip", "rtt", spaced)
    return re.findall(r"(?i)[kmgt]?b(?:its?)?/s(?:ec)?|%|[^\W_]+", spaced)


def suggests_round_trips(text: str) -> bool:
    """Whether a title or a file's name speaks of round trips."""
    return bool(_ROUND_TRIP.search(text)) and not _ONE_WAY.search(text)


def stated_time_unit(title: str) -> str | None:
    """The unit in a title such as `Delays (µs)` or `all in microseconds`."""
    stated = [
        (found[1] or found[2]).lower()
        for found in _TIME_UNIT.finditer(title[:2000])
        if not title[: found.start()].rstrip()[-1:].isdigit()  # "probed for 60 seconds"
    ]
    return stated[0] if stated else None
