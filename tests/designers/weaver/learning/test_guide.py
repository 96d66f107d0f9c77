from testbed.designers.weaver.catalogue import load_catalogue
from testbed.designers.weaver.checker import check
from testbed.designers.weaver.generator import generate
from testbed.designers.weaver.learning.weights import load_guide
from testbed.designers.weaver.search import Cheapest, search
from tests.designers.weaver.engine_samples import requirement


def test_the_shipped_weights_solve_what_cheapest_first_cannot():
    guide = load_guide(load_catalogue())
    unseen = [generate(load_catalogue(), 8, seed) for seed in range(12)]
    learned = [search(each, guide, max_steps=1500) for each in unseen]
    solved = [(result, each) for result, each in zip(learned, unseen, strict=True) if result.state]
    assert len(solved) >= 11
    assert not any(check(result.configuration, each).breaches for result, each in solved)
    assert sum(bool(search(each, Cheapest(), max_steps=1500).state) for each in unseen) <= 8


def test_a_guide_that_has_been_used_searches_as_a_fresh_one():
    used = load_guide(load_catalogue())
    for seed in range(6):
        wanted = generate(load_catalogue(), 8, seed)
        again, fresh = (
            search(wanted, guide, max_steps=600) for guide in (used, load_guide(load_catalogue()))
        )
        assert (again.steps, again.configuration) == (fresh.steps, fresh.configuration)


def test_attempts_grow_until_everything_is_tried():
    impossible = requirement("""
budget: 300
components: {a: {zone: east}, b: {zone: west}}
relations: [{source: a, target: b, delay: 1ms}]
""")
    result = search(impossible, load_guide(load_catalogue()))
    assert result.outcome == "exhausted"
    assert result.steps > search(impossible).steps


def test_a_short_requirement_with_a_long_solution_is_solved():
    replicated = requirement("components: {web: {replicas: 40, zone: east}}")
    result = search(replicated, load_guide(load_catalogue()))
    assert result.state.depth > 120
    assert result.steps < 4 * result.state.depth
