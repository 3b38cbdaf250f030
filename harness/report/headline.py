"""The tables that span all datasets."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from harness.report.model import Cell, Row, Table, figure
from harness.report.view import DECISIONS, View, label

UNTUNED, HELD_OUT, IN_SAMPLE = "Untuned", "Tuned, on held-out queries", "Best setting, in-sample"
SIDES = "Rank against score fusion"


def scores_table(view: View) -> Table:
    """Datasets across; down, the retrievers, the references and each family."""
    rows = [*_untuned(view), *_held_out(view), *_in_sample(view), *_sides(view)]
    shown = [name for name in (view.plan.default_rrf, view.plan.baseline) if name]
    for dataset in view.datasets:
        for pool in view.verdict(dataset)["tuned"].values():
            shown += [pool["system"], pool["in_sample_best"]["system"]] if pool["is_family"] else []
    columns = list(map(view.heading, view.scopes))
    notes = [*_key(view), *view.footnote(*shown)]
    if any(view.heading(dataset) != dataset for dataset in view.datasets):
        notes.append("(subset): part of the corpus, so not comparable with published figures.")
    return Table("scores", view.measure, "system", columns, rows, notes)


def verdicts_table(view: View) -> Table:
    """Each dataset's verdict in a line."""
    verdicts = {dataset: view.verdict(dataset) for dataset in view.datasets}
    rows = [
        Row(
            view.heading(dataset),
            [
                Cell(DECISIONS[verdict["decision"]]),
                Cell(view.marked(verdict["recommended"])),
                figure(verdict["held_out"]),
                Cell(verdict["rank_vs_score"]["winner"]),
                figure(verdict["queries"], ",.0f"),
            ],
        )
        for dataset, verdict in verdicts.items()
    ]
    columns = ["verdict", "recommended", "held out", "rank or score", "queries"]
    notes = view.footnote(*(verdict["recommended"] for verdict in verdicts.values()))
    return Table("verdicts", f"Verdict on each dataset ({view.measure})", "dataset", columns, rows, notes)


def transfer_table(view: View) -> Table:
    """What one setting for all datasets costs on each."""
    overall = view.verdict(None)
    rows = [
        Row(
            view.heading(dataset),
            [
                figure(overall["in_sample"][dataset]),
                figure(other["score"], note=view.marked(other["system"])),
                figure(-other["cost"], "+.4f"),
            ],
        )
        for dataset, other in overall["tuned_on_others"].items()
    ]
    columns = ["one setting, in-sample", "tuned on the others", "against its own tuning"]
    notes = [f"The one setting for all datasets is {view.marked(overall['recommended'])}."]
    notes += view.footnote(
        overall["recommended"], *(o["system"] for o in overall["tuned_on_others"].values())
    )
    return Table("transfer", f"One setting for all ({view.measure})", "dataset", columns, rows, notes)


def _row(view: View, name: str, cells: list[Cell], group: str) -> Row:
    """From a cell per dataset, to which the mean is added."""
    if view.whole is None:
        cells = [*cells, figure(fmean(cell.value or 0 for cell in cells))]
    return Row(name, cells, group)


def _untuned(view: View) -> Iterator[Row]:
    named = [(name, name) for name in view.retrievers]
    if default := view.plan.default_rrf:
        named.append((label("default_rrf") + view.mark(default), default))
    if baseline := view.plan.baseline:
        named.append((f"baseline: {view.marked(baseline)}", baseline))
    for name, system in named:
        yield Row(name, [figure(view.mean(scope, system)) for scope in view.scopes], UNTUNED)


def _held_out(view: View) -> Iterator[Row]:
    if len(view.plan.systems) == 1:
        return
    verdicts = list(map(view.verdict, view.datasets))
    rows = []
    for family in view.families:
        pools = [verdict["tuned"][family] for verdict in verdicts]
        mark = max(view.mark(pool["system"]) for pool in pools)
        rows.append(_row(view, label(family) + mark, [figure(pool["held_out"]) for pool in pools], HELD_OUT))
    yield from rows
    chosen = [figure(verdict["held_out"], note=view.marked(verdict["recommended"])) for verdict in verdicts]
    row = _row(view, "recommended", chosen, HELD_OUT)
    yield replace(row, cells=[replace(cell, is_best=True) for cell in row.cells])


def _in_sample(view: View) -> Iterator[Row]:
    for family in view.families[1:]:
        bests = [view.verdict(dataset)["tuned"][family]["in_sample_best"] for dataset in view.datasets]
        cells = [
            figure(view.mean(d, b["system"]), note=view.marked(b["system"]))
            for d, b in zip(view.datasets, bests, strict=True)
        ]
        yield _row(view, f"best {label(family)}", cells, IN_SAMPLE)


def _sides(view: View) -> Iterator[Row]:
    tuned = [view.verdict(dataset)["tuned"] for dataset in view.datasets]
    if not {"rank", "score"} <= tuned[0].keys():
        return
    held_out, in_sample = [], []
    for side in ("rank", "score"):
        held_out.append(
            _row(view, f"{side}, held out", [figure(pools[side]["held_out"]) for pools in tuned], SIDES)
        )
        in_sample.append(
            _row(view, side, [figure(pools[side]["in_sample_best"]["score"]) for pools in tuned], SIDES)
        )
    yield from held_out
    winners = [view.verdict(scope)["rank_vs_score"]["winner"] for scope in view.scopes]
    notes = [winner if winner == "undecided" else f"{winner} wins" for winner in winners]
    cells = [replace(cell, note=note) for cell, note in zip(_percents(*held_out), notes, strict=True)]
    yield Row("rank vs score, held out", cells, SIDES)
    yield Row("rank vs score, in-sample", _percents(*in_sample), SIDES)


def _percents(rank: Row, score: Row) -> list[Cell]:
    pairs = [(one.value or 0, other.value) for one, other in zip(rank.cells, score.cells, strict=True)]
    return [figure(one / other - 1 if other else None, "+.2%") for one, other in pairs]


def _key(view: View) -> Iterator[str]:
    if len(view.plan.systems) > 1:
        methods = " or ".join(dict.fromkeys(view.verdict(dataset)["method"] for dataset in view.datasets))
        yield (
            f"Held out: tuned on other queries than those scored ({methods}). "
            "In-sample: picked on the scored queries, so optimistic."
        )
    if default := view.plan.default_rrf:
        weights = " / ".join(view.result.manifest["config"]["retrievers"])
        yield f"k is the rank constant, w the weights ({weights}) and n the window. Default RRF is {default}."
    if view.whole is None:
        yield "The mean is unweighted."
