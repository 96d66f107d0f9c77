"""What a reader must know before trusting a ranking."""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from testbed.reports.compliance import compliances
from testbed.reports.entry import Entry
from testbed.reports.measures import count, listed, number
from testbed.reports.ranking import Comparison
from testbed.reports.study import Study, grouped

_SHORTFALL = 0.95  # of the asked rate, below which a sender is said not to have kept up
_NO_EFFECT = {"name", "topologies", "traffic", "repetitions", "machine", "capture", "nodes"}
_EQUIPMENT = "links", "ports", "switches", "flows"


class Flag(NamedTuple):
    title: str
    text: str
    grave: bool = False


def flags(comparison: Comparison) -> list[Flag]:
    results = _unsound, _repetitions, _requirements, _losses
    conditions = _grounds, _placements, _equipment, _traffic, _notes
    return [flag for check in (*results, *conditions) for flag in check(comparison)]


def run_differences(study: Study) -> dict[str, list[str]]:
    """Each setting in which the compared runs differ, with every run's value."""
    settings = [
        {**run.campaign, "seed": run.seed, "clock": run.clock, "testbed": run.version}
        | {tool: ", ".join(versions) for tool, versions in run.tools.items()}
        for run in study.runs
    ]
    keys = dict.fromkeys(key for run in settings for key in run if key not in _NO_EFFECT)
    values = {key: [_text(run.get(key)) for run in settings] for key in keys}
    return {key: texts for key, texts in values.items() if len(set(texts)) > 1}


def _unsound(comparison: Comparison) -> Iterator[Flag]:
    unranked = [entry for entry in comparison.entries if entry not in comparison.ranks]
    if marked := [entry.marked_label for entry in unranked if entry.mark]:
        yield Flag("Some unranked", f"{listed(marked)}.", grave=True)
    unmarked = [entry for entry in unranked if not entry.mark]
    if silent := [e.label for e in unmarked if e.mean("silent_flows") == e.mean("flows")]:
        yield Flag("Some unranked", f"{listed(silent)} delivered nothing.", grave=True)
    if short := [entry.label for entry in unmarked if entry.label not in silent]:
        text = f"{listed(short)} ran fewer repetitions than the others, and those differ."
        yield Flag("Some unranked", text, grave=True)
    if partial := [entry.marked_label for entry in comparison.ranks if entry.mark]:
        text = f"{listed(partial)}. Only sound repetitions count."
        yield Flag("Repetitions missing", text, grave=True)
    if congested := [e.label for e in comparison.entries if e.fidelity == "congested"]:
        text = (
            f"Queues or configured faults, not the emulator, set the result of {listed(congested)}."
        )
        yield Flag("Congested", text)


def _repetitions(comparison: Comparison) -> Iterator[Flag]:
    drawn = (entry for entry in comparison.ranks if entry.drawn)
    for paired in grouped(drawn, lambda entry: entry.first.run.seed).values():
        if len({tuple(trial.repetition for trial in entry.sound) for entry in paired}) > 1:
            text = "Each mean is over all of its repetitions, but a difference only over those"
            yield Flag("Unequal repetitions", f"{text} that both topologies ran.", grave=True)
            return


def _requirements(comparison: Comparison) -> Iterator[Flag]:
    for found in compliances([comparison]):
        which = f": {listed(found.missed)}" * bool(found.missed)
        title = "Requirement missed" if found.missed else "Requirement"
        yield Flag(title, f"{found.headline}{which}.", grave=bool(found.missed))


def _losses(comparison: Comparison) -> Iterator[Flag]:
    if comparison.lossy:
        names = [f"{e.label} ({number(e.mean('loss_pct'))}%)" for e in comparison.lossy]
        text = f"{listed(names)} lost more than the others. Lost packets have no delay, so"
        yield Flag("Unequal loss", f"{text} less loss ranks first.", grave=True)
    if silent := [entry.label for entry in comparison.ranks if entry.mean("silent_flows")]:
        text = f"Some flows of {listed(silent)} delivered nothing and have no delay."
        yield Flag("Silent flows", text, grave=True)


def _grounds(comparison: Comparison) -> Iterator[Flag]:
    built = [entry for entry in comparison.listed if entry.used]
    groups: list[list[Entry]] = []
    for entry in built:
        if same := next((group for group in groups if _same_ground(group[0], entry)), None):
            same.append(entry)
        else:
            groups.append([entry])
    if len(groups) > 1:
        names = "; ".join(listed([entry.label for entry in group], 3) for group in groups[:6])
        text = f"Link delays come from {len(groups)} sources: {names}{'; …' * (len(groups) > 6)}."
        yield Flag("Unequal ground", f"{text} A difference may be the ground's.", grave=True)


def _same_ground(one: Entry, other: Entry) -> bool:
    if "own" in (one.first.ground, other.first.ground):
        networks = one.first.network, other.first.network
        same = [(one.first.ground, other.first.ground) == ("own", "own")]
        same += [one.first.topology == other.first.topology]
        return all(same) and len({_text(network and network.metrics) for network in networks}) == 1
    grounds = {trial.repetition: trial.ground for trial in one.trials}
    return all(grounds.get(t.repetition, t.ground) == t.ground for t in other.trials)


def _placements(comparison: Comparison) -> Iterator[Flag]:
    networks = {e.label: e.first.network for e in comparison.listed if e.first.network}
    optimized = [label for label, each in networks.items() if each.placement == "optimized"]
    if chose := [label for label in optimized if networks[label].hostless]:
        text = f"The placement of {listed(chose)} chose which sites have no host. Far sites may"
        yield Flag("Sites left out", f"{text} go unmeasured, which flatters the result.", True)
    moved = optimized + [label for label, each in networks.items() if each.placement == "random"]
    if moved and comparison.first.traffic_keys.get("pairs"):
        text = f"`pairs` names nodes, and placement moves those of {listed(moved)} to other sites."
        yield Flag("Unequal pairs", f"{text} `placement: identity` keeps them in order.", True)


def _equipment(comparison: Comparison) -> Iterator[Flag]:
    for measure in _EQUIPMENT:
        known = {e.label: e.mean(measure) for e in comparison.listed}
        known = {label: value for label, value in known.items() if not math.isnan(value)}
        if len(set(known.values())) > 1:
            ends = (pick(known, key=known.__getitem__) for pick in (min, max))
            text = " to ".join(f"{count(known[label])} ({label})" for label in ends)
            yield Flag(f"Unequal {measure}", f"From {text}.")


def _traffic(comparison: Comparison) -> Iterator[Flag]:
    keys = [entry.first.traffic_keys for entry in comparison.listed]
    every = sorted({key for own in keys for key in own} - {"sweep"})
    if unequal := [key for key in every if len({_text(own.get(key)) for own in keys}) > 1]:
        yield Flag("Unequal traffic", f"The runs differ in {listed(unequal, 9)}.", grave=True)
    if waves := [entry.label for entry in comparison.listed if entry.first.waves > 1]:
        text = f"The flows of {listed(waves, 3)} ran in waves, so they never all shared the links."
        yield Flag("Waves", text)
    short = [
        entry.label
        for entry in comparison.listed
        if entry.mean("offered_mbps") < _SHORTFALL * entry.mean("asked_mbps")
    ]
    if short:
        yield Flag("Rate not reached", f"The senders of {listed(short)} sent less than was asked.")


def _notes(comparison: Comparison) -> Iterator[Flag]:
    notes = dict.fromkeys(
        (note, entry.label)
        for entry in comparison.listed
        if entry.first.network
        for note in entry.first.network.notes
    )
    for note, pairs in grouped(notes, lambda pair: pair[0]).items():
        yield Flag(listed([label for _, label in pairs], 3), note)


def _text(value: Any) -> str:
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
