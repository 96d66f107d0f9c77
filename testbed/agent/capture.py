"""tcpdump on one host's link."""

import subprocess

from testbed.agent.network import BatchHost
from testbed.agent.system import SCRATCH, Breakdown

_CAPTURED_BYTES = 128


class Capture:
    def __init__(self, host: BatchHost) -> None:
        self._file = SCRATCH / f"{host.name}.pcap"
        command = ["tcpdump", "-n", "-Z", "root", "--immediate-mode", "--nano", "-B", "32768"]
        command += "-i", host.defaultIntf().name, "-s", str(_CAPTURED_BYTES), "-w", str(self._file)
        with host.entered():
            self._tcpdump = subprocess.Popen(command, stderr=subprocess.PIPE)
        assert self._tcpdump.stderr
        if b"listening on" not in (said := self._tcpdump.stderr.readline()):
            raise Breakdown(f"tcpdump failed: {said.decode(errors='replace')}")

    def stop(self) -> bytes:
        """The pcap file."""
        self._tcpdump.terminate()
        self._tcpdump.communicate()
        return self._file.read_bytes()
