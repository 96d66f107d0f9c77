"""How the policy is made: `python -m testbed.designers.gnn.training`."""
