"""Published files, against values that were computed from them with networkx."""

import json
from importlib.resources import files

import networkx as nx
import pytest

from testbed import InputError, read_topology
from testbed.topology.graphs import to_networkx


@pytest.mark.parametrize(
    ("name", "nodes", "links", "pairs", "estimated"),
    [
        ("zoo/Abilene.graphml", 11, 14, 14, 0),
        ("zoo/Abilene.gml", 11, 14, 14, 0),
        ("zoo/Ai3.graphml", 10, 9, 9, 0),
        ("zoo/Oxford.gml", 20, 26, 26, 0),
        ("zoo/Heanet.gml", 7, 13, 11, 0),
        ("zoo/Geant2012.graphml", 40, 61, 61, 3),
        ("zoo/Interoute.graphml", 110, 156, 146, 14),
        ("zoo/Cogentco.graphml", 197, 245, 243, 11),
        ("zoo/Kdl.gml", 754, 899, 895, 28),
        ("topohub/topozoo_Abilene.json", 11, 14, 14, 0),
        ("topohub/gabriel_25_0.json", 25, 40, 40, 0),
    ],
)
def test_counts(shared, name, nodes, links, pairs, estimated):
    topology = read_topology(shared / "data" / name)
    assert (len({node.name for node in topology.nodes}), len(topology.links)) == (nodes, links)
    assert len(read_topology(shared / "data" / name, parallel="combine").links) == pairs
    marks = [note.split()[1] for note in topology.notes if note.startswith("Estimated")]
    assert marks == [str(estimated)] * bool(estimated)
    assert {link.delay_ms is None for link in topology.links} == {"Ai3" in name}


@pytest.mark.parametrize(
    ("name", "km"),
    [
        ("zoo/Abilene.graphml", 1145.84),
        ("zoo/Abilene.gml", 1145.84),
        ("topohub/topozoo_Abilene.json", 1146.16),
    ],
)
def test_new_york_to_chicago(shared, name, km):
    topology = read_topology(shared / "data" / name)
    link = to_networkx(topology).edges["New York", "Chicago"]
    assert (link["length_m"] / 1000, link["delay_ms"] * 200) == pytest.approx((km, km), abs=0.005)
    assert topology.geographic


def test_speeds_planes_and_components(shared):
    geant = read_topology(shared / "data/zoo/Geant2012.graphml")
    speeds = [link.bandwidth_mbps for link in geant.links if link.bandwidth_mbps]
    assert (len(speeds), min(speeds), max(speeds)) == (39, 155, 10_000)
    gabriel = read_topology(shared / "data/topohub/gabriel_25_0.json")
    assert sum(link.length_m for link in gabriel.links) == pytest.approx(3_461_330)
    assert not gabriel.geographic
    telekom = shared / "data/zoo/DeutscheTelekom.graphml"
    with pytest.raises(InputError, match="4 components of 30, 7, 1, 1 nodes"):
        read_topology(telekom)
    assert len(read_topology(telekom, largest_component=True).nodes) == 30


@pytest.mark.parametrize(("name", "hops"), [("n16d4", 230 / 120), ("w5h5d4", 709 / 300)])
def test_graph_golf(shared, name, hops):
    graph = to_networkx(read_topology(shared / f"data/graphgolf/{name}.random.edges"))
    assert nx.average_shortest_path_length(graph) == pytest.approx(hops)


def test_every_topohub_topology_loads():
    paths = sorted((files("topohub") / "data").rglob("*.json"))
    assert len(paths) > 500
    for path in paths:
        given, topology = json.loads(path.read_bytes()), read_topology(path)
        assert len({node.name for node in topology.nodes}) == len(given["nodes"]), path
        total_km = sum(edge["dist"] for edge in given["edges"])
        assert sum(link.delay_ms for link in topology.links) == pytest.approx(total_km / 200), path
