"""Each command and the Python API as a process, on small and large inputs."""

import gzip
import json
import shutil
from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.inputs import DATA, WORK
from benchmarks.timing import command, harness, require, row

RANX_EVAL = """
import json, ranx, sys
qrels, run = ranx.Qrels.from_file(sys.argv[1], kind="trec"), ranx.Run.from_file(sys.argv[2], kind="trec")
print(json.dumps(ranx.evaluate(qrels, run, ["ndcg@10", "recall@100", "mrr@10"])))
"""
NOTEBOOK = """
import harness, sys
results = harness.load(sys.argv[1])
query = results.stored.queries(results.stored.datasets[0])["query_id"][0].as_py()
results._repr_html_(), results.summary, results.explain(query)
"""


def rows() -> Iterator[str]:
    importing = command("-c", "import ranx", rounds=3)
    yield row("`harness --help`", "`import ranx`", harness("--help", rounds=3), importing)
    sizes = {
        "300 queries x 100 hits": [
            DATA / "runs" / f"scifact.{kind}" for kind in ("qrels", "bm25.trec.gz", "knn.trec.gz")
        ],
        "7,000 queries x 1,000 hits": [
            inputs.deep_judgments(7000),
            inputs.deep_run(7000, 1),
            inputs.deep_run(7000, 2),
        ],
    }
    small = next(iter(sizes.values()))
    plain = inputs.made("scifact.trec", lambda path: path.write_bytes(gzip.decompress(small[1].read_bytes())))
    command("-c", RANX_EVAL, small[0], plain)  # Fills its compile cache.
    for size, (judgments, *runs) in sizes.items():
        scored = plain if runs[0].suffix == ".gz" else runs[0]
        ours, theirs = (
            harness("eval", judgments, scored, "--json", rounds=3),
            command("-c", RANX_EVAL, judgments, scored, rounds=3),
        )
        means = json.loads(ours.answer), json.loads(theirs.answer)
        require(all(abs(means[0][name] - mean) < 1e-3 for name, mean in means[1].items()), "eval", means)
        yield row(f"`harness eval`, {size}", "ranx as a process", ours, theirs)

        shutil.rmtree(WORK / "written", ignore_errors=True)
        (WORK / "written").mkdir()
        others = {
            "fuse": [judgments, *runs, "--out", "written/result"],
            "report": ["written/result"],
            "pool": ["written/result", "--out", "written/pool.csv"],
            "compare": ["written/result", "written/result"],
            "history": ["written"],
        }
        for name, args in others.items():
            yield row(f"`harness {name}`, {size}", "ranx scoring one run", harness(name, *args), theirs)
        yield row(
            f"`harness.load` and `explain`, {size}",
            "ranx scoring one run",
            command("-c", NOTEBOOK, "written/result"),
            theirs,
        )
    yield row("`harness init`", "`import ranx`", harness("init", "written/project"), importing)
    yield row("`harness cache`", "`import ranx`", harness("cache"), importing)
