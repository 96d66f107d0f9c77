import pytest

from testbed.agent.plan import Shape
from testbed.agent.shaping import matches

SHAPE = Shape(delay_us=1500, jitter_us=0, loss_pct=2, bytes_per_s=1_250_000_000, queue=10)
DELAY = {"delay": {"delay": 0.001499, "jitter": 0}, "loss-random": {"loss": 0.02}}
RATE = {"limit": 11, "rate": {"rate": 1_250_000_000}}


def test_what_tc_reports_for_the_plan_is_accepted():
    assert matches(SHAPE, DELAY, RATE)


@pytest.mark.parametrize(
    ("delay", "rate"),
    [
        ({"loss-random": {"loss": 0.02}}, RATE),
        (DELAY | {"delay": {"delay": 0.00151}}, RATE),
        ({"delay": DELAY["delay"]}, RATE),
        (DELAY, None),
        (DELAY, RATE | {"limit": 1000}),
    ],
)
def test_a_setting_that_did_not_take_is_caught(delay, rate):
    assert not matches(SHAPE, delay, rate)
