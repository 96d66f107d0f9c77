"""The probes. Each is a file with its options, its commands and its parser, and a line here.

This package runs in the machine too, so it needs only the standard library.
"""

from testbed.traffic.base import Probe
from testbed.traffic.ditg import Ditg
from testbed.traffic.iperf3 import Iperf3
from testbed.traffic.ping import Ping

PROBES: dict[str, type[Probe]] = {"ping": Ping, "ditg": Ditg, "iperf3": Iperf3}
