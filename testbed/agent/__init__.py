"""Runs as root in the machine, on its own Python and Debian's Mininet and os-ken.

The orchestrator imports only `plan` and `wire`.
"""
