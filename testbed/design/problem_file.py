"""Problem files, and the limits that they share with a campaign's designer entries."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from testbed.design.checking import impossible
from testbed.design.contract import Problem
from testbed.errors import InputError
from testbed.inputs.documents import Document, read_document
from testbed.inputs.spec import Spec, suggestion
from testbed.inputs.units import Seconds, Whole
from testbed.topology.demand import DemandSpec, demand_matrix
from testbed.topology.ground import Ground, GroundSpec, on_ground
from testbed.topology.model import Link, Node, Topology

Count = Annotated[Whole, Field(ge=1, lt=2**62)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]


class Limits(Spec):
    k: Count = Field(2, description="Still connected after any k-1 nodes fail.")
    max_degree: Count | None = Field(None, description="The most links at one node.")
    max_links: Count | None = Field(None, description="The most links in all.")
    seconds: Annotated[Seconds, Field(gt=0)] | None = Field(None, description="Time to design.")
    steps: Count | None = Field(None, description="A budget that gives the same design each time.")


class _RunSpec(Limits):
    seed: Seed = 0


SETTINGS = tuple(_RunSpec.model_fields)  # the keys that a caller may replace


class ProblemSpec(_RunSpec):
    delays: GroundSpec
    nodes: Count | None = None
    demand: DemandSpec = "root"
    root: str | None = Field(None, description="A site's name or row; the first by default.")


def load_problem(path: Path | str, **settings: Any) -> Problem:
    """Read a problem file or a folder with problem.yaml. `settings` replace its limits or seed."""
    return read_problem(Path(path), settings)[0]


def read_problem(path: Path, settings: Mapping[str, Any]) -> tuple[Problem, Ground]:
    document = read_document(path / "problem.yaml" if path.is_dir() else path)
    spec = document.validate(ProblemSpec)
    changes = Document(dict(settings)).validate(_RunSpec).model_dump(exclude_unset=True)
    if changes.keys() & {"seconds", "steps"}:
        changes = {"seconds": None, "steps": None} | changes  # a new budget replaces the old
    spec = spec.model_copy(update=changes)

    n = spec.nodes or spec.delays.sites
    if n is None:
        raise InputError(document.fault(["nodes"], "is missing; say how many, as in `nodes: 16`"))
    if reason := impossible(n, spec.k, spec.max_degree, spec.max_links):
        key = reason.split()[0]
        line = document.line([key if key in Limits.model_fields else "nodes"])
        raise InputError(f"{document.path}:{line}: no design is possible: {reason}")
    ground = spec.delays.draw(n, spec.seed)
    demand = demand_matrix(spec.demand, n, _root(spec, ground, document), spec.delays.labels)
    limits = {key: getattr(spec, key) for key in SETTINGS}
    return Problem(ground.delays_ms, demand, **limits), ground


def as_topology(edges: tuple[tuple[int, int], ...], ground: Ground) -> Topology:
    """A design with its sites' names and delays."""
    nodes = tuple(map(Node, _names(ground)))
    bare = Topology(nodes, tuple(Link(a, b) for a, b in edges))
    return on_ground(bare, ground, range(len(nodes)))


def _names(ground: Ground) -> list[str]:
    return list(ground.names or map(str, range(len(ground.delays_ms))))


def _root(spec: ProblemSpec, ground: Ground, document: Document) -> int:
    if spec.root is None:
        return 0
    names = _names(ground)
    if spec.demand != "root":
        raise InputError(document.fault(["root"], "has no effect unless `demand: root`; remove it"))
    for labels in (names, list(map(str, range(len(names))))):
        if spec.root in labels:
            return labels.index(spec.root)
    raise InputError(document.fault(["root"], f"is no site; {suggestion(spec.root, names)}"))
