"""Timing one side in a process of its own, so that its peak memory is its own."""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from os import environ
from pathlib import Path
from typing import Any

from benchmarks.inputs import WORK

# A fresh, small process starts the command: on Linux a child's peak is never below its parent's size.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(f"\\n{time.perf_counter() - start} {peak}", file=sys.stderr)
sys.exit(status)
"""

type Side = Callable[..., Callable[[], Any]]
"""Prepares, untimed, and returns the work to time."""


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    answer: Any


def in_process(side: Side, *args: Any, rounds: int = 1) -> Timed:
    """The fastest of some rounds of the work."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_time, side, args, rounds).result()


def _time(side: Side, args: tuple[Any, ...], rounds: int) -> Timed:
    work, seconds = side(*args), []
    for _ in range(rounds):
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
    with Path("/proc/self/status").open(encoding="ascii") as status:
        kilobytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return Timed(min(seconds), kilobytes / 1000, answer)


def command(*args: Any, rounds: int = 1, env: Mapping[str, Any] | None = None) -> Timed:
    """The fastest of some runs of Python with these arguments; the answer is its standard output."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, args)]
    variables = environ | {name: str(value) for name, value in (env or {}).items()}
    runs = []
    for _ in range(rounds):
        done = subprocess.run(line, cwd=WORK, env=variables, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(line[4:])} failed:\n{done.stderr[-2000:]}")
        seconds, kilobytes = map(float, done.stderr.splitlines()[-1].split())
        runs.append(Timed(seconds, kilobytes / 1000, done.stdout))
    return min(runs, key=lambda run: run.seconds)


def harness(*args: Any, rounds: int = 1, env: Mapping[str, Any] | None = None) -> Timed:
    return command("-m", "harness", *args, rounds=rounds, env=env)


def row(case: str, against: str, ours: Timed, theirs: Timed, scale: float = 1) -> str:
    """`scale` is how many times as much work our side did."""
    ratio = theirs.seconds * scale / ours.seconds
    shown = f"{float(f'{ratio:.3g}'):,g}x"
    seconds = f"{ours.seconds:.3g}, {float(f'{theirs.seconds * scale:.3g}'):,g}"
    return f"| {case} | {against} | {shown} | {seconds} | {ours.megabytes:,.0f}, {theirs.megabytes:,.0f} |"


def require(agree: bool, case: str, detail: object) -> None:
    if not agree:
        raise SystemExit(f"{case}: the two sides give different answers ({detail})")
