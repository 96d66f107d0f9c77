import textwrap

import numpy as np
import pytest

from testbed import Problem

PREAMBLE = """\
import os, signal, subprocess, sys, time
from pathlib import Path
import networkx as nx
from testbed import Budget, Design, Designer, InputError
from testbed.inputs.spec import FilePath
"""


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def plugin(tmp_path):
    """Writes a designer with this body and gives its name."""

    def write(body="return nx.cycle_graph(problem.n)", options="pass", top=""):
        file = tmp_path / "Zürich $(x)" / "mine.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text(
            f"{PREAMBLE}{top}\n"
            "class Mine(Designer):\n"
            '    """Makes rings."""\n'
            "    class Options(Designer.Options):\n"
            f"{textwrap.indent(options, ' ' * 8)}\n"
            "    def design(self, problem):\n"
            f"{textwrap.indent(textwrap.dedent(body), ' ' * 8)}\n",
            encoding="utf-8",
        )
        return f"{file}:Mine"

    return write


@pytest.fixture
def problem():
    """Five sites on a line, 1 ms apart, with root demand. A ring scores 2.5 ms."""
    places = np.arange(5.0)
    demand = np.zeros((5, 5))
    demand[0, 1:] = 1
    return Problem(abs(places[:, None] - places), demand)
