"""Every fusion setting on every query, as array arithmetic."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.evaluation.contests import Contests, Standing
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Found, Metric
from harness.evaluation.truth import GradeIndex, Truth
from harness.fusion.candidates import HITS_PER_PART, Candidates
from harness.fusion.formulas import COMBINERS, is_monotone, values_of
from harness.fusion.fuse import fuse
from harness.fusion.ranx_methods import RANX_METHODS
from harness.fusion.setting import Setting, Target
from harness.progress import track
from harness.ranking import Array, Run, share_doc_ids, spans_of
from harness.threads import in_threads

# These bound the memory of one step, whatever the size of the sweep.
VARIANTS_PER_BLOCK = 32
SCORES_PER_STEP = 1_500_000


@dataclass(frozen=True)
class _Block:
    """Settings of one family and window that give weight to the same lists."""

    variants: list[Setting]
    """One of each group of settings that differ only in weights."""
    variant_of: Array
    weights: Array
    """Lists x settings."""
    columns: Array


@dataclass(frozen=True)
class _Part:
    """A span of queries at one window."""

    span: slice
    candidates: Candidates
    grades: Array


def sweep(
    runs: Sequence[Run],
    settings: Mapping[int, Setting],
    target: Target,
    truth: Truth,
    metrics: Sequence[Metric],
    scores: Mapping[str, Array],
) -> None:
    """In each metric's `scores`, which has a row per query of the truth, fill the column of each setting."""
    runs = share_doc_ids(run.select(truth.query_ids) for run in runs)
    index = truth.index(runs[0].doc_ids)

    def tasks() -> Iterator[tuple[_Part, _Block]]:
        for window, blocks in _blocks(settings).items():
            for part in _parts(runs, window, target, index):
                yield from ((part, block) for block in blocks)

    def work(task: tuple[_Part, _Block]) -> int:
        part, block = task
        for metric, columns, values in _score(part, block, target, truth, metrics):
            scores[str(metric)][part.span, columns] = values
        return len(part.grades) * len(block.columns)

    with track("sweep", len(truth) * len(settings)) as advance:
        for done in in_threads(work, tasks()):
            advance(done)
        for column, setting in settings.items():
            if setting.method in RANX_METHODS:
                for name, values in measure(fuse(runs, setting, target), truth, metrics).items():
                    scores[name][:, column] = values
                advance(len(truth))


def _blocks(settings: Mapping[int, Setting]) -> dict[int, list[_Block]]:
    groups: dict[tuple[object, ...], dict[tuple[object, ...], list[int]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for column, s in settings.items():
        if s.method not in RANX_METHODS:
            variant = (s.rank_constant, s.lower_bounds, s.upper_bounds, s.floors, s.parameter)
            groups[s.window, s.family, s.combiner, *map(bool, s.weights)][variant].append(column)
    blocks = defaultdict(list)
    for group in groups.values():
        for batch in itertools.batched(group.values(), VARIANTS_PER_BLOCK, strict=False):
            columns = list(itertools.chain.from_iterable(batch))
            variants = [settings[same[0]] for same in batch]
            variant_of = np.repeat(np.arange(len(batch)), list(map(len, batch)))
            weights = np.array([settings[column].weights for column in columns], np.float32).T.copy()
            blocks[variants[0].window].append(_Block(variants, variant_of, weights, np.array(columns)))
    return blocks


def _parts(runs: Sequence[Run], window: int, target: Target, index: GradeIndex) -> Iterator[_Part]:
    runs = [run.window(window) for run in runs]
    for start, stop in spans_of(runs, HITS_PER_PART):
        candidates = Candidates([run.part(start, stop) for run in runs], window, target)
        grades = np.full(candidates.valid.shape, np.nan)
        grades[candidates.valid] = index.grades_of(candidates.queries + start, candidates.docs)
        yield _Part(slice(start, stop), candidates, grades)


def _score(
    part: _Part, block: _Block, target: Target, truth: Truth, metrics: Sequence[Metric]
) -> Iterator[tuple[Metric, Array, Array]]:
    """Yield a metric, columns of the result, and the part's queries x those settings."""
    candidates, combiner = part.candidates, block.variants[0].combiner
    values = [
        np.stack([values_of(hits, variant, place, target) for variant in block.variants])
        for place, hits in enumerate(candidates.lists)
    ]
    monotone = is_monotone(combiner, values)
    standing = Standing.of(candidates, values, block.weights) if monotone else Standing.unknown(candidates)

    by_depth = defaultdict(list)
    for metric in metrics:
        by_depth[min(metric.cutoff, candidates.returned.max())].append(metric)
    for depth, group in by_depth.items():
        all_judged = any(metric.formula.reads_irrelevant for metric in group)
        wanted = part.grades >= 0 if all_judged else part.grades > 0
        exact = any(metric.formula.reads_order for metric in group)
        contests = Contests(standing, candidates.valid, wanted, max(depth, 1), exact=exact)
        grades = part.grades.take(contests.targets)
        scored = [
            x.reshape(len(x), -1).take(cells.take(contests.scored), axis=1).T.copy()
            for x, cells in zip(values, candidates.cells, strict=True)
        ]
        for some in _steps(block, len(contests.scored)):
            variants = block.variant_of[some]
            same = variants[0] == variants[-1]
            spread = [x.take(variants[:1] if same else variants, axis=1) for x in scored]
            ranks = contests.ranks(COMBINERS[combiner or "sum"](spread, list(block.weights[:, some])))
            found = Found(truth, part.span, contests.queries, grades, ranks, depth, candidates.returned)
            for metric in group:
                yield metric, block.columns[some], metric.formula.score(found, metric.cutoff)


def _steps(block: _Block, scored: int) -> Iterator[slice]:
    """Stretches of the block's settings. One within a single variant is cheaper, as its values broadcast."""
    step, count = int(np.clip(SCORES_PER_STEP // max(scored, 1), 32, 1024)), len(block.columns)
    by_variant = 4 * count >= step * len(block.variants)
    edges = np.searchsorted(block.variant_of, range(len(block.variants) + 1)) if by_variant else [0, count]
    for start, stop in itertools.pairwise(edges):
        cuts = np.linspace(start, stop, max(round((stop - start) / step), 1) + 1).astype(int)
        yield from itertools.starmap(slice, itertools.pairwise(cuts))
