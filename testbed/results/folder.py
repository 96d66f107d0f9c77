"""Reading a results folder. `results.writer` makes one.

manifest.json               the campaign and its trials
topologies/<name>.graphml   the first repetition's graphs
trials/<trial>/             a sound result: attempt.json, graph.graphml, flows.json, links.json,
                            packets.csv.gz, digest.json and files/
attempts/<trial>/<n>/       each failed or unfaithful attempt, laid out the same way
superseded/                 what an edit took out of the campaign; never reported
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import ValidationError

from testbed.errors import InputError
from testbed.results.record import FORMAT, KIND, Attempt, Manifest, Outcome, PlannedTrial, Record
from testbed.topology.model import Topology

if TYPE_CHECKING:
    import pandas as pd

MANIFEST = "manifest.json"
ATTEMPT = "attempt.json"
GRAPH = "graph.graphml"
FLOWS = "flows.json"
LINKS = "links.json"
PACKETS = "packets.csv.gz"
FILES = "files"
SUPERSEDED = "superseded"

_R = TypeVar("_R", bound=Record)


@dataclass(frozen=True)
class StoredTrial:
    """A planned trial and what became of it. Tables are as `emulation.measurement` describes.

    The graph and the tables are read on demand, and exist only if it is `measured`.
    """

    plan: PlannedTrial
    attempts: tuple[Attempt, ...]  # oldest first
    result: Attempt | None  # the sound attempt, else the last measured, else the last
    path: Path | None  # the folder of `result`

    @property
    def outcome(self) -> Outcome | Literal["pending"]:
        return self.result.outcome if self.result else "pending"

    @property
    def measured(self) -> bool:
        return self.outcome not in ("failed", "pending")

    @cached_property
    def topology(self) -> Topology:
        from testbed.topology.formats import read_topology

        return read_topology(self._file(GRAPH))

    def flows(self) -> "pd.DataFrame":
        return self._table(FLOWS)

    def links(self) -> "pd.DataFrame":
        return self._table(LINKS)

    def packets(self) -> "pd.DataFrame":
        import pandas as pd

        types = {"flow": int, "sent_s": float, "delay_ms": float, "size": int}
        with _reading(path := self._file(PACKETS)):
            return pd.read_csv(path, dtype=types)

    def _table(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        with _reading(path := self._file(name)):
            columns = dict(json.loads(path.read_bytes()))
            return pd.DataFrame({key: _column(cells) for key, cells in columns.items()}, copy=False)

    def _file(self, name: str) -> Path:
        if self.path is None or not self.measured:
            raise LookupError(f"trial {self.plan.folder} has no measurement")
        return self.path / name


@dataclass(frozen=True)
class StoredRun:
    path: Path
    manifest: Manifest
    trials: tuple[StoredTrial, ...]  # one for each of the manifest's, finished or not


def read_folder(path: Path | str) -> StoredRun:
    path = Path(path)
    manifest = read_manifest(path)
    return StoredRun(path, manifest, tuple(read_trial(path, plan) for plan in manifest.trials))


def read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        fields = None
    if not isinstance(fields, dict) or fields.get("kind") != KIND:
        raise InputError(
            f"{folder} is not a results folder: it has no {MANIFEST} written by `testbed run`. "
            "Name another folder."
        )
    if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
        raise InputError(
            f"{folder} is in results format {fields['format']} and this release reads up to "
            f"{FORMAT}. Upgrade testbed."
        )
    return _read(folder / MANIFEST, Manifest)


def read_trial(folder: Path, plan: PlannedTrial) -> StoredTrial:
    return _stored(plan, folder / "attempts" / plan.folder, folder / "trials" / plan.folder)


def find_trials(folder: Path, plans: Sequence[PlannedTrial]) -> dict[str, StoredTrial]:
    """By `PlannedTrial.folder`; also those stored under other labels, or as superseded."""
    unsound, sound = (
        {
            digest_of(path.name): path
            for parent in (folder / SUPERSEDED, folder)
            for path in (parent / kind).glob("*/")
        }
        for kind in ("attempts", "trials")
    )
    keys = {plan.folder: digest_of(plan.folder) for plan in plans}
    return {
        plan.folder: _stored(plan, unsound.get(keys[plan.folder]), sound.get(keys[plan.folder]))
        for plan in plans
    }


def digest_of(trial_folder: str) -> str:
    """The part of a trial's folder name that outlasts a change of its labels."""
    return trial_folder.rpartition("-")[2]


def numbered(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("*/") if path.name.isdecimal())
    return sorted(found, key=lambda path: int(path.name))


def _column(values: list[Any]) -> Any:
    """JSON has no NaN: a null is a number that was not measured."""
    import numpy as np

    if values and isinstance(values[0], str):
        return values
    return np.array(values, float if None in values else None)


def _stored(plan: PlannedTrial, unsound: Path | None, sound: Path | None) -> StoredTrial:
    paths = numbered(unsound) if unsound else []
    if sound and sound.is_dir():
        paths.append(sound)
    found = [(_read(path / ATTEMPT, Attempt), path) for path in paths]
    measured = [pair for pair in found if pair[0].outcome != "failed"]
    result, path = (measured or found)[-1] if found else (None, None)
    return StoredTrial(plan, tuple(attempt for attempt, _ in found), result, path)


def _read(path: Path, kind: type[_R]) -> _R:
    with _reading(path):
        return kind.model_validate_json(path.read_bytes())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, TypeError, ValueError, zlib.error) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(
            f"{path} is damaged ({cause}). Restore it, or delete {path.parent} and run again."
        ) from error
