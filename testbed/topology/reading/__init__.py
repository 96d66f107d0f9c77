"""From what a file says to a Topology: one set of rules for every format."""
