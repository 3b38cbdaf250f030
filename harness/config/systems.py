"""The systems that a config compares."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.config.base import refusal
from harness.config.retrievers import Rerank, Variant
from harness.errors import suggest
from harness.fusion.setting import DEFAULT_RANK_CONSTANT, DEFAULT_WINDOW, Reranking, Setting, System


@dataclass(frozen=True)
class Plan:
    """Every system, retrievers first, and the two that others are held against."""

    systems: list[System]
    default_rrf: str | None
    baseline: str | None

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each system's place, by name."""
        return {system.name: column for column, system in enumerate(self.systems)}

    def system(self, name: str) -> System:
        return self.systems[self.columns[name]]


def plan_systems(
    variants: Sequence[Variant], settings: Sequence[Setting], rerank: Rerank | None, baseline: str | None
) -> Plan:
    """Each retriever, each setting over each combination of retrievers, and the rerankings asked for."""
    systems = [System(variant.name, (variant.name,)) for variant in variants]
    singles, defaults = list(systems), []
    if settings:
        default = default_rrf(settings)
        settings = list({setting.name: setting for setting in [default, *settings]}.values())
        stacks = list(_stacks(variants))
        for stack in stacks:
            prefix = f"{' + '.join(stack)}: " if len(stacks) > 1 else ""
            fused = [System(prefix + setting.name, stack, setting) for setting in settings]
            defaults.append(fused[0])
            systems += fused
    if rerank:
        groups = {"retrievers": singles, "rrf": defaults, "fusion": systems[len(singles) :]}
        chosen = [
            system
            for name in rerank.over
            for system in (
                groups[name] if name in groups else _named(name, systems, variants, "rerank", "over")
            )
        ]
        systems += [
            replace(system, name=f"{system.name} > {Path(model).name} top {n}", reranking=Reranking(model, n))
            for system in dict.fromkeys(chosen)
            for model in rerank.model
            for n in sorted(set(rerank.top_n))
        ]
    if baseline == "rrf" and defaults and all(variant.retriever != "rrf" for variant in variants):
        baseline = defaults[0].name
    baseline = baseline and _named(baseline, systems, variants, "baseline")[0].name
    return Plan(systems, defaults[0].name if defaults else None, baseline)


def default_rrf(settings: Sequence[Setting]) -> Setting:
    """RRF as it is usually deployed: constant 60, equal weights, and window 100 or the deepest one swept."""
    window = min(DEFAULT_WINDOW, max(setting.window for setting in settings))
    return Setting("rrf", (1.0,) * len(settings[0].weights), window, DEFAULT_RANK_CONSTANT)


def _stacks(variants: Sequence[Variant]) -> Iterator[tuple[str, ...]]:
    """One variant of each retriever; those on a cluster must search the same index."""
    by_retriever = [
        list(group) for _, group in itertools.groupby(variants, lambda variant: variant.retriever)
    ]
    for stack in itertools.product(*by_retriever):
        if len({variant.shards for variant in stack} - {None}) <= 1:
            yield tuple(variant.name for variant in stack)


def _named(name: str, systems: Sequence[System], variants: Sequence[Variant], *place: str) -> list[System]:
    """The system of this name, or the variants of the retriever of this name."""
    names = {name} | {variant.name for variant in variants if variant.retriever == name}
    if found := [system for system in systems if system.name in names]:
        return found
    raise refusal(
        f"no system is named '{name}'. {suggest(name, (system.name for system in systems))}", *place
    )
