"""Writes the files that benchmarks/commands.py works on, into the folder given."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml

import testbed
from testbed.designers import weaver
from testbed.emulation import session
from testbed.machines.vm import EmbeddedVm
from tests.simulated import measurement

GROUND = {"machine": "vm", "delays": {"uniform": [1, 10]}}
TRAFFIC = [{"probe": "ping"}, {"probe": "ditg"}]
JELLYFISH = {"generator": "jellyfish", "placement": "random"}
rng = np.random.default_rng(0)


def save(name: str, keys: dict[str, object]) -> None:
    Path(f"{name}.yaml").write_text(yaml.safe_dump(keys))


def network(nodes: int) -> None:
    graph = testbed.generate("jellyfish", nodes=nodes)
    links = tuple(replace(link, delay_ms=rng.uniform(1, 10)) for link in graph.links)
    testbed.write_topology(replace(graph, links=links), f"net-{nodes}.graphml")


def problem(sites: int) -> None:
    delays = np.triu(rng.uniform(1, 10, (sites, sites)), 1)
    np.savetxt(f"delays-{sites}.csv", delays + delays.T, "%.3f", ",")
    save(
        f"problem-{sites}", {"delays": f"delays-{sites}.csv", "demand": "uniform", "max_degree": 4}
    )


def requirement(services: int) -> None:
    """A tree of services, in the shipped catalogue's two zones."""
    components = {f"s{i}": {"cpu": int(rng.choice([1, 2, 4]))} for i in range(services)}
    relations = [
        {"source": f"s{i}", "target": f"s{rng.integers(i)}", "bandwidth": "5Mbit"}
        for i in range(1, services)
    ]
    save(f"services-{services}", {"components": components, "relations": relations})
    asked = weaver.read_requirement(f"services-{services}.yaml")[0]
    weaver.write_configuration(
        weaver.weave(asked, guide="cheapest"), Path(f"solved-{services}.yaml")
    )


def invented(machine, topology, root, settings, workloads, progress):
    names = [node.name for node in topology.nodes]
    pairs = [(name, names[root]) for name in names if name != names[root]]
    for _ in workloads:
        yield measurement(pairs, rng.uniform(5, 20, len(pairs)))


def finished_campaign(topologies: int) -> None:
    """Ten trials for each topology, with invented results."""
    entries = [JELLYFISH | {"name": f"net {number}"} for number in range(topologies)]
    name = f"trials-{10 * topologies}"
    save(name, GROUND | {"nodes": 16, "repetitions": 5, "topologies": entries, "traffic": TRAFFIC})
    with patch.object(session, "measure", invented), patch.object(EmbeddedVm, "prepare"):
        assert testbed.run(f"{name}.yaml", f"finished-{10 * topologies}", jobs=1, quiet=True).ok


def main() -> None:
    os.chdir(sys.argv[1])
    mixed = [{"generator": name} for name in ("torus", "jellyfish", "min-hops")]
    mixed.append({"designer": "mov-ppo", "max_degree": 4})
    for scale in 1, 10:
        network(8 * scale)
        network(200 * scale)
        problem(32 * scale)
        requirement(10 * scale)
        finished_campaign(4 * scale)
        keys = {"nodes": 16 * scale, "repetitions": 5, "topologies": mixed, "traffic": TRAFFIC}
        save(f"nodes-{16 * scale}", GROUND | keys)
        keys = {"nodes": 8 * scale, "topologies": [JELLYFISH], "traffic": TRAFFIC[:1]}
        save(f"one-{8 * scale}", GROUND | keys)


if __name__ == "__main__":
    main()
