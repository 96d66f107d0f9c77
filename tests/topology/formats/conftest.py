import pytest

from testbed import read_topology


@pytest.fixture
def read(tmp_path):
    """Reads text as the topology file of that name."""

    def read(name, text, **options):
        (tmp_path / name.partition(":")[0]).write_bytes(text.encode())
        return read_topology(tmp_path / name, **options)

    return read


@pytest.fixture
def delays():
    """A topology's links as sorted (name, name, delay)."""

    def delays(topology):
        names = [node.name for node in topology.nodes]
        return sorted((*sorted((names[k.a], names[k.b])), k.delay_ms) for k in topology.links)

    return delays
