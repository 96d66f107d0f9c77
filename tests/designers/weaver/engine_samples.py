"""Small catalogues and requirements for the engine's tests."""

from pathlib import Path

from testbed.designers.weaver.catalogue import parse_catalogue
from testbed.designers.weaver.requirement import parse_requirement
from testbed.inputs.documents import Document
from testbed.inputs.yaml_tree import parse_yaml

# Has no kind, attribute or rule in common with the shipped catalogue.
PACKING = """
separable: true
components:
  parcel:
    requestable: true
    default: true
    attributes:
      weight: {type: number, required: true, sample: [2, 3, 5, 7]}
      care: {type: choice, of: [plain, fragile], sample: [plain, fragile]}
      crate: {type: reference, to: crate, internal: true}
  crate:
    attributes:
      load: {type: number, capacity: true}
rules:
  share:
    refines: parcel
    find: {box: crate}
    when: all(p.care == this.care for p in parcel if p.crate == box)
    take: {box.load: this.weight}
    set: {this.crate: box}
  open:
    refines: parcel
    add: {box: {kind: crate, set: {load: 10}}}
    take: {box.load: this.weight}
    cost: 1
    set: {this.crate: box}
"""


def document(text, name):
    data, lines = parse_yaml(text, name)
    return Document(data, Path(name), lines)


def catalogue(text):
    return parse_catalogue(document(text, "c.yaml"))


def requirement(text, rules=None):
    return parse_requirement(document(text, "r.yaml"), rules and catalogue(rules))
