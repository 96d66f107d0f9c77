import pytest

from testbed import InputError
from testbed.topology.ground import labelled_sites, numbered_sites
from testbed.topology.standalone import generate_file

LABELS = "Oslo", "Bern", "Riga"


def test_nodes_find_their_labels_in_any_case_or_have_none():
    assert labelled_sites(["RIGA", "oslo"], LABELS) == [2, 0]
    assert labelled_sites(["a", "b"], LABELS) is labelled_sites(["a"], None) is None


@pytest.mark.parametrize(
    ("names", "stray"), [(["oslo", "Bernn"], "Bernn"), (["Oslo", "oslo"], "oslo")]
)
def test_a_name_without_a_site_of_its_own_is_an_error(names, stray):
    with pytest.raises(InputError, match=f"'{stray}' is no site; did you mean"):
        labelled_sites(names, LABELS)


def test_numbers_count_from_0_or_else_from_1():
    assert numbered_sites(["2", "1"], 3) == [2, 1]
    assert numbered_sites(["3", "1"], 3) == [2, 0]
    assert numbered_sites(["3", "0"], 3) is None


def test_a_generated_topology_is_placed_even_if_the_sites_are_numbered(tmp_path):
    (tmp_path / "d.csv").write_text("site,0,1,2\n0,0,9,1\n1,9,0,1\n2,1,1,0")
    line = generate_file("line", {"nodes": 3, "delays": f"{tmp_path}/d.csv"}, tmp_path / "t.json")
    assert [link.delay_ms for link in line.links] == [1, 1]
