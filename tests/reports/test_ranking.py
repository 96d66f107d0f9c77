import numpy as np
import pandas as pd
import pytest
from scipy import stats

from testbed.reports.fairness import flags
from testbed.reports.ranking import compare
from testbed.reports.study import Network, Run, Study, Trial
from testbed.reports.table import Table
from testbed.reports.verdict import judge, what_varied

RUN = Run("run", 1, "virtual", "0", {})
GROUND = np.array([5.0, 9.0, 7.0, 12.0, 6.0])
NOISE = np.array([0.02, -0.01, 0.03, -0.02, 0.0])


def trials(name, values, *, loss=0.0, outcomes=None, error=0.0, links=9, flows=None, **labels):
    """One for each value, which is the delay and the throughput of both its flows."""
    made = []
    for index, value in enumerate(values):
        outcome = outcomes[index] if outcomes else "ok"
        columns = {"mean_ms": value, "throughput_mbps": value, "predicted_ms": value - error}
        table = pd.DataFrame(columns | {"loss_pct": loss} | (flows or {}), index=[0, 1])
        keys = {"run": RUN, "size": 4, "nodes": 4, "varied": ["delays"], "ground": f"g{index}"}
        keys |= {"flows": None if outcome in ("failed", "pending") else table, "outcome": outcome}
        keys |= {"traffic": "t", "probe": "ditg", "network": Network(4, links)}
        made.append(Trial(topology=name, label=name, repetition=index + 1, **keys | labels))
    return made


def ranked(*topologies):
    (comparison,) = compare(Study([RUN], [trial for some in topologies for trial in some]))
    return comparison


def ranks(comparison):
    return {entry.label: comparison.ranks.get(entry) for entry in comparison.entries}


def titles(comparison):
    return [flag.title for flag in flags(comparison)]


def test_pairing_finds_a_gap_that_the_ground_would_hide():
    slow, quick = GROUND + 0.5 + NOISE, GROUND
    comparison = ranked(trials("slow", slow, links=12), trials("quick", quick))
    assert stats.ttest_ind(slow, quick).pvalue > 0.5
    assert ranks(comparison) == {"quick": 1, "slow": 2}
    assert comparison.difference(*comparison.entries).p == pytest.approx(
        stats.ttest_rel(slow, quick).pvalue
    )
    assert str(judge(comparison)) == (
        "quick wins. Mean one-way delay: 7.80 ms (quick, ± 3.45 at 95%). Margin: 6.1% lower (than "
        "slow, by 0.504 ms). Certainty: p < 0.001 (5 repetitions, Holm-corrected). Cost: 9 links "
        "(3 fewer than slow)."
    )
    assert titles(comparison) == ["Unequal links"]


def test_runs_of_different_seeds_are_not_paired():
    other = Run("other", 2, "virtual", "0", {})
    comparison = ranked(trials("a", GROUND), trials("b", GROUND[:4] + 1, run=other))
    expected = stats.ttest_ind(GROUND, GROUND[:4] + 1, equal_var=False).pvalue
    assert comparison.difference(*comparison.entries).p == pytest.approx(expected)
    assert ranks(comparison) == {"a": 1, "b": 1}


def test_a_tie_is_called_a_tie():
    comparison = ranked(
        trials("a", GROUND), trials("b", GROUND + 20 * NOISE), trials("c", 2 + GROUND)
    )
    assert ranks(comparison) == {"a": 1, "b": 1, "c": 3}
    assert judge(comparison).headline == "A tie between a and b"
    a, b, c = comparison.entries
    assert [Table(comparison).versus(e, a)[-1].text for e in (a, b, c)] == [
        "baseline",
        "tie",
        "worse",
    ]


def test_nothing_shares_a_rank_with_one_that_beats_it():
    noisy = GROUND + 200 * NOISE - 1
    comparison = ranked(
        trials("noisy", noisy), trials("b", GROUND), trials("c", GROUND + 1 + NOISE)
    )
    assert ranks(comparison) == {"noisy": 1, "b": 1, "c": 3}


def test_equal_topologies_seldom_differ_however_many_there_are():
    rng = np.random.default_rng(0)
    draws = [[trials(str(i), GROUND + rng.normal(0, 1, 5)) for i in range(6)] for _ in range(60)]
    # Uncorrected, a third of these would show a difference.
    assert sum(len(ranked(*draw).leaders) < 6 for draw in draws) <= 6


def test_a_gap_within_the_emulators_error_is_a_tie():
    gap = 0.05 + NOISE / 100
    assert ranks(ranked(trials("a", GROUND), trials("b", GROUND + gap))) == {"a": 1, "b": 2}
    assert ranks(ranked(trials("a", GROUND), trials("b", GROUND + gap, error=0.06))) == {
        "a": 1,
        "b": 1,
    }


@pytest.mark.parametrize(("count", "varied"), [(5, []), (1, ["delays"])])
def test_no_claim_where_nothing_varied(count, varied):
    jitter = NOISE[:count]
    comparison = ranked(
        trials("a", 3 + jitter, varied=varied), trials("b", 4 - jitter, varied=varied)
    )
    a, b = comparison.entries
    assert judge(comparison).headline == "a is ahead, untested"
    assert np.isnan([a.margin("mean_ms"), comparison.difference(a, b).p]).all()
    assert "no interval and no test" in what_varied(comparison)


def test_a_fixed_topology_is_tested_as_a_constant():
    comparison = ranked(trials("file", [3.0] * 5, varied=[], ground="own"), trials("drawn", GROUND))
    assert comparison.difference(*comparison.entries).p == pytest.approx(
        stats.ttest_1samp(GROUND, 3).pvalue
    )
    assert "Unequal ground" in titles(comparison)
    assert "No interval for file" in what_varied(comparison)
    once = ranked(trials("file", [3.0], varied=[]), trials("drawn", GROUND))
    assert "(5 repetitions, Holm-corrected)" in str(judge(once))


@pytest.mark.parametrize("fault", ["unfaithful", "failed", "pending"])
@pytest.mark.parametrize("times", [1, 5])
def test_unsound_topologies_are_marked_and_not_ranked(fault, times):
    outcomes = [fault] * times + ["ok"] * (5 - times)
    comparison = ranked(trials("bad", GROUND / 9, outcomes=outcomes), trials("good", GROUND))
    assert ranks(comparison) == {"good": 1, "bad": None}
    assert comparison.entries[1].mark == (fault if times == 5 else f"1 of 5 {fault}")
    assert judge(comparison).headline == "good is the only topology that can be ranked"


def test_unfaithful_numbers_are_kept_out_of_a_sound_mean():
    outcomes = ["ok", "ok", "unfaithful"]
    comparison = ranked(trials("a", [1.0, 3.0, 500.0], outcomes=outcomes))
    assert comparison.entries[0].mean("mean_ms") == 2
    assert titles(comparison) == ["Repetitions missing"]


def test_no_winning_by_losing_slow_packets():
    comparison = ranked(
        trials("worst", GROUND / 4, loss=40),
        trials("lossy", GROUND / 2, loss=5),
        trials("whole", GROUND),
    )
    assert ranks(comparison) == {"whole": 1, "lossy": 2, "worst": 3}
    assert judge(comparison).headline == "whole ranks first: the others lost more packets"
    assert Table(comparison).versus(*comparison.entries[1::-1])[-1].text == "more loss"


def test_no_winning_by_cutting_off_a_light_flow():
    cut = {"mean_ms": [1.0, np.nan], "loss_pct": [0, 100], "asked_mbps": [999, 1]}
    comparison = ranked(trials("cut", GROUND, flows=cut), trials("whole", GROUND))
    assert ranks(comparison) == {"whole": 1, "cut": 2}
    assert "Silent flows" in titles(comparison)


def test_a_topology_that_delivered_nothing_has_no_delay_and_no_rank():
    comparison = ranked(trials("dead", [np.nan] * 2, loss=100))
    assert ranks(comparison) == {"dead": None}
    assert str(judge(comparison)) == "No ranking: no topology delivered anything."


def test_flows_weigh_by_the_rate_asked_of_them():
    flows = {"mean_ms": [1.0, 5.0], "asked_mbps": [3.0, 1.0], "outage_ms": [0.0, 80.0]}
    (entry,) = ranked(trials("a", [1.0], flows=flows)).entries
    assert [entry.mean(m) for m in ("mean_ms", "asked_mbps", "outage_ms")] == [2, 2, 80]


def test_bulk_transfers_rank_by_throughput():
    comparison = ranked(
        trials("slow", GROUND, bulk=True), trials("fast", GROUND + 3 + NOISE, bulk=True)
    )
    assert ranks(comparison) == {"fast": 1, "slow": 2}
    assert Table(comparison).heading == "Throughput per flow (Mbit/s)"


def test_a_rate_that_was_not_reached_is_flagged():
    flows = {"asked_mbps": 10.0, "offered_mbps": 6.0}
    assert titles(ranked(trials("a", GROUND, flows=flows))) == ["Rate not reached"]


def test_a_topology_that_sizes_itself_joins_the_nearest_size():
    sized = [*trials("a", GROUND, size=8, nodes=8), *trials("a", GROUND, size=32, nodes=32)]
    small, large = compare(Study([RUN], [*sized, *trials("file", GROUND, size=None, nodes=11)]))
    assert (small.title, list(ranks(small))) == ("t, 8 to 11 nodes", ["a", "file"])
    assert (large.title, list(ranks(large))) == ("t, 32 nodes", ["a"])


def test_a_topology_planned_once_is_ranked_only_if_nothing_of_it_varies():
    rivals = trials("drawn", GROUND)
    assert ranks(ranked(rivals, trials("fixed", [1.0], varied=[]))) == {"fixed": 1, "drawn": 2}
    assert ranks(ranked(rivals, trials("lucky", [1.0]))) == {"drawn": 1, "lucky": None}


def test_flows_that_ran_in_waves_are_not_added_up():
    comparison = ranked(trials("split", [6.0], facts={"waves": 2.0}), trials("whole", [6.0]))
    assert [entry.mean("total_mbps") for entry in comparison.listed] == [6, 12]
    assert "Waves" in titles(comparison)


def test_noise_never_lifts_a_topology_above_one_with_a_better_mean():
    wild = trials("wild", GROUND + np.array([30, -4, 20, -3, 0]))
    comparison = ranked(trials("best", GROUND), trials("close", GROUND + 0.5 + NOISE), wild)
    assert ranks(comparison) == {"best": 1, "close": 2, "wild": 2}
    assert judge(comparison).headline == "best leads, but is not shown to beat wild"


@pytest.mark.parametrize(("seed", "gap"), [(1, 0), (2, 2.8)])
def test_a_run_of_one_repetition_is_one_draw_and_no_constant(seed, gap):
    once = Run("once", seed, "virtual", "0", {"repetitions": 1})
    comparison = ranked(trials("five", GROUND), trials("one", GROUND[:1], run=once, varied=[]))
    difference = comparison.difference(*comparison.listed)
    assert difference.mean == pytest.approx(gap) and np.isnan(difference.p)
    assert ("Unequal repetitions" in titles(comparison)) == (seed == RUN.seed)
