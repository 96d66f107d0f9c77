"""The agent's life: get ready, build one network, and run rounds on it until the line closes."""

import fcntl
import os
import platform
import subprocess
import sys
import traceback
from contextlib import suppress

from testbed.agent import plan, system
from testbed.agent.line import Line
from testbed.agent.system import Breakdown, Unfit
from testbed.agent.wire import Message
from testbed.traffic.base import ProbeError

_PACKAGES = "d-itg", "iperf3", "iputils-ping", "mininet", "openvswitch-switch", "python3-os-ken"
_RNDRESEEDCRNG = 0x5207


def main() -> None:
    line = Line()
    try:
        _serve(line, virtual_time="--virtual-time" in sys.argv)
    except Exception as error:
        expected = isinstance(error, Unfit | Breakdown | ProbeError | OSError)
        text = str(error) if expected else traceback.format_exc()
        print(text, file=sys.stderr, flush=True)
        line.send(Message("unfit" if isinstance(error, Unfit) else "failed", text))
    finally:
        os._exit(0)


def _serve(line: Line, virtual_time: bool) -> None:
    system.prepare()
    try:
        from testbed.agent import network, shell
        from testbed.agent.controller import Controller
        from testbed.agent.rounds import Rounds
        from testbed.agent.switching import OpenVSwitch

        controller = Controller()
        line.open(virtual_time)
        system.await_turn(lambda: line.send(Message("waiting")))
        switching, net, facts = OpenVSwitch(), network.empty_network(), _facts()
        controller.ask("ready")
    except ImportError as error:
        raise Unfit(f"{error}; {system.REMEDY}") from None
    line.send(Message("ready", facts))
    if virtual_time:
        print(plan.READY, file=sys.stderr, flush=True)

    wanted = line.requests.get().body
    if virtual_time:
        _reseed_kernel(wanted["entropy"])
    controller.ask("network", wanted)
    network.build(net, wanted)
    line.send(Message("built"))

    def report(fraction: float) -> None:
        line.send(Message("progress", fraction))

    rounds = Rounds(net, wanted, (switching, controller), virtual_time, report)
    while (request := line.requests.get()).kind != "shell":
        if request.kind == "trace":
            line.send(Message("result", rounds.prepare(request.body)))
        else:
            line.send(rounds.run(request.body))
    rounds.prepare(request.body["round"])
    shell.interact(net, request.body["terminal"], line.requests.get, line.send)
    line.send(Message("left"))


def _facts() -> dict[str, str]:
    facts = {"kernel": platform.release()}
    with suppress(FileNotFoundError):
        query = ["dpkg-query", "--show", *_PACKAGES]
        listed = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
        facts.update(line.partition("\t")[::2] for line in listed)
    return facts


def _reseed_kernel(entropy: str) -> None:
    """Every start from the snapshot would otherwise draw the same losses and jitter."""
    with open("/dev/urandom", "wb", buffering=0) as pool:  # noqa: PTH123
        pool.write(entropy.encode())
        fcntl.ioctl(pool, _RNDRESEEDCRNG)
