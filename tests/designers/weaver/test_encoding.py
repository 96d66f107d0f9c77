import numpy as np
import pytest

from testbed.designers.weaver.catalogue import load_catalogue
from testbed.designers.weaver.configuration import history
from testbed.designers.weaver.encoding import Encoder
from testbed.designers.weaver.generator import plant
from testbed.designers.weaver.state import advance, start
from tests.designers.weaver.engine_samples import PACKING, catalogue, requirement


def named(names, row):
    return {name: pytest.approx(value) for name, value in zip(names, row, strict=True) if value}


def test_a_candidate_shows_that_it_parts_the_ends_of_a_tight_flow():
    wanted = requirement("""
budget: 100
components: {a: {cpu: 2, memory: 4}, b: {zone: west}}
relations: [{source: a, target: b, delay: 2ms, bandwidth: 50}]
""")
    encoder = Encoder(wanted.catalogue)
    in_east, in_west = advance(start(wanted))[1][:2]
    for state, same in ((in_east, -1), (in_west, 1)):
        graphs = encoder([state])
        [flow] = np.flatnonzero(graphs.edges[:, encoder.edge_names.index("flow")])
        assert named(encoder.edge_names, graphs.edges[flow]) == {
            "abstract": 1,
            "flow": 1,
            "delay": 0.5,
            "bandwidth": 0.5,
            "same zone": same,
            "same service": -1,
        }
        assert named(encoder.node_names, graphs.nodes[graphs.senders[flow]]) == {
            "abstract": 1,
            "touched": 1,
            "vm": 1,
            "cpu": 2 / 8,
            "memory": 4 / 28,
            "delay": 0.5 / 2.5,
        }
        whole = named(encoder.global_names, graphs.globals[0])
        assert whole["budget used"] == state.cost / 100


@pytest.mark.parametrize("rules", [load_catalogue(), catalogue(PACKING)], ids=repr)
def test_a_batch_is_its_graphs_side_by_side(rules):
    encoder = Encoder(rules)
    states = [state for size in (2, 6) for step in history(plant(rules, size, 0)) for state in step]
    batch = encoder(states)
    for array, width in zip(batch, ("node", "edge", "global"), strict=False):
        assert array.shape[1] == getattr(encoder, f"{width}_width")
        assert array.dtype == np.float32
        assert np.abs(array).max() <= 1
    for number, state in enumerate(states):
        alone = encoder([state])
        nodes = slice(*batch.node_offsets[number : number + 2])
        edges = slice(*batch.edge_offsets[number : number + 2])
        assert np.array_equal(batch.nodes[nodes], alone.nodes)
        assert np.array_equal(batch.edges[edges], alone.edges)
        assert np.array_equal(batch.globals[number], alone.globals[0])
        assert np.array_equal(batch.senders[edges] - nodes.start, alone.senders)
        assert np.array_equal(batch.receivers[edges] - nodes.start, alone.receivers)


def test_features_come_from_the_catalogue():
    encoder = Encoder(catalogue(PACKING))
    assert encoder.node_names[2:] == [
        *("parcel", "crate", "weight", "care=plain", "care=fragile", "free_load")
    ]
    assert encoder.edge_names[2:] == ["same crate", "to crate"]


def test_routed_flows_are_left_out():
    solution = plant(load_catalogue(), 4, 0)
    encoder = Encoder(load_catalogue())
    kinds = dict(zip(encoder.edge_names, encoder([solution]).edges.sum(axis=0), strict=True))
    links = solution.members[load_catalogue().layout.numbers["link"]]
    assert (kinds["tcp"], kinds["connection"], kinds["link"]) == (0, 0, len(links))
