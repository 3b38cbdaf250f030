"""`configs/sweep.yaml` and the peer script, each with a cache of its own."""

import json
import shutil
from pathlib import Path

from benchmarks import peer
from benchmarks.inputs import BEIR, DATA, ROOT, WORK
from benchmarks.timing import Timed, command, harness, require

CACHES = WORK / "caches"
TOLERANCE = 0.01
"""bm25s does not tokenize as Lucene does."""


def both(case: str, rounds: int) -> tuple[Timed, Timed]:
    (CACHES / "peer").mkdir(parents=True, exist_ok=True)
    for name in BEIR:
        # Where ir_datasets would have downloaded it.
        (folder := WORK / "ir_datasets" / "beir" / name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(DATA / "beir" / f"{name}.zip", folder / "source.zip")
    env = {
        "HARNESS_CACHE": CACHES / "ours",
        "HARNESS_DATA": DATA / "beir",
        "IR_DATASETS_HOME": WORK / "ir_datasets",
    }
    ours = harness("run", ROOT / "configs" / "sweep.yaml", "--out", "whole", rounds=rounds, env=env)
    theirs = command(Path(peer.__file__), CACHES / "peer", env=env)
    verdicts = json.loads((WORK / "whole" / "verdict.json").read_text())["datasets"]
    for name, families in json.loads(theirs.answer).items():
        for family, best in families.items():
            own = verdicts[name]["tuned"][family]["in_sample_best"]["score"]
            require(abs(own - best) < TOLERANCE, case, f"{name}, {family}: {own} and {best}")
    return ours, theirs
