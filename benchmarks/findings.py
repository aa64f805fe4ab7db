"""What the benchmark programs share: figures beside their targets, and the command line."""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import timeit
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
REPEATS = 3
COMMAND = Path(sysconfig.get_path("scripts")) / "fuzzyshell"
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS"],
    "1",
)


# A child's peak memory starts from its parent's, so a small parent does the measuring.
STOPWATCH = """
import json, os, resource, subprocess, sys, time
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
start = time.perf_counter()
output = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if output.returncode:
    sys.exit(output.stderr + output.stdout[-2000:])
seconds = time.perf_counter() - start
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, output.stdout]))
"""


@dataclass(frozen=True)
class Finding:
    what: str
    figure: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = self.target and ("ok" if self.met else "MISSED")
        return f"  {self.what:<32}{self.figure:>20}   {self.target:<16}{verdict}".rstrip()


def at_least(what: str, ratio: float, target: float) -> Finding:
    return Finding(what, f"{ratio:,.2f}×", f"at least {target}×", ratio >= target)


def at_most(what: str, ratio: float, target: float) -> Finding:
    return Finding(what, f"{ratio:,.2f}×", f"at most {target}×", ratio <= target)


def best_time(work) -> float:
    return min(timeit.repeat(work, number=1, repeat=REPEATS))


def run(*command, repeats: int = REPEATS) -> tuple[float, int, str]:
    """The seconds, peak bytes and output of the quickest of several runs, on one core."""
    watched = [sys.executable, "-c", STOPWATCH, *map(str, command)]
    return min(tuple(json.loads(subprocess.check_output(watched))) for _ in range(repeats))


def main(lines: dict, description: str) -> int:
    """`lines` gives each line's title, and a function from the scale to its findings."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lines", nargs="*", metavar="LINE", help=f"any of {', '.join(lines)}")
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the full number of rows")
    arguments = parser.parse_args()
    if unknown := set(arguments.lines) - set(lines):
        parser.error(f"no line is called {min(unknown)}; choose from {', '.join(lines)}")
    os.environ.update(ONE_THREAD)  # for the libraries and programs not yet started
    threadpool_limits(1)
    missed = 0
    for name in arguments.lines or lines:
        title, measure = lines[name]
        print(f"{name}: {title}")
        for finding in measure(arguments.scale):
            print(finding, flush=True)
            missed += not finding.met
    return 1 if missed else 0
