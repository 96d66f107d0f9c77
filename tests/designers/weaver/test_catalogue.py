import copy
import pickle
import random

import pytest

from testbed import InputError
from testbed.designers.weaver.catalogue import SHIPPED, load_catalogue, parse_catalogue
from testbed.designers.weaver.diagnosis import solve
from testbed.designers.weaver.requirement import parse_requirement
from testbed.designers.weaver.schema import CatalogueFile, RequirementFile
from testbed.designers.weaver.search import search
from testbed.inputs.documents import Document
from tests.designers.weaver.engine_samples import PACKING, catalogue, requirement

ONE = "components: {web: {cpu: 2, memory: 4}}"
ALONE = 10 + 70 + 20 + 5  # a shared VM, a small server, a small switch and copper


def cost(text, rules=None):
    return search(requirement(text, rules)).configuration.cost


def test_a_catalogue_of_other_kinds_needs_no_python():
    parcels = "components: {a: {weight: 6}, b: {weight: 4, care: Fragile}, c: {weight: 4}}"
    packed = search(requirement(parcels, PACKING)).configuration
    assert [packed[name].attributes["crate"] for name in "abc"] == ["crate-1", "crate-2", "crate-1"]
    assert [crate.attributes["free_load"] for crate in packed.of("crate")] == [0, 6]
    assert packed.cost == 2


def test_an_extension_changes_adds_and_removes_options():
    assert cost(ONE) == ALONE
    server = "extends: shipped\nrules: {new-server: {options: %s}}"
    assert cost(ONE, server % "{small: {cost: 60}}") == ALONE - 10
    assert cost(ONE, server % "{small: null}") == ALONE + 100
    tiny = "{tiny: {cpu: 2, memory: 4 GiB, bandwidth: 100Mbit, cost: 9}}"
    assert cost(ONE, server % tiny) == ALONE - 61
    assert cost(ONE) == ALONE


def test_an_extension_adds_a_kind_that_the_shipped_rules_then_refine():
    rules = """
extends: shipped
components:
  cache:
    requestable: true
    attributes: {size: {type: memory, default: 1GiB}}
rules:
  run-cache:
    refines: cache
    becomes: service
    set: {this.memory: 2 * this.size, this.replicas: 2, this.spread: server}
"""
    woven = search(requirement("components: {hot: {kind: cache, size: 3}}", rules)).configuration
    assert [
        (vm.name, vm.attributes["memory"], vm.attributes["server"]) for vm in woven.of("vm")
    ] == [
        ("hot-1", 6, "server-1"),
        ("hot-2", 6, "server-2"),
    ]


def test_files_extend_files_but_not_in_a_circle(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: shipped\nrules: {uplink: {cost: 2 * option.cost}}")
    (tmp_path / "b.yaml").write_text("extends: a.yaml")
    extended = load_catalogue(tmp_path / "b.yaml")
    assert (extended.name, extended.separable) == ("b", False)
    assert extended.files == (tmp_path / "b.yaml", tmp_path / "a.yaml", SHIPPED)
    assert pickle.loads(pickle.dumps(extended)).files == extended.files
    assert extended.rules["uplink"].cost == "2 * option.cost"
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    with pytest.raises(InputError, match="in a circle"):
        load_catalogue(tmp_path / "b.yaml")


def test_the_digest_follows_the_rules_and_not_the_samples():
    shipped = load_catalogue()
    resampled = "extends: shipped\ncomponents: {service: {attributes: {cpu: {sample: [1]}}}}"
    assert catalogue(resampled).digest == shipped.digest
    assert catalogue("extends: shipped\nrules: {use-tcp: {cost: 1}}").digest != shipped.digest
    assert pickle.loads(pickle.dumps(shipped)).digest == shipped.digest


def test_both_files_have_a_json_schema():
    assert "rules" in CatalogueFile.model_json_schema()["properties"]
    assert RequirementFile.model_json_schema()["required"] == ["components"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{refines: srever}", "unknown kind 'srever'; did you mean 'server'?"),
        ("{refines: vm, wen: x}", "did you mean 'when'?"),
        ("{refines: vm, when: this.cpus > 1}", "vm has no attribute 'cpus'; did you mean 'cpu'?"),
        ("{refines: vm, when: this.cpu = 1}", "is not an expression"),
        ("{refines: vm, when: this.delay < 1Gbit}", "mixes a bandwidth with a delay"),
        ("{refines: vm, when: this.zone == this.server}", "server can never be zone"),
        ("{refines: vm, when: this.zone > this.zone}", "a reference is used as a number"),
        ("{refines: service, when: this.spread == 'zones'}", "did you mean 'zone'?"),
        ("{refines: service, when: this.runs}", "rules cannot use the text"),
        ("{refines: vm, cost: 3 apples}", "expected a number"),
        ("{refines: vm, cost: option.cost}", "unknown name 'option.cost'"),
        ("{refines: vm, options: {a: {cots: 1}}}", "the rule never reads this"),
        ("{refines: vm, options: {a: {d: 1GB}}, set: {this.delay: option.d}}", "mixes a delay"),
        ("{refines: vm, take: {this.cpu: 1}}", "cpu is not a capacity"),
        ("{refines: server, set: {this.free_cpu: 1}}", "`take` cpu"),
        ("{refines: vm, set: {cpu: 1}}", "as in this.cpu"),
        ("{refines: vm, becomes: link}", "unknown kind 'link'"),
        ("{refines: vm, find: {this: vm}}", "is taken"),
        ("{refines: vm, add: {l: {kind: link, set: {source: this}}}}", "needs `target`"),
        ("{refines: tcp, route: {over: flow}}", "a capacity `bandwidth`"),
        ("{refines: vm, cost: len(this)}", "is not allowed"),
        ("{refines: vm, cost: 2 ** 8}", "is not allowed"),
        ("{refines: vm, cost: this.__class__}", "has no attribute"),
        ("{refines: vm, cost: %s1}" % ("-" * 40), "nested more than 30"),
        ("{refines: vm, cost: 1%s}" % ("+1" * 600), "longer than"),
    ],
)
def test_a_faulty_rule_is_named_with_its_line(rule, message):
    with pytest.raises(InputError) as caught:
        catalogue(f"extends: shipped\nrules:\n  mine: {rule}")
    assert str(caught.value).startswith("c.yaml:3: rules.mine")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ("cpu: {type: delay}", "is a number in service"),
        ("from: {type: flag}", "cannot be a name"),
        ("free_space: {type: number}", "reserved"),
        ("a: {type: reference}", "go together"),
        ("a: {type: reference, to: zones}", "did you mean 'zone'?"),
        ("a: {type: count, default: 1.5}", "whole number"),
        ("a: {type: count, least: 1}", "below `least`"),
        ("a: {type: delay, capacity: true, default: unlimited}", "finite number"),
        ("a: {type: delay, fit: {value: this}}", "mixes"),
    ],
)
def test_a_faulty_attribute_is_named_with_its_line(attribute, message):
    with pytest.raises(InputError) as caught:
        catalogue(f"extends: shipped\ncomponents:\n  disk:\n    attributes:\n      {attribute}")
    assert str(caught.value).startswith("c.yaml:5: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("7 % 4 + 6 / 4 - -1", 5.5),
        ("1 if 0.1ms + 0.2ms <= 300 us else 2", 1),
        ("ceil(this.weight / 2) + floor(1.9) + abs(1 - 3)", 5),
        ("min(4, this.weight, 9) * max(1e1, 2)", 30),
        ("sum(p.weight for p in parcel) + max(c.load for c in crate)", 3),
        ("1 + this.crate.load", 1),
        ("5 if this.crate == none and 1 < this.weight < unlimited else 6", 5),
        ("(this.care != 'fragile') + any(true for c in [crate, parcel])", 2),
        ("1GiB / 512MiB + 1Gbit / 1Mbit", 1002),
    ],
)
def test_expressions(expression, value):
    rules = PACKING.replace("cost: 1", f'cost: "{expression}"')
    assert cost("components: {a: {weight: 3}}", rules) == value


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("cost: 1", "cost: 1 / (this.weight - 3)"), "division by zero"),
        (("cost: 1", "cost: 1 - this.weight"), "the cost came to -2"),
        (("add: {", "add: {more: {kind: crate, times: 1e9}, "), "`times` came to"),
        (("add: {", "add: {more: {kind: parcel, times: 900, set: {weight: 11}}, "), None),
        (("add: {", "add: {more: {kind: parcel, times: 900, set: {weight: 9}}, "), "2,000 parts"),
    ],
)
def test_a_rule_that_fails_while_weaving_is_named(change, message):
    wanted = requirement("components: {a: {weight: 3}}", PACKING.replace(*change))
    if message is None:
        assert search(wanted).outcome == "exhausted"
        return
    with pytest.raises(InputError, match=rf"c\.yaml:\d+: rules\.open: .*{message}"):
        search(wanted)


def _places(value):
    keys = (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    )
    for key in keys:
        yield value, key
        yield from _places(value[key])


def test_a_damaged_catalogue_works_or_is_refused_in_words():
    draw = random.Random(0)
    strays = [None, True, -1, 0, 1e308, "", "vm", "this", "none", "1ms", "{}", [], {}, ["zone"]]
    wanted = {
        "components": {"a": {"replicas": 2, "protected": True}, "b": {"zone": "west"}},
        "relations": [{"source": "a", "target": "b"}],
    }
    refused = 0
    for _ in range(150):
        data = copy.deepcopy(load_catalogue().document.data)
        places = list(_places(data))
        (holder, key), (other, its_key) = draw.sample(places, 2)
        holder[key] = copy.deepcopy(draw.choice([draw.choice(strays), other[its_key]]))
        try:
            damaged = parse_catalogue(Document(data | {"separable": False}))
            solve(parse_requirement(Document(wanted), damaged), max_steps=60)[0].configuration  # noqa: B018
        except InputError:
            refused += 1
    assert 50 < refused < 150
