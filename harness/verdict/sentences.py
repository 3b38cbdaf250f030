"""A verdict in plain sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

type Json = Mapping[str, Any]


def dataset_sentences(verdict: Json, rules: Json) -> list[str]:
    """`rules` holds `metric`, `alpha`, `min_gain` and `target`."""
    words = _Words(verdict, rules)
    stages = [words.fusion(), words.reranking()]
    first, second = reversed(stages) if verdict["stage"] == "rerank" else stages
    return [*first, *second, *words.references(), *words.sides(), *words.caveats()]


def overall_sentences(verdict: Json, rules: Json) -> list[str]:
    words, sentences = _Words(verdict, rules), [f"One setting for all datasets: {verdict['recommended']}."]
    if lead := verdict["comparisons"].get(f"{verdict['fused_stage']}_vs_single"):
        sentences.append(f"On the mean, fusion {words.against(lead, 'the better single retriever')}.")
    sentences += words.sides()
    moves = {name: round(-row["cost"], 4) for name, row in verdict["tuned_on_others"].items()}
    if any(moves.values()):
        listed = ", ".join(f"{name} {_signed(move)}" for name, move in moves.items())
        sentences.append(f"Tuning on the other datasets in place of its own moves each score by: {listed}.")
    return sentences


def format_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _signed(value: float) -> str:
    return f"{round(value, 4) + 0.0:+.4f}"


class _Words:
    def __init__(self, verdict: Json, rules: Json) -> None:
        self._verdict, self._rules = verdict, rules
        self._metric = rules["metric"].upper()

    def fusion(self) -> Iterator[str]:
        verdict, single = self._verdict, self._system("single")
        if (fused := verdict["fused_stage"]) is None:
            yield f"Nothing is fused: {single} scores {self._score('single')}."
            return
        fusion = self._system(fused) if fused == "fusion" else f"default RRF ({self._system(fused)})"
        opening, advice = {
            "fuse": ("Fuse", f", with {fusion}"),
            "do_not_fuse": ("Do not fuse", f": use {single} alone"),
            "cannot_tell": ("Cannot tell whether fusion helps", f", so use {single} alone for now"),
        }[verdict["decision"]]
        lead = verdict["comparisons"][f"{fused}_vs_single"]
        figures = f"scores {self._score(fused)} and {self.against(lead, single)}."
        if verdict["stage"] == "rerank":
            yield f"Without a reranker, {fusion} {figures}"
            return
        yield f"{opening}{advice}."
        yield f"It {figures}" if verdict["stage"] == fused else f"The best fusion, {fusion}, {figures}"
        if lead["outcome"] != "worse" and verdict["decision"] == "do_not_fuse":
            yield f"That rules out a gain of {self._rules['min_gain']:g}, the least that is worth deploying."

    def reranking(self) -> Iterator[str]:
        verdict = self._verdict
        if "rerank" not in verdict["tuned"]:
            return
        stage = verdict["fused_stage"] if verdict["decision"] == "fuse" else "single"
        lead = self.against(verdict["comparisons"][f"rerank_vs_{stage}"], self._system(stage))
        if verdict["stage"] == "rerank":
            yield f"Rerank, with {self._system('rerank')}."
            yield f"It scores {self._score('rerank')} and {lead}."
        else:
            yield f"A reranker is not shown to pay: {self._system('rerank')} {lead}."

    def references(self) -> Iterator[str]:
        verdict = self._verdict
        if verdict["stage"] == "default_rrf":
            tuned = self.against(verdict["comparisons"]["fusion_vs_default_rrf"], "default RRF")
            yield f"Tuning gains nothing here: tuned fusion {tuned}."
        for pool, label in (("default_rrf", "default RRF"), ("baseline", "the baseline")):
            if lead := verdict["comparisons"].get(f"{verdict['stage']}_vs_{pool}"):
                named = f"{label} ({self._system(pool)})" if pool == "baseline" else label
                is_same = self._system(pool) == verdict["recommended"]
                yield f"The recommendation {f'is {label} itself' if is_same else self.against(lead, named)}."

    def sides(self) -> Iterator[str]:
        sides = self._verdict["rank_vs_score"]
        if sides["delta"] is not None:
            openings = {
                "better": "Rank fusion wins",
                "worse": "Score fusion wins",
                "same": "Either kind will do",
            }
            opening = openings.get(sides["outcome"], "Rank or score fusion is undecided")
            yield f"{opening}: tuned rank fusion {self.against(sides, 'tuned score fusion')}."

    def caveats(self) -> Iterator[str]:
        verdict = self._verdict
        if verdict["obstacle"]:
            yield f"It must be fused on the client: {verdict['obstacle']}."
        if verdict["stage"] in ("fusion", "rerank") and (count := verdict["plateau"]["count"]):
            others = "1 other setting does" if count == 1 else f"{count:,} other settings do"
            yield f"{others} as well on these queries; this is the simplest on the plateau."
        own = verdict["sensitivity"]["systems"][verdict["recommended"]]
        low, high = own["ties"]
        ties = f"the order of ties can move its score by {high - low:.4f}" if high - low >= 5e-5 else ""
        top = self._metric.partition("@")[2]
        judged = f"{own['judged']:.0%} of its {f'top {top} is' if top else 'hits are'} judged"
        yield f"{judged}{f', and {ties}' if ties else ''}."

    def against(self, comparison: Json, other: str) -> str:
        """Such as `beats bm25 by 0.0312 (95% interval ...)`."""
        delta, (low, high) = comparison["delta"], comparison["interval"]
        facts = f"{100 * (1 - self._rules['alpha']):.4g}% interval {_signed(low)} to {_signed(high)}"
        facts += f", corrected {format_p(comparison['p'])}"
        if "wins" in comparison:
            facts += "; wins {wins:,}, ties {ties:,}, losses {losses:,}".format_map(comparison)
        if comparison["outcome"] in ("better", "worse"):
            return f"{'beats' if delta > 0 else 'loses to'} {other} by {abs(delta):.4f} ({facts})"
        if comparison["outcome"] == "same":
            return f"is level with {other}, at {_signed(delta)} ({facts})"
        needed = comparison["queries_needed"]
        remedy = (
            f"about {needed:,} judged queries would tell" if needed else "there are too few queries to tell"
        )
        doubt = (
            "which may be noise"
            if low <= 0 <= high
            else "which is not sure after correcting for several tests"
        )
        return f"is {_signed(delta)} from {other}, {doubt} ({facts}); {remedy}"

    def _system(self, pool: str) -> str:
        return str(self._verdict["tuned"][pool]["system"])

    def _score(self, pool: str) -> str:
        return f"{self._verdict['tuned'][pool]['held_out']:.4f} {self._metric} on held-out queries"
