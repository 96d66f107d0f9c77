"""From a campaign's `machine:` to a Machine."""

import sys
from collections.abc import Callable

from testbed.errors import InputError, MachineError
from testbed.machines.base import Machine
from testbed.machines.local import LocalMachine
from testbed.machines.ssh import SshMachine
from testbed.machines.vagrant import VagrantMachine
from testbed.machines.vm import EmbeddedVm


def _automatic() -> Machine:
    if (vagrant := VagrantMachine()).exists():
        try:
            vagrant.destination()
        except MachineError as error:
            print(f"Taking the embedded VM: {error}", file=sys.stderr)
        else:
            print("Taking the running Vagrant VM, which is on a real clock.", file=sys.stderr)
            return vagrant
    return EmbeddedVm()


_NAMED: dict[str, Callable[[], Machine]] = {
    "auto": _automatic,
    "vm": EmbeddedVm,
    "vagrant": VagrantMachine,
    "local": LocalMachine,
}


def check_machine(text: str) -> str | None:
    """What is wrong with this name of a machine, if anything. Nothing is started or reached."""
    if text.lower() in _NAMED:
        return None
    if not text.lower().startswith("ssh:"):
        return f"choose from {', '.join(_NAMED)}, or name a host as ssh://user@host:port"
    try:
        SshMachine.from_url(text)
    except ValueError as error:
        return str(error)
    return None


def choose(text: str) -> Machine:
    if fault := check_machine(text):
        raise InputError(f"machine {text!r}: {fault}")
    make = _NAMED.get(text.lower())
    return make() if make else SshMachine.from_url(text)
