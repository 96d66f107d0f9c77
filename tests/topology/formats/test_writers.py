import csv
import json
import random
from xml.etree import ElementTree

import networkx as nx
import pytest

from testbed import InputError, read_topology, write_topology
from testbed.topology.model import Link, Node, Topology

NAMES = ["a b", "$(x)", "=1+1", "'=x", "<b>", "../x", "Zürich", '"q"', "x\\", "p;q", "1,5", "#7"]
NAMES += [
    "-1",
    "@a",
    "007",
    "1.10",
    "None",
    "source",
    "target",
    "a",
    "A",
    "b",
    "ZÜRICH",
    "---",
    "x|y",
    "{}",
]


def random_topology(seed):
    rng = random.Random(seed)

    def maybe(value):
        return value if rng.random() < 0.5 else None

    n, placed, delayed = rng.randint(2, 9), rng.random() < 0.5, rng.random() < 0.8
    nodes = [
        Node(
            name,
            rng.choice([1, 1, 0, 3]),
            maybe(rng.randrange(99)),
            (rng.uniform(-180, 180), rng.uniform(-90, 90)) if placed and delayed else None,
            maybe(rng.randrange(3)),
        )
        for name in rng.sample(NAMES, n)
    ]
    pairs = [(rng.randrange(i), i) for i in range(1, n)]
    pairs += [sorted(rng.sample(range(n), 2)) for _ in range(rng.randrange(n))]
    rng.shuffle(pairs)
    links = [
        Link(
            *pair,
            rng.choice([0.0, 2.3e-5, 1.234, rng.uniform(0, 99)]) if delayed else None,
            *(maybe(value) for value in (1000.0, 0.5, 0.125, 20)),
            maybe(4.6) if delayed else None,
        )
        for pair in pairs
    ]
    notes = ('trimmed, "as" <asked>\\', "=x") if rng.random() < 0.5 else ()
    return Topology(tuple(nodes), tuple(links), placed and delayed and rng.random() < 0.5, notes)


@pytest.mark.parametrize("extension", ["graphml", "json", "csv", "dot"])
def test_topologies_read_back_whole(tmp_path, extension):
    for seed in range(100):
        topology, path = random_topology(seed), tmp_path / f"{seed}.{extension}"
        write_topology(topology, path)
        assert read_topology(path) == topology, seed


@pytest.fixture
def star():
    nodes = tuple(Node(name, site=i) for i, name in enumerate(NAMES))
    return Topology(nodes, tuple(Link(0, i, i / 2) for i in range(1, len(nodes))))


def test_networkx_reads_what_is_written(tmp_path, star):
    write_topology(star, tmp_path / "t.graphml")
    write_topology(star, tmp_path / "t.json")
    node_link = json.loads((tmp_path / "t.json").read_bytes())
    for graph in (
        nx.read_graphml(tmp_path / "t.graphml"),
        nx.node_link_graph(node_link, edges="edges"),
    ):
        assert list(graph) == NAMES
        assert graph.nodes["=1+1"] == {"hosts": 1, "site": 2}
        assert graph.edges["a b", "=1+1"] == {"delay_ms": 1.0}


def test_names_stay_text_in_spreadsheets_and_pictures(tmp_path, star):
    write_topology(star, tmp_path / "t.csv")
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[1]["target"] == "'=1+1"
    assert not any(row["target"][0] in "=+-@" for row in rows)
    write_topology(star, tmp_path / "t.svg")
    assert [text.text for text in ElementTree.parse(tmp_path / "t.svg").findall("{*}text")] == NAMES


def test_the_first_format_stays_readable_and_a_later_one_is_refused(read):
    text = """<graphml><key id="v" for="graph" attr.name="testbed_format"/>
        <graph edgedefault="undirected"><data key="v">1</data>
        <node id="a"><data key="hosts">0</data><data key="site">4</data></node><node id="b"/>
        <edge source="a" target="b"><data key="delay_ms">2.5</data></edge></graph></graphml>"""
    assert read("t.graphml", text) == Topology((Node("a", 0, 4), Node("b")), (Link(0, 1, 2.5),))
    with pytest.raises(InputError, match="upgrade"):
        read("t.graphml", text.replace(">1<", ">2<"))
