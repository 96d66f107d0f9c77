"""Links from the attributes of edges, whatever those are called."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from testbed.inputs.cells import is_blank, is_number
from testbed.inputs.files import listed, shown
from testbed.inputs.headings import UNITS, Heading, read_heading
from testbed.inputs.units import MBPS, METRES, MILLISECONDS, NUMBER
from testbed.topology.ground.measured import HALVED
from testbed.topology.model import Link
from testbed.topology.reading.draft import Draft, Edge
from testbed.topology.reading.options import FileOptions

_FIELDS = {
    "delay": "delay_ms",
    "rtt": "delay_ms",
    "bandwidth": "bandwidth_mbps",
    "loss": "loss_pct",
    "jitter": "jitter_ms",
    "queue": "queue",
    "length": "length_m",
    "distance": "length_m",
}
# The Topology Zoo splits LinkSpeed from its unit, and repeats it in bit/s.
_ZOO_HEADINGS = {"LinkSpeedRaw": Heading("bandwidth", "bit"), "LinkSpeed": Heading()}
_LABELLED_DELAY = re.compile(r"[\d.,]+ ?[nuµμm]s\b", re.IGNORECASE)


class _Reading(NamedTuple):
    key: str
    field: str
    parse: Callable[[Any], float | None]


def whole_number(value: object) -> int:
    if type(value) is int and value >= 0:
        return value
    if not (number := NUMBER.parse(value)).is_integer():
        raise ValueError("must be a whole number")
    return int(number)


def is_absent(value: object) -> bool:
    if isinstance(value, str):
        return is_blank(value.strip())
    return value is None or (isinstance(value, float) and math.isnan(value))


class LinkReader:
    """Works out once, for each set of attribute names, which of them mean what."""

    def __init__(self, draft: Draft, options: FileOptions) -> None:
        self.draft = draft
        self.options = options
        self.plans: dict[tuple[str, ...], list[_Reading]] = {}
        self.unread: dict[str, None] = {}  # numeric attributes of no known meaning
        self.unitless_length: str | None = None

    def link(self, edge: Edge, a: int, b: int) -> Link:
        keys = tuple(edge.attributes)
        if (plan := self.plans.get(keys)) is None:
            plan = self.plans[keys] = self._plan(edge)
        values: dict[str, Any] = {}
        for key, field, parse in plan:
            try:
                values[field] = parse(edge.attributes[key])
            except ValueError as error:
                if not is_absent(edge.attributes[key]):
                    fault = f"{key}: {shown(edge.attributes[key])}: {error}"
                    raise self.fault(edge, fault) from None
        return Link(a, b, **values)

    def fault(self, edge: Edge, message: str) -> Exception:
        return self.draft.fault(edge.line, f"link {shown(edge.a)} to {shown(edge.b)}: {message}")

    def _plan(self, edge: Edge) -> list[_Reading]:
        by_field = defaultdict(list)
        by_label = []
        for key, value in edge.attributes.items():
            heading = self._heading(key)
            if heading.meaning in _FIELDS:
                by_field[_FIELDS[heading.meaning]].append((key, heading))
            elif key == "label" and not self.options.delay_from:
                by_label = [_Reading(key, "delay_ms", self._labelled_delay)]
            elif key.casefold() not in ("id", "key") and is_number(str(value)):
                self.unread[key] = None
        if self.options.ignore_delays or "delay_ms" in by_field:
            by_label = []
        if self.options.ignore_delays:
            by_field.pop("delay_ms", None)
        chosen = ((field, *self._choose(edge, field, found)) for field, found in by_field.items())
        return by_label + [
            _Reading(key, field, self._parser(heading)) for field, key, heading in chosen
        ]

    def _labelled_delay(self, label: object) -> float | None:
        """Drawings carry delays as labels, such as `5 ms`."""
        found = _LABELLED_DELAY.search(text := str(label)[:200])
        if found and found[0] == text:
            return self._parser(Heading("delay"))(text)
        if found:
            self.unread["label"] = None
        return None

    def _heading(self, key: str) -> Heading:
        heading = _ZOO_HEADINGS.get(key) or read_heading(key)
        is_delay = heading.meaning in ("delay", "rtt")
        if key == self.options.delay_from:
            return Heading(heading.meaning if is_delay else "delay", heading.unit)
        if heading.meaning == "weight" and heading.unit and MILLISECONDS.factor(heading.unit):
            heading, is_delay = Heading("delay", heading.unit, guessed=True), True
        if heading.meaning == "length" and not (heading.unit or self.options.length_unit):
            self.unitless_length = key
        if heading.meaning == "queue" and heading.unit:  # a queue is counted in packets
            return Heading()
        if heading.meaning == "latitude":  # on a link, `lat` is short for latency
            heading, is_delay = Heading("delay", heading.unit, guessed=True), True
        return Heading() if is_delay and self.options.delay_from else heading

    def _choose(
        self, edge: Edge, field: str, found: list[tuple[str, Heading]]
    ) -> tuple[str, Heading]:
        def rank(candidate: tuple[str, Heading]) -> tuple[bool, ...]:
            key, heading = candidate
            return key != field, heading.guessed, heading.meaning == "rtt", heading.unit is None

        found.sort(key=rank)
        if len(found) > 1 and rank(found[0]) == rank(found[1]):
            remedy = "choose with `delay_from`" if field == "delay_ms" else "rename or remove one"
            rivals = listed([key for key, _ in found])
            raise self.fault(edge, f"each of {rivals} could give {field}; {remedy}")
        if found[0][1].guessed:
            self.draft.notes.append(f"{field} is read from {shown(found[0][0])}.")
        return found[0]

    def _parser(self, heading: Heading) -> Callable[[Any], float]:
        meaning, bare, _ = heading
        if meaning == "queue":
            return _checked(whole_number, 1, math.inf, "must be at least 1 packet")
        unit = UNITS[str(meaning)]
        if unit is METRES:
            bare = bare or self.options.length_unit or ("km" if meaning == "distance" else None)
            if bare is None:
                return _length_with_unit
        if meaning in ("delay", "rtt"):
            options = self.options.for_column(meaning, Path(self.draft.source), self.draft.title)
            bare = bare or options.unit
            if options.round_trip:
                self.draft.notes.append(HALVED)
                return lambda value: unit.parse(value, bare) / 2
        if unit is MBPS:
            return _checked(
                lambda value: unit.parse(value, bare), 1e-9, math.inf, "must be above 0"
            )
        if meaning == "loss":
            return _checked(lambda value: unit.parse(value, bare), 0, 100, "must be at most 100%")
        return lambda value: unit.parse(value, bare)


def _length_with_unit(value: Any) -> Any:
    """None for a bare number, which is as often metres as kilometres."""
    return METRES.parse(value) if isinstance(value, str) and value[-1:].isalpha() else None


def _checked(
    parse: Callable[[Any], float], low: float, high: float, fault: str
) -> Callable[[Any], float]:
    def checked(value: Any) -> float:
        if not low <= (number := parse(value)) <= high:
            raise ValueError(fault)
        return number

    return checked
