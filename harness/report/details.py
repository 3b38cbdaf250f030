"""The tables of one dataset. Each function gives None where the result has nothing for it."""

from collections.abc import Iterator

from harness.data.account import describe_account
from harness.evaluation.metrics import Metric
from harness.fusion.setting import System
from harness.report.model import Cell, Passage, Row, Table, figure, span
from harness.report.view import Json, View, comparisons, label

MAX_RERANKED = 12
OUTCOMES = {"better": "better", "worse": "worse", "same": "level", "unknown": "cannot tell"}


def comparisons_table(view: View, dataset: str | None) -> Table | None:
    def cells(one: Json) -> Iterator[Cell]:
        yield figure(one["delta"], "+.4f")
        yield span(one["interval"])
        yield Cell("< 0.001", one["p"]) if one["p"] < 0.001 else figure(one["p"], ".3f")
        yield from (figure(one[count], ",.0f") for count in counts)
        needed = one["queries_needed"] and f"needs ~{one['queries_needed']:,} queries"
        yield Cell(OUTCOMES[one["outcome"]], note=needed or "")

    counts = ["wins", "ties", "losses"] if dataset else []
    rows = [Row(name, list(cells(one))) for name, one in comparisons(view.verdict(dataset)).items()]
    columns = ["difference", f"{view.level} interval", "corrected p", *counts, "outcome"]
    notes = ["Paired by query, on held-out scores; p has Holm's correction."]
    notes += ["Wins, ties and losses are those of the two picks on the scored queries."] if dataset else []
    title = view.titled("Comparisons", dataset)
    return Table("comparisons", title, "comparison", columns, rows, notes, dataset) if rows else None


def metrics_table(view: View, dataset: str) -> Table:
    """Every metric of the headline systems, and how much of their top hits is judged."""
    verdict, metrics = view.verdict(dataset), view.result.metrics
    judged, described = _judged(view), verdict["sensitivity"]["systems"]
    systems = list(view.facts(dataset)["runs"])
    rows = []
    for system in systems:
        is_best = system == verdict["recommended"]
        cells = [figure(view.mean(dataset, system, metric), is_best=is_best) for metric in metrics]
        if judged not in metrics:
            cells.append(figure(described.get(system, {}).get("judged"), ".1%", is_best=is_best))
        rows.append(Row(view.marked(system), cells))
    columns = [name.upper() for name in dict.fromkeys([*metrics, judged])]
    title = f"Every metric, in-sample: {view.heading(dataset)} ({view.result.grading.gain} gain)"
    return Table("metrics", title, "system", columns, rows, view.footnote(*systems), dataset)


def reranking_table(view: View, dataset: str) -> Table | None:
    """A reranker's gain over the list that it reorders, beside its cost."""
    systems, rerankers = view.plan.systems, view.facts(dataset)["rerankers"]
    if not (reranked := [system for system in systems if system.reranking]):
        return None
    notes = ["In-sample. The cost is the time per pair, as measured when it was scored, times the top N."]
    if len(reranked) > MAX_RERANKED:
        ascending = sorted(reranked, key=lambda system: view.mean(dataset, system.name))
        best = set({system.reranking: system for system in ascending}.values())
        reranked = [system for system in reranked if system in best]
        notes.append("For each model and top N, only the best first stage is shown.")
    stages = {(system.lists, system.setting): system.name for system in systems if not system.reranking}

    def cells(system: System) -> Iterator[Cell]:
        assert system.reranking
        score = view.mean(dataset, system.name)
        each = rerankers[system.reranking.model]["ms_per_pair"]
        yield figure(score)
        yield figure(score - view.mean(dataset, stages[system.lists, system.setting]), "+.4f")
        yield figure(each and each * system.reranking.top_n, ",.1f")

    rows = [Row(view.marked(system.name), list(cells(system))) for system in reranked]
    notes += view.footnote(*(system.name for system in reranked))
    columns = [view.metric, "gain", "ms per query"]
    return Table("reranking", view.titled("Reranking", dataset), "system", columns, rows, notes, dataset)


def latency_table(view: View, dataset: str) -> Table | None:
    rows = [
        Row(
            name,
            [
                *(figure(facts.get("latency_ms", {}).get(key), ",.1f") for key in ("p50", "p95")),
                figure(facts.get("recall_vs_exact")),
            ],
        )
        for name, facts in view.facts(dataset)["retrievers"].items()
        if facts.keys() & {"latency_ms", "recall_vs_exact"}
    ]
    title, columns = f"Retrievers: {view.heading(dataset)}", ["p50 ms", "p95 ms", "recall vs exact"]
    return Table("latency", title, "retriever", columns, rows, dataset=dataset) if rows else None


def slices_table(view: View, dataset: str) -> Table | None:
    verdict = view.verdict(dataset)
    if not verdict["slices"]:
        return None
    pools = [pool for pool in ("rank", "score", "rerank") if pool in verdict["tuned"]]
    rows = []
    for column, slices in verdict["slices"].items():
        for one in slices:
            scores = [
                *(one["retrievers"][name] for name in view.retrievers),
                *map(one["held_out"].get, pools),
            ]
            cells = [figure(score, is_best=score == max(scores) > min(scores)) for score in scores]
            rows.append(Row(one["slice"], [figure(one["queries"], ",.0f"), *cells], f"By {column}"))
    columns = ["queries", *view.retrievers, *map(label, pools)]
    notes = ["Tuned systems are held out. Small slices are noisy."] if pools else []
    return Table("slices", view.titled("Slices", dataset), "slice", columns, rows, notes, dataset)


def learning_table(view: View, dataset: str) -> Table | None:
    curve = view.verdict(dataset).get("learning_curve")
    if not curve or not curve["points"]:
        return None
    rows = [
        Row(
            f"{point['queries']:,}",
            [figure(point["gain"], "+.4f"), span(point["range"]), figure(point["share_better"], ".0%")],
        )
        for point in curve["points"]
    ]
    columns = ["gain over default RRF", "8 in 10 draws", "draws that gain"]
    title = view.titled("Learning curve", dataset)
    return Table("learning", title, "queries tuned on", columns, rows, [learning_note(curve)], dataset)


def learning_note(curve: Json) -> str:
    if needed := curve["queries_needed"]:
        return f"Tuned on {needed:,} judged queries or more, fusion beats default RRF four times in five."
    most = curve["points"][-1]["queries"]
    return f"Even tuned on {most:,} queries, fusion does not beat default RRF four times in five."


def ties_table(view: View, dataset: str) -> Table:
    described = {
        name: one for name, one in view.verdict(dataset)["sensitivity"]["systems"].items() if "ties" in one
    }
    rows = [
        Row(view.marked(name), [figure(view.mean(dataset, name)), span(one["ties"], ".4f")])
        for name, one in described.items()
    ]
    notes = ["Equal scores go by document id. The range is what their worst and their best order would give."]
    columns, title = ["as scored", "by the order of ties"], view.titled("Ties", dataset)
    return Table("ties", title, "system", columns, rows, notes + view.footnote(*described), dataset)


def unjudged_table(view: View, dataset: str) -> Table | None:
    if not (effect := view.verdict(dataset)["sensitivity"]["unjudged"]):
        return None
    rows = [
        Row("count as irrelevant, as scored", [figure(effect["delta"], "+.4f")]),
        Row("are dropped from the lists", [figure(effect["judged_only"], "+.4f")]),
        Row(f"all have grade {effect['assumed_grade']:g}", [figure(effect["if_all_relevant"], "+.4f")]),
        Row("are relevant on one side only", [span(effect["range"])]),
    ]
    notes = [
        f"The lead of {effect['first']} over {effect['second']}, in-sample. "
        "The command 'harness pool' lists the documents that are worth judging."
    ]
    rows = [row for row in rows if row.cells != [Cell()]]
    title = view.titled("Unjudged documents", dataset)
    return Table("unjudged", title, "if unjudged hits", ["lead"], rows, notes, dataset)


def ceiling_table(view: View, dataset: str) -> Table | None:
    ceiling = view.verdict(dataset).get("ceiling")
    if not ceiling or ceiling["weights"] < 2:
        return None
    tuned = figure(view.mean(dataset, ceiling["system"]), note=view.marked(ceiling["system"]))
    rows = [
        Row("one for all queries, in-sample", [tuned]),
        Row(f"ceiling: each query's best of {ceiling['weights']:,}", [figure(ceiling["score"])]),
    ]
    notes = ["Only a query's judgments tell its best weights, so no system reaches the ceiling."]
    notes += view.footnote(ceiling["system"])
    return Table("ceiling", view.titled("Ceiling", dataset), "weights", [view.metric], rows, notes, dataset)


def account_passage(view: View, dataset: str) -> Passage:
    facts = view.facts(dataset)
    lines = [line.strip() for line in describe_account(dataset, facts["account"])]
    lines += [
        f"{name}: documents cut at the model's length limit: {cut:,}"
        for name, one in facts["retrievers"].items()
        if (cut := one.get("documents_cut"))
    ]
    return Passage(f"The data: {view.heading(dataset)}", lines)


def _judged(view: View) -> str:
    return str(Metric("judged", Metric.parse(view.result.metrics[0]).cutoff))
