"""`configs/sweep.yaml` against the peer script, from cold and then cached.

The model is downloaded and ranx is compiled beforehand. The peer retrieves and sweeps in two processes, so
that its long sweep is timed once for both rows.
"""

import json
import shutil
from collections.abc import Iterator

from benchmarks import peer
from benchmarks.inputs import BEIR, DATA, MODEL, ROOT, WORK
from benchmarks.timing import Timed, command, harness, require, row

CACHES = WORK / "caches"
ENV = {"HARNESS_CACHE": CACHES / "ours", "HARNESS_DATA": DATA / "beir", "IR_DATASETS_HOME": CACHES / "data"}
TOLERANCE = 0.01
"""bm25s does not tokenize as Lucene does."""

WARM_UP = f"""
import ranx, sentence_transformers
sentence_transformers.SentenceTransformer({MODEL!r})
hits = {{str(query): {{"a": 1, "b": 2}} for query in range(20)}}
ranx.evaluate(ranx.Qrels(hits), ranx.fusion.wsum([ranx.Run(hits)] * 2, [0.5, 0.5]), {peer.METRICS})
"""


def rows() -> Iterator[str]:
    shutil.rmtree(CACHES, ignore_errors=True)
    for name in BEIR:
        # Where ir_datasets would have downloaded it.
        (folder := CACHES / "data" / "beir" / name).mkdir(parents=True)
        shutil.copyfile(DATA / "beir" / f"{name}.zip", folder / "source.zip")
    command("-c", WARM_UP)

    run = ("run", ROOT / "configs" / "sweep.yaml", "--out", "whole")
    retrieving = command(peer.__file__, "retrieve", CACHES, env=ENV)
    sweeping = command(peer.__file__, "sweep", CACHES, env=ENV)
    cold, cached = harness(*run, env=ENV), harness(*run, rounds=3, env=ENV)

    case = "`configs/sweep.yaml`"
    both = Timed(retrieving.seconds + sweeping.seconds, max(retrieving.megabytes, sweeping.megabytes), None)
    yield row(f"{case} from cold", "the peer script", cold, both)
    yield row(f"{case} from cold", "the peer script's retrieval alone", cold, retrieving)
    yield row(f"{case}, cached", "the peer script, cached", cached, sweeping)
    importing = command("-c", "import sentence_transformers", rounds=3)
    yield row(f"{case}, cached", "`import sentence_transformers`", cached, importing)

    verdicts = json.loads((WORK / "whole" / "verdict.json").read_text())["datasets"]
    for name, families in json.loads(sweeping.answer).items():
        for family, best in families.items():
            own = verdicts[name]["tuned"][family]["in_sample_best"]["score"]
            require(abs(own - best) < TOLERANCE, case, f"{name}, {family}: {own} and {best}")
