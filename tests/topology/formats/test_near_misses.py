"""Files that could be taken for another graph than the one that they mean."""

import pytest

from testbed import InputError

PATH = [("a", "b", 1.0), ("b", "c", 2.0)]


@pytest.mark.parametrize("mark", ["--", "-", "->", "<->", "\u2192"])
def test_a_mark_between_two_nodes_is_not_taken_for_a_node(read, mark):
    with pytest.raises(InputError, match=r"t\.txt:1, column 2: .* is no name"):
        read("t.txt", f"a {mark} b\nb {mark} c\nc {mark} d\n")


def test_a_row_of_counts_is_not_taken_for_a_link(read):
    with pytest.raises(InputError, match=r"t\.edges:1: .* count the nodes and the links"):
        read("t.edges", "4 6\n1 2\n1 3\n1 4\n2 3\n2 4\n3 4\n")
    assert len(read("ring.edges", "4 3\n3 2\n2 1\n1 4\n").links) == 4


@pytest.mark.parametrize("labels", [["10", "20", "30"], ["1.1", "1.2", "2.1"]])
@pytest.mark.parametrize("diagonal", ["", "0"])
def test_numeric_labels_are_not_taken_for_delays(read, delays, labels, diagonal):
    a, b, c = labels
    rows = f"{a},{b},{c}\n{a},{diagonal},1,\n{b},1,{diagonal},2\n{c},,2,{diagonal}\n"
    with pytest.raises(InputError, match="put 0 here, or a word"):
        read("t.csv", f",{rows}")
    assert delays(read("t.csv", f"site,{rows}")) == [(a, b, 1), (b, c, 2)]
    assert delays(read("t.csv", f"{a},{b},{c}\n0,1,0\n1,0,2\n0,2,0\n")) == [(a, b, 1), (b, c, 2)]


@pytest.mark.parametrize("text", [",,,\n0,,,\n1,0,,\n1,1,0,", "a\nb,0\nc,1,0\nd,1,1,0"])
def test_a_triangle_does_not_lose_its_empty_first_row(read, text):
    with pytest.raises(InputError, match=r"t\.csv:2: the line above .* first site's row"):
        read("t.csv", text)


def test_a_matrix_of_the_nodes_u_to_x_is_no_list_of_pairs(read, delays):
    topology = read("t.csv", "u,v,w,x\n0,1,0,0\n1,0,2,0\n0,2,0,3\n0,0,3,0\n")
    assert delays(topology) == [("u", "v", 1), ("v", "w", 2), ("w", "x", 3)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.dot", 'graph { a -- b [label="1 MS"]; b -- c [delay=2]; a -- c [style=invis] }'),
        ("t.dot", "graph { subgraph s { a } subgraph s {} -- b [delay=1]; b -- c [delay=2] }"),
        (
            "t.json",
            '{"links": [{"source": "a", "target": "b", "properties": {"delay": 1}},'
            '{"source": "b", "target": "c", "attributes": {"delay": 2}}]}',
        ),
        (
            "t.graphml",
            '<graphml><key id="d" for="edge" attr.name="delay"/>'
            '<key id="d" for="node" attr.name="hosts"/><graph edgedefault="directed">'
            '<node id="a"><graph edgedefault="undirected"/></node><node id="b"/><node id="c"/>'
            '<edge source="a" target="b"><data key="d">1</data></edge>'
            '<edge source="b" target="a"><data key="d">1</data></edge>'
            '<edge source="b" target="c"><data key="d">2</data></edge></graph></graphml>',
        ),
    ],
)
def test_rarer_forms(read, delays, name, text):
    assert delays(read(name, text)) == PATH


@pytest.mark.parametrize("column", ["Bandwidth (MBps)", "Loss probability", "queue_ms"])
def test_a_column_that_is_left_out_gets_a_note(read, column):
    topology = read("t.csv", f"source,target,delay,{column},Load (Gbps)\na,b,1,4,2\n")
    (link,), (note,) = topology.links, topology.notes
    assert (link.bandwidth_mbps, link.loss_pct, link.queue) == (None, None, None)
    assert note.startswith(f"Not read: {column}.")


def test_a_rate_as_iperf_prints_it(read):
    topology = read("t.csv", "source,target,Capacity (Gbits/sec)\na,b,4\n")
    assert topology.links[0].bandwidth_mbps == 4000
