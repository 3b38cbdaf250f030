"""python -m benchmarks [GROUP...]: check that both sides agree, then print ratios and peak memory."""

import argparse
import importlib
import os
import platform

GROUPS = ("sweep", "whole", "bm25", "knn", "commands", "scale", "encoding")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "groups", nargs="*", choices=GROUPS, metavar="GROUP", help=f"of {', '.join(GROUPS)}; default: all"
)
groups = parser.parse_args().groups or GROUPS
os.environ["PYTHONWARNINGS"] = "ignore"  # For the peers, which run in child processes.

print(f"{platform.machine()}, {os.process_cpu_count()} cores, Python {platform.python_version()}\n")
print(
    "| Case | Against | Ratio | Seconds, ours and theirs | Peak MB, ours and theirs |\n|---|---|---|---|---|"
)
for group in groups:
    for row in importlib.import_module(f"benchmarks.{group}").rows():
        print(row, flush=True)
