import pytest

from testbed import InputError
from testbed.designers.weaver.catalogue import SHIPPED, load_catalogue
from testbed.designers.weaver.generator import generate, plant
from testbed.designers.weaver.requirement import load_requirement
from testbed.designers.weaver.search import search
from testbed.designers.weaver.state import start
from tests.designers.weaver.engine_samples import PACKING, catalogue


@pytest.mark.parametrize("size", [1, 5, 20])
def test_the_size_is_the_number_of_services_and_the_seed_decides_the_rest(size):
    first, again, other = (generate(load_catalogue(), size, seed) for seed in (1, 1, 2))
    assert first == again
    assert first.parts != other.parts
    assert sum(part.kind == "service" for part in first.parts) == size
    assert plant(load_catalogue(), size, 1).solved


def test_the_test_question_is_the_generated_requirement_that_it_says():
    question = load_requirement(SHIPPED.with_name("question.yaml"))
    generated = generate(load_catalogue(), 5, 900062)
    assert (start(question).rows, question.budget) == (start(generated).rows, generated.budget)


def test_any_catalogue_gives_solvable_requirements():
    packing = catalogue(PACKING)
    assert {search(generate(packing, 6, seed)).outcome for seed in range(20)} == {"solved"}


@pytest.mark.parametrize(
    ("sample", "message"),
    [(", sample: [11]", "none of 200 requirements"), ("", r"c\.yaml:8: .*add `sample`")],
)
def test_samples_that_cannot_serve_are_named(sample, message):
    with pytest.raises(InputError, match=message):
        generate(catalogue(PACKING.replace(", sample: [2, 3, 5, 7]", sample)), 2, 0)
