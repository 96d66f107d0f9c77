"""What the probes' programs and the hosts' kernels would get wrong if left to themselves."""

import pytest

from testbed.emulation.session import Workload, measure
from testbed.emulation.spec import EmulationSpec, TrafficSpec
from testbed.errors import TrialError
from testbed.machines.vm import EmbeddedVm
from testbed.topology.model import Link, Node, Topology

pytestmark = pytest.mark.vm

PAYLOAD_SHARE = 1448 / 1514


def flows(entry, dilation="auto", **link):
    topology = Topology((Node("a"), Node("b")), (Link(0, 1, **link),))
    workload = Workload(TrafficSpec.model_validate(entry), seed=1)
    (result,) = measure(EmbeddedVm(), topology, 0, EmulationSpec(dilation=dilation), [workload])
    return result.flows


def test_data_that_waits_behind_a_lost_segment_counts_when_it_arrives():
    # Slow start overruns the queue, and the application reads nothing in the last half second.
    result = flows({"probe": "iperf3"}, delay_ms=5, bandwidth_mbps=10)
    assert result.throughput_mbps[0] == pytest.approx(10 * PAYLOAD_SHARE, rel=0.005)


def test_many_transfers_are_measured_over_the_same_time():
    entry = {"probe": "iperf3", "streams": 16, "omit": 0.25, "duration": 0.5}
    result = flows(entry, delay_ms=1, bandwidth_mbps=10)
    assert result.throughput_mbps.sum() == pytest.approx(10 * PAYLOAD_SHARE, rel=0.015)


def test_a_transfer_that_has_not_connected_is_no_result():
    with pytest.raises(TrialError, match="raise `omit`"):
        flows({"probe": "iperf3"}, delay_ms=400, bandwidth_mbps=10)


def test_incomplete_datagrams_do_not_make_a_host_drop_later_ones():
    entry = {"probe": "ditg", "size": 30_000, "rate": 250, "duration": 2}
    result = flows(entry, dilation=1, delay_ms=1, loss_pct=2)
    assert result.loss_pct[0] == pytest.approx(100 * (1 - 0.98**21), abs=10)  # 21 fragments


def test_ditg_stops_after_ten_seconds_too():
    entry = {"probe": "ditg", "protocol": "tcp", "size": 14_000, "rate": 20, "duration": 10}
    result = flows(entry, dilation=1, delay_ms=1, bandwidth_mbps=0.5, queue=5)
    assert result.sent[0] < 100  # the link carries 43 of the 200, and the socket holds a few more
