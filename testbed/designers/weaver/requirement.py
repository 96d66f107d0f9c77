"""A requirement: the components and relations that a user asks for, and a budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed import InputError
from testbed.designers.weaver.catalogue import Catalogue, load_catalogue
from testbed.designers.weaver.parts import Part, PartReader
from testbed.designers.weaver.schema import MAX_PARTS, RequirementFile
from testbed.inputs.documents import Document, read_document


@dataclass(frozen=True)
class Requirement:
    name: str
    catalogue: Catalogue
    parts: tuple[Part, ...]  # those that the catalogue gives come first
    budget: float = math.inf
    fabric: Mapping[str, Any] | None = None
    frame: int = 0  # bytes; each link of a route adds the time to send so many

    def to_data(self) -> dict[str, Any]:
        """As in a file, less the catalogue, the parts that it gives and the default values."""
        layout = self.catalogue.layout
        data: dict[str, Any] = {"format": 1, "name": self.name}
        if self.budget < math.inf:
            data["budget"] = self.budget
        data |= {"frame": self.frame, "components": {}, "relations": []}
        given = {part.kind for part in self.catalogue.given}
        given -= {part.kind for part in self.parts if part not in self.catalogue.given}
        given -= {part.kind for part in self.catalogue.given if part not in self.parts}
        for part in self.parts:
            if part.kind in given:
                continue
            entry = {"kind": part.kind} | {
                key: value
                for key, value in part.attributes.items()
                if value != layout.initial[part.kind][key]
                or layout.attributes[part.kind][key].required
            }
            if part.kind in layout.file.relations:
                data["relations"].append(entry)
            else:
                data["components"][part.name] = entry
        return data if self.fabric is None else data | {"fabric": dict(self.fabric)}


def load_requirement(path: Path | str, catalogue: Catalogue | None = None) -> Requirement:
    return parse_requirement(read_document(path), catalogue)


def parse_requirement(document: Document, catalogue: Catalogue | None = None) -> Requirement:
    """A catalogue passed here takes the place of the one that the document names."""
    file = document.validate(RequirementFile)
    if catalogue is None:
        if file.catalogue and not file.catalogue.is_file():
            message = "no such file; give a path, or remove the key for the shipped catalogue"
            raise InputError(document.fault(["catalogue"], message))
        catalogue = load_catalogue(file.catalogue)
    reader = PartReader(catalogue.layout, document)
    reader.read_components(file.components, "components")
    reader.read_relations(file.relations or [])
    kinds = {part.kind for part in reader.parts.values()}
    given = [part for part in catalogue.given if part.kind not in kinds]
    for part in given:
        if part.name in reader.parts:
            message = f"the catalogue gives a {part.kind} of this name; choose another"
            reader.faults.append((reader.places[part.name], message))
        for name in _given_references(catalogue, part) - {other.name for other in given}:
            message = f"the catalogue's {part.name} refers to its {name}; name your own {part.kind}"
            reader.faults.append((("components",), message))
    if len(given) + len(reader.parts) > MAX_PARTS:
        reader.faults.append((("components",), f"more than the limit of {MAX_PARTS:,} parts"))
    if faults := reader.messages(given):
        raise InputError(*faults)
    name = file.name or (document.path.stem if document.path else "requirement")
    budget = math.inf if file.budget is None else file.budget
    parts = (*given, *reader.parts.values())
    return Requirement(name, catalogue, parts, budget, file.fabric, file.frame)


def _given_references(catalogue: Catalogue, part: Part) -> set[str]:
    attributes = catalogue.layout.attributes[part.kind]
    return {value for key, value in part.attributes.items() if attributes[key].to and value}
