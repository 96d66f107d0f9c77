import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from testbed.cli import main

FILES = {
    "links.csv": "from,to,delay,owner\na,b,1,us\nb,c,2,them\n",
    "delays.csv": ",a,b,c\na,0,1,2\nb,1,0,2\nc,2,2,0\n",
    "mine.py": "from testbed.designers.greedy import Greedy\n",
    "problem.json": '{"delays": "delays.csv", "start": "links.csv"}',
}


@pytest.mark.parametrize(
    "words",
    [
        "design problem.json --with greedy --out links.csv",
        "design problem.json --with greedy --out delays.csv",
        "design problem.json --with greedy --out problem.json",
        "design problem.json --with greedy --out alias.csv",
        "design problem.json --with mine.py:Greedy --out mine.py",
        "topology generate ring nodes=3 delays=delays.csv --out ./delays.csv",
        "topology convert links.csv delays.csv 'delays={file: delays.csv}'",
    ],
)
def test_no_command_writes_over_what_it_reads(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    Path("alias.csv").symlink_to("links.csv")
    result = CliRunner().invoke(main, shlex.split(words))
    assert result.exit_code == 2 and "also read or written" in result.output
    assert {name: Path(name).read_text() for name in FILES} == FILES
