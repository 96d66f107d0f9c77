"""How the agent gets onto a machine: as a zip on its standard input, so nothing is installed."""

import functools
import io
import zipfile
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Python imports from the zip in memory. In its namespace it is process 1.
_LOADER = """import os, sys
code, left = os.memfd_create("agent"), int(os.read(0, 8))
while left:
    left -= os.write(code, os.read(0, min(left, 65536)) or sys.exit("no agent arrived"))
sys.path.insert(0, f"/proc/1/fd/{code}")
from testbed.agent.main import main
main()
"""


def agent_command(virtual_time: bool = False) -> list[str]:
    """To be run as root, with `agent_code()` first on its standard input."""
    isolate = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    clock = ["--virtual-time"] if virtual_time else []
    return [*isolate, "/usr/bin/python3", "-I", "-B", "-c", _LOADER, *clock]


@functools.cache
def agent_code() -> bytes:
    sources = _PACKAGE / "__init__.py", *_PACKAGE.glob("agent/*.py"), *_PACKAGE.glob("traffic/*.py")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for source in sorted(sources):
            name = source.relative_to(_PACKAGE.parent).as_posix()
            archive.writestr(zipfile.ZipInfo(name), source.read_bytes())  # no date: a stable hash
    return b"%8d%s" % (packed.tell(), packed.getvalue())
