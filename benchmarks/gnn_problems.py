"""The problems of `gnn.py`, by name. None of them is among the training's.

`ports-512` is a reference problem. `fresh-ports-1024` comes from the same generator with another
seed. `cogentco`, `kdl` and `aws` are real sites. `ports-64:failure` has another objective.
"""

import re
import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import networkx as nx
import numpy as np

from testbed import Problem

_FRESH_SEED = 7
_EARTH_KM, _KM_PER_MS = 6371.0, 200.0


def problem_named(name: str, shared: Path) -> Problem:
    sites, _, objective = name.partition(":")
    return replace(_sites(sites, shared), objective={objective or "delay": 1.0})


def _sites(name: str, shared: Path) -> Problem:
    if name == "aws":
        table = np.genfromtxt(shared / "data/latency/aws_rtt_ms.csv", delimiter=",")[1:, 1:]
        return _backbone((table + table.T) / 4)
    if name == "cogentco":
        nodes = nx.read_graphml(shared / "data/zoo/Cogentco.graphml").nodes.values()
        return _on_earth([(at["Latitude"], at["Longitude"]) for at in nodes if "Latitude" in at])
    if name == "kdl":
        pattern = r"Longitude (\S+)[^\]]*Latitude (\S+)"
        found = re.findall(pattern, (shared / "data/zoo/Kdl.gml").read_text())
        return _on_earth([(float(north), float(east)) for east, north in found])
    generator = import_module("problems")
    with tempfile.TemporaryDirectory() as folder:
        if fresh := name.startswith("fresh-"):
            _, family, n = name.split("-")
            generator.write_problem(folder, family, int(n), _FRESH_SEED)
        read = generator.load_problem(folder if fresh else shared / "problems" / name)
    return Problem(read.delays, read.demand, read.k, read.max_degree, read.max_links)


def _on_earth(places: list[tuple[float, float]]) -> Problem:
    north, east = np.radians(np.unique(places, axis=0)).T
    points = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    chords = np.linalg.norm(points[:, None] - points[:, :, None], axis=0)
    return _backbone(np.maximum(0.001, 2 * np.arcsin(chords / 2) * _EARTH_KM / _KM_PER_MS))


def _backbone(delays: np.ndarray) -> Problem:
    others = 1 - np.eye(len(delays))
    return Problem(delays.round(3) * others, others, 2, 4, round(1.5 * len(delays)))
