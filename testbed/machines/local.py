"""This computer's own kernel."""

import os
import shutil
import subprocess
import sys

from testbed.errors import MachineError
from testbed.machines.real import RealMachine


class LocalMachine(RealMachine):
    name = "local"

    def shell(self) -> list[str]:
        if sys.platform != "linux":
            raise MachineError("local needs Linux; use `machine: vagrant` or `machine: vm`")
        return ["sh"]

    def unlock(self) -> None:
        """sudo remembers the password for this terminal."""
        may_ask = os.geteuid() != 0 and os.isatty(0) and shutil.which("sudo")
        if may_ask and subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode:
            subprocess.run(["sudo", "-v"])

    def remedy(self, complaint: str) -> str:
        return "It needs root: run this at a terminal, where sudo can ask, or use `machine: vm`."
