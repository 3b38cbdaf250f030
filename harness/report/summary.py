"""The verdict at a glance: a heading and a few figures."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.report.model import figure, span
from harness.report.view import Json, View, fusion_lead, in_words, label
from harness.verdict.sentences import format_p

ADVICE = {
    "fuse": "Fuse",
    "do_not_fuse": "Do not fuse",
    "cannot_tell": "These queries cannot tell whether fusion helps",
}
SIDES = {"better": "Rank fusion wins", "worse": "Score fusion wins", "same": "Either will do"}


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    details: list[str]
    outcome: str = ""
    """That of its comparison."""


@dataclass(frozen=True)
class Summary:
    advice: str
    system: str
    words: str
    tiles: list[Tile]


def summary(view: View, dataset: str | None) -> Summary:
    verdict = view.verdict(dataset)
    advice = ADVICE[verdict["decision"]] if verdict["fused_stage"] else "Nothing is fused"
    if verdict["stage"] == "rerank":
        advice = "Fuse and rerank" if verdict["fuse"] else "Rerank"
    words = in_words(view.plan.system(verdict["recommended"]))
    words += f". Client-side only: {verdict['obstacle']}" if verdict["obstacle"] else ""
    return Summary(advice, verdict["recommended"], words, list(_tiles(view, dataset, verdict)))


def _tiles(view: View, dataset: str | None, verdict: Json) -> Iterator[Tile]:
    def tile(name: str, one: Json) -> Tile:
        facts = [f"{view.level} interval {span(one['interval']).text}", f"corrected {format_p(one['p'])}"]
        return Tile(name, figure(one["delta"], "+.4f").text, facts, one["outcome"])

    found, stage = verdict["comparisons"], verdict["stage"]
    basis = [label(stage), f"mean of {len(view.datasets)} datasets"]
    if dataset is not None:
        basis = [f"{verdict['queries']:,} queries" if verdict["queries"] > 1 else "1 query"]
        basis += [verdict["method"]] if len(view.plan.systems) > 1 else []
    yield Tile(f"Held-out {view.metric}", figure(verdict["held_out"]).text, basis)
    if stage == "rerank":
        yield tile("Over the better retriever", found["rerank_vs_single"])
    elif lead := fusion_lead(verdict):
        yield tile("Fusion over the better retriever", lead)
    if one := found.get(f"{stage}_vs_baseline"):
        yield tile("Over the baseline", one)
    elif stage == "rerank" and (one := found.get("rerank_vs_default_rrf")):
        yield tile(f"Over {label('default_rrf')}", one)
    elif one := found.get("fusion_vs_default_rrf"):
        yield tile(f"Tuned fusion over {label('default_rrf')}", one)
    if (sides := verdict["rank_vs_score"])["delta"] is not None:
        facts = [
            f"rank minus score {figure(sides['delta'], '+.4f').text}",
            f"corrected {format_p(sides['p'])}",
        ]
        yield Tile("Rank or score fusion", SIDES.get(sides["outcome"], "Undecided"), facts)
