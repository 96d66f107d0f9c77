"""CPU time and peak memory of each command and public Python call, at two sizes.

Run from the repository's root: python -m benchmarks.commands [--quick] [--repeats N] [WORD ...]
Only the cases that contain one of the words run. Those marked (VM) start one.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SCALES = 1, 10
CHECKOUT = Path(__file__).parents[1]


class Case(NamedTuple):
    text: str  # {n} is the input's size
    size: int = 0  # at the first scale; 0 if it has none
    unit: str = ""
    stdin: str = ""


# Files are those of benchmarks/inputs.py.
COMMANDS = [
    Case("--help"),
    Case("completion bash"),
    Case("schema campaign"),
    Case("init {new}"),
    Case("validate trials-{n}.yaml", 40, "trials"),
    Case("validate nodes-{n}.yaml", 16, "nodes"),
    Case("run trials-{n}.yaml --dry-run --out {new}", 40, "trials"),
    Case("run trials-{n}.yaml --out finished-{n}", 40, "trials"),
    Case("report finished-{n} --no-figures --out {new}", 40, "trials"),
    Case("topology generate jellyfish nodes={n} --out out.graphml", 200, "nodes"),
    Case("topology convert net-{n}.graphml out.csv", 200, "nodes"),
    Case("topology convert net-{n}.graphml out.svg", 200, "nodes"),
    Case("topology show net-{n}.graphml", 200, "nodes"),
    Case("design problem-{n}.yaml --with anneal --steps 10000 --fresh --out out.csv", 32, "sites"),
    Case("weave services-{n}.yaml --out woven-{n}.yaml", 10, "services"),
    Case("weave check solved-{n}.yaml", 10, "services"),
    Case("designers list"),
    Case("designers new mine --out {new}"),
    Case("image build"),
]
SLOW = [
    Case("report finished-{n} --out {new}", 40, "trials"),
    Case("topology generate torus nodes={n} delays=[1,10] --out out.graphml", 200, "nodes"),
    Case("design problem-{n}.yaml --with gnn --steps 10000 --fresh --out out.csv", 32, "sites"),
    Case("designers check greedy"),
]
WITH_VM = [
    Case("doctor --machine vm"),
    Case("run one-{n}.yaml --out {new}", 8, "nodes"),
    Case("shell net-{n}.graphml --machine vm", 8, "nodes", "h1 ping -c 1 h2\n"),
]
CALLS = [
    Case("generate('jellyfish', nodes={n})", 200, "nodes"),
    Case("read_topology('net-{n}.graphml')", 200, "nodes"),
    Case("write_topology(topology, 'out.graphml')", 200, "nodes"),
    Case("metrics(topology)", 200, "nodes"),
    Case("load_problem('problem-{n}.yaml')", 32, "sites"),
    Case("run_designer('anneal', {{}}, problem, fresh=True)", 32, "sites"),
    Case("weaver.weave(requirement)", 10, "services"),
    Case("run('trials-{n}.yaml', 'finished-{n}', quiet=True)", 40, "trials"),
    Case("load('finished-{n}').summary", 40, "trials"),
    Case("load('finished-{n}').packets", 40, "trials"),
]
GIVEN = {
    "nodes": "topology = read_topology('net-{n}.graphml')",
    "sites": "problem = load_problem('problem-{n}.yaml', steps=10000)",
    "services": "requirement = weaver.read_requirement('services-{n}.yaml')[0]",
    "trials": "",
}
# The call is made once on the small input, so that its imports are not counted.
TIMED_CALL = """
import os, sys, time
from testbed import *
from testbed.designers import weaver
spent = lambda: time.process_time() + sum(os.times()[2:4])
{warm_up}
{given}
before = spent()
{call}
print(spent() - before)
"""


def usage(command: list[str], stdin: str, path: str) -> tuple[float, float, str]:
    """CPU seconds with children, the megabytes of the largest process, and what it printed."""
    variables = os.environ | {"PATH": path, "OMP_NUM_THREADS": "1"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            command, env=variables, stdin=subprocess.PIPE, stdout=printed, stderr=errors, text=True
        )
        with process.stdin:
            process.stdin.write(stdin)
        _, process.returncode, used = os.wait4(process.pid, 0)
        printed.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(f"{shlex.join(command)} failed:\n{errors.read()}")
        return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, printed.read()


def measure(case: Case, scale: int) -> tuple[float, float]:
    names = {"n": case.size * scale, "new": Path(tempfile.mkdtemp(dir="."), "new")}
    path = os.environ["PATH"] if case in WITH_VM else f"{Path.cwd()}:{os.environ['PATH']}"
    if case not in CALLS:
        words = case.text.format(**names).split()
        return usage([sys.executable, "-m", "testbed", *words], case.stdin, path)[:2]
    code = TIMED_CALL.format(
        warm_up=f"{GIVEN[case.unit]}\n{case.text}".format(n=case.size),
        given=GIVEN[case.unit].format(**names),
        call=case.text.format(**names),
    )
    _, megabytes, printed = usage([sys.executable, "-c", code], "", path)
    return float(printed), megabytes


def row(case: Case, repeats: int) -> str:
    """The least of the repeats, since the first may have to compile."""
    cells = []
    for scale in SCALES if case.size else SCALES[:1]:
        seconds, megabytes = zip(*(measure(case, scale) for _ in range(repeats)), strict=True)
        cells += f"{min(seconds):.{3 if case in CALLS else 2}f}", f"{min(megabytes):.0f}"
    text = case.text.format(n="N", new="NEW")
    size = f"{case.size} {case.unit}" if case.size else ""
    return f"| `{text}`{' (VM)' * (case in WITH_VM)} | {size} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="leave out slow cases and VMs")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own: a child's peak memory is never reported below its parent's.
        subprocess.run(
            [sys.executable, "-m", "benchmarks.inputs", scratch], cwd=CHECKOUT, check=True
        )
        os.chdir(scratch)
        Path("qemu-system-x86_64").symlink_to("/bin/false")  # fails a case that starts a VM unasked
        print("| Case | N | CPU s | MB | At 10 N: CPU s | MB |\n|---|---|---|---|---|---|")
        for case in COMMANDS + SLOW + WITH_VM + CALLS:
            named = not asked.words or any(word in case.text for word in asked.words)
            if named and not (asked.quick and case in SLOW + WITH_VM):
                print(row(case, asked.repeats), flush=True)


if __name__ == "__main__":
    main()
