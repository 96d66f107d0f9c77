"""From a campaign's `machine:` to a Machine."""

from testbed.machines.base import Machine
from testbed.machines.vm import EmbeddedVm


def check_machine(text: str) -> str | None:
    """What is wrong with this name of a machine, if anything."""
    return None if text in ("auto", "vm") else "choose from auto, vm"


def choose(text: str) -> Machine:
    return EmbeddedVm()
