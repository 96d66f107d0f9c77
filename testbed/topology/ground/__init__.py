"""The ground that topologies stand on: the delay of every possible link among some sites."""

from testbed.topology.ground.sites import (
    Ground,
    labelled_sites,
    named_sites,
    numbered_sites,
    on_ground,
)
from testbed.topology.ground.spec import GroundSpec

__all__ = ["Ground", "GroundSpec", "labelled_sites", "named_sites", "numbered_sites", "on_ground"]
