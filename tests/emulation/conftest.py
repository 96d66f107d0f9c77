import pytest

from testbed.topology.model import Link, Node, Topology


@pytest.fixture
def network():
    """A topology from (a, b, delay_ms) triples, its nodes named n0, n1 and so on."""

    def build(triples, hosts=1, **keys):
        count = 1 + max(max(a, b) for a, b, _ in triples)
        nodes = tuple(Node(f"n{index}", hosts) for index in range(count))
        return Topology(nodes, tuple(Link(*triple, **keys) for triple in triples))

    return build
