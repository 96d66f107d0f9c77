"""The tutorial, step by step, with a stand-in for the emulator."""

import os
from pathlib import Path

from click.testing import CliRunner

from testbed import read_topology
from testbed.cli import main
from tests.docs.pages import CHECKOUT, blocks


def test_the_tutorial(emulator):
    printed = {}
    for block in blocks(CHECKOUT / "docs/tutorial.md"):
        if block.file:
            block.save()
        elif block.language == "python":
            exec(block.text, {})
        else:
            for program, *words in block.commands():
                if program == "cd":
                    os.chdir(*words)
                    continue
                result = CliRunner().invoke(main, ["--debug", *words], catch_exceptions=False)
                assert (program, result.exit_code) == ("testbed", 0), result.output
                printed[words[0]] = result.output
    assert len(emulator.calls) == 18 + 6 + 2
    assert Path("results/first/ranking.tex").exists()
    assert len(read_topology("upgraded.csv").links) == 5 + 2
    assert "Frankfurt" in printed["design"] and Path("shop.svg").exists()
