"""From a campaign to its trials. Planning is also the last of the checks on its file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from testbed.campaign import checks, naming
from testbed.campaign.entries import AnyEntry
from testbed.campaign.faults import Faults
from testbed.campaign.identity import seed_for
from testbed.campaign.networks import Network, sketch
from testbed.campaign.schema import Campaign, Settings
from testbed.campaign.siting import Surveyor
from testbed.campaign.subjects import Subject, subjects_of
from testbed.emulation.spec import TrafficSpec

MOST_TRIALS = 100_000


@dataclass(frozen=True, eq=False)
class Plan:
    name: str
    campaign: Campaign
    folder: Path  # that the campaign's relative paths start from
    sketches: Mapping[Subject, Network]
    traffic_names: Mapping[int, str]
    warnings: tuple[str, ...]

    @property
    def trial_count(self) -> int:
        points = sum(len(entry.expand()) for entry in self.campaign.traffic)
        return points * sum(map(self.repetitions, self.sketches))

    def repetitions(self, subject: Subject) -> int:
        most = self.campaign.repetitions
        return min(subject.entry.repetitions or most, most)


def make_plan(campaign: Campaign, faults: Faults) -> Plan:
    topologies, traffic = dict(enumerate(campaign.topologies)), dict(enumerate(campaign.traffic))
    sketches, names = check_parts(campaign, topologies, traffic, faults)
    path = faults.document.path
    name = campaign.name or (path.stem if path else "campaign")
    plan = Plan(name, campaign, faults.folder, sketches, names, tuple(faults.warnings))
    if plan.trial_count > MOST_TRIALS:
        faults.add((), f"it has {plan.trial_count:,} trials and may have {MOST_TRIALS:,}; split it")
    if faults.messages:
        raise faults.error()
    return plan


def check_parts(
    settings: Settings,
    topologies: Mapping[int, AnyEntry],
    traffic: Mapping[int, TrafficSpec],
    faults: Faults,
) -> tuple[dict[Subject, Network], dict[int, str]]:
    """Note every fault. Gives a sketch of each sound subject, and the traffic's names."""
    names = naming.topology_names(topologies, faults)
    traffic_names = naming.traffic_names(traffic, faults)
    checks.check_settings(settings, list(names.values()), faults)
    traffic = checks.readable_traffic(traffic, faults)
    surveyor = Surveyor(settings, traffic, faults)
    sketches = {}
    for subject in _subjects(topologies, names, surveyor, faults):
        with faults.at("topologies", subject.index):
            sketches[subject] = sketch(subject, seeds_of(subject, settings, 1))
    checks.check_trials(sketches, settings, traffic, faults)
    return sketches, traffic_names


def seeds_of(subject: Subject, settings: Settings, repetition: int) -> dict[str, int]:
    """Only those that its network depends on."""
    own = subject.entry.seed
    return {
        purpose: seed_for(settings, purpose, repetition)
        if own is None or purpose == "delays"
        else own
        for purpose in subject.purposes
    }


def _subjects(
    topologies: Mapping[int, AnyEntry], names: Mapping[int, str], surveyor: Surveyor, faults: Faults
) -> Iterator[Subject]:
    for index, entry in topologies.items():
        by_size = {s.nodes: s for s in subjects_of(index, names[index], entry, surveyor, faults)}
        yield from by_size.values()
