"""The alternative: a careful Mininet script, with TCLink, Open vSwitch, ping and D-ITG.

It installs only the routes that it needs, with no controller, warms them, and runs flows together.
"""

import json
import re
import struct
import subprocess
import sys
import time
from pathlib import Path

from mininet.link import Link, TCLink
from mininet.net import Mininet
from mininet.node import OVSSwitch
from mininet.topo import Topo


class Network(Topo):
    def build(self, switches, links):
        for node in range(switches):
            self.addLink(self.addSwitch(f"s{node + 1}"), self.addHost(f"h{node + 1}"), cls=Link)
        for a, b, delay_ms in links:
            self.addLink(f"s{a + 1}", f"s{b + 1}", cls=TCLink, delay=f"{delay_ms}ms")


def route(net, paths):
    rules = {}
    for path in paths:
        switches = [net[f"s{node + 1}"] for node in path]
        for way, node in (switches, path[-1]), (switches[::-1], path[0]):
            host = net[f"h{node + 1}"]
            for switch, onward in zip(way, [*way[1:], host], strict=True):
                port = switch.ports[switch.connectionsTo(onward)[0][0]]
                rule = f"ip,nw_dst={host.IP()},actions=output:{port}"
                rules.setdefault(switch.name, set()).add(rule)
        ends = [net[f"h{node + 1}"] for node in (path[0], path[-1])]
        for host, other in ends, ends[::-1]:
            host.setARP(other.IP(), other.MAC())
    for name, lines in rules.items():
        subprocess.run(["ovs-ofctl", "add-flows", name, "-"], input="\n".join(lines), text=True)


def ping(senders, root, count):
    running = [host.popen(f"ping -n -c {count} -i 0.03 {root.IP()}") for host in senders]
    outputs = [process.communicate()[0].decode() for process in running]
    return [[float(ms) / 2 for ms in re.findall(r"time=([\d.]+)", text)] for text in outputs]


def ditg(senders, root, seconds):
    ports = range(10_000, 10_000 + len(senders))
    receivers = [root.popen(f"ITGRecv -Sp {port + 1000} -l log{port}") for port in ports]
    for receiver in receivers:
        while b"Ctrl-C" not in receiver.stdout.readline():
            pass
    keys = f"-T UDP -a {root.IP()} -C 10 -c 512 -t {seconds * 1000}"
    running = [
        host.popen(f"ITGSend {keys} -rp {port} -Sdp {port + 1000}")
        for host, port in zip(senders, ports, strict=True)
    ]
    for process in running:
        process.wait()
    for receiver in receivers:
        receiver.terminate()
    logs = [struct.iter_unpack("<9I92xdd", Path(f"log{port}").read_bytes()) for port in ports]
    return [[1000 * ((record[-1] - record[-2]) % 60) for record in log] for log in logs]


def trial(job):
    started = time.monotonic()
    topo = Network(job["switches"], job["links"])
    net = Mininet(topo, switch=OVSSwitch, controller=None, autoSetMacs=True)
    net.start()
    route(net, job["paths"])
    senders, root = [net[f"h{path[0] + 1}"] for path in job["paths"]], net["h1"]
    ping(senders, root, 1)
    delays = [ping(senders, root, 5), ditg(senders, root, job["ditg"])] if job["ditg"] else []
    net.stop()
    errors = sorted(
        abs(delay_ms - predicted_ms)
        for probe in delays
        for flow, predicted_ms in zip(probe, job["predicted"], strict=True)
        for delay_ms in flow
    )
    p99 = errors[int(0.99 * len(errors))] if errors else None
    return {"seconds": time.monotonic() - started, "p99_ms": p99}


print(
    "RESULTS", json.dumps([trial(job) for job in json.loads(Path(sys.argv[1]).read_text())]), "END"
)
