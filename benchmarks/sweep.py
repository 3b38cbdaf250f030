"""The sweep against ranx per setting, compiled and warm. ranx runs a sample of the grid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peer
from benchmarks.inputs import BEIR, DATA
from benchmarks.timing import in_process, require, row
from harness.config.fusion import Grid
from harness.data.judgments import read_judgments
from harness.data.runs import read_run
from harness.evaluation.metrics import DEFAULT_METRICS, Metric
from harness.evaluation.sweep import sweep
from harness.evaluation.truth import Truth
from harness.fusion.setting import NEWEST, Setting, Target

TARGET = Target("elasticsearch", NEWEST["elasticsearch"])
SAMPLE = 12
TOLERANCE = 0.005
"""ranx has no tie rule, and RRF ties often."""


@dataclass(frozen=True)
class Case:
    name: str
    files: list[Path]
    """The judgments, then the runs."""
    step: float
    constants: list[int]
    window: int
    metrics: tuple[str, ...]

    def settings(self) -> list[Setting]:
        shared = {"weights": {"step": self.step}, "window": self.window}
        kinds = [
            {"method": "rrf", "rank_constant": self.constants},
            {"method": "linear", "normalizer": ["min_max", "l2"]},
        ]
        return [
            s
            for kind in kinds
            for s in Grid.model_validate(kind | shared).settings(len(self.files) - 1, TARGET)
        ]

    def sample(self) -> list[int]:
        return np.linspace(0, len(self.settings()) - 1, SAMPLE + 2).astype(int)[1:-1].tolist()


def ours(case: Case) -> Callable[[], Any]:
    judgments, runs = read_judgments(case.files[:1]), list(map(read_run, case.files[1:]))
    settings, sample = dict(enumerate(case.settings())), case.sample()

    def work() -> Any:
        truth = Truth(judgments)
        scores = {name: np.empty((len(truth), len(settings))) for name in case.metrics}
        sweep(runs, settings, TARGET, truth, list(map(Metric.parse, case.metrics)), scores)
        return scores[case.metrics[0]][:, sample].mean(axis=0)

    return work


def _ranx_inputs(case: Case) -> tuple[Any, list[peer.Hits]]:
    import ranx

    qrels = ranx.Qrels.from_file(str(case.files[0]), kind="trec")
    return qrels, [read_run(path).select(list(qrels.keys())).to_dict() for path in case.files[1:]]


def theirs(case: Case) -> Callable[[], Any]:
    (qrels, runs), settings = _ranx_inputs(case), case.settings()
    sample = [settings[column] for column in case.sample()]
    values = [[peer.prepared(run, s.family, s.window, s.rank_constant) for run in runs] for s in sample]
    return lambda: [
        peer.score(qrels, v, list(s.weights), list(case.metrics)) for v, s in zip(values, sample, strict=True)
    ]


def optimize_fusion(case: Case) -> Callable[[], Any]:
    import ranx

    qrels, runs = _ranx_inputs(case)
    runs = list(map(ranx.Run, runs))
    options = {"metric": "ndcg@10", "return_optimization_report": True, "show_progress": False}
    return lambda: ranx.optimize_fusion(qrels, runs, "min-max", "wsum", **options)[1].results


def cases() -> Iterator[Case]:
    usual, many = [1, 5, 10, 20, 60, 100], list(range(1, 98))
    beir = {
        name: [DATA / "runs" / f"{name}.{kind}" for kind in ("qrels", "bm25.trec.gz", "knn.trec.gz")]
        for name in BEIR
    }
    for name, files in beir.items():
        yield Case(f"{name}, 3 metrics", files, 0.02, [*usual, 40, 80], 100, DEFAULT_METRICS)
    for name, files in beir.items():
        yield Case(name, files, 0.01, many, 100, ("ndcg@10",))
    folder = DATA / "trec-dl-2019"
    deep = [folder / "qrels.dl19-passage.txt"]
    deep += [folder / "runs" / f"{name}.2019.res.gz" for name in ("BM25", "ANCE", "BM25_docT5q")]
    yield Case("TREC DL 2019", deep[:3], 0.01, many, 1000, ("ndcg@10",))
    yield Case("TREC DL 2019, three lists", deep, 0.02, usual, 1000, ("ndcg@10",))


def rows() -> Iterator[str]:
    for number, case in enumerate(cases()):
        count = len(case.settings())
        name = f"Sweep, {count:,} settings, window {case.window:,}, {case.name}"
        mine, other = in_process(ours, case, rounds=3), in_process(theirs, case, rounds=2)
        require(
            np.allclose(mine.answer, other.answer, rtol=0, atol=TOLERANCE), name, mine.answer - other.answer
        )
        yield row(name, "ranx", mine, other, count / SAMPLE)
        if number == 0:
            search = in_process(optimize_fusion, case, rounds=2)
            yield row(
                name, "ranx's `optimize_fusion`, NDCG@10 only", mine, search, count / len(search.answer)
            )
