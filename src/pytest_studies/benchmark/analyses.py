"""Resolving a manifest's metrics, leaderboards, uncertainty, gates and contrasts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pytest_studies.benchmark import config, scopes
from pytest_studies.benchmark.catalog import METRICS
from pytest_studies.benchmark.spec import Metric, Ranking, Spec
from pytest_studies.errors import listed, nearest, numbered
from pytest_studies.readers.yamlfile import Problems

_MOST_ITEMS, _MOST_RESAMPLED = 100_000, 100_000_000


class Analyses:
    """Gathers the metrics that the manifest lists, and those that its other sections need."""

    def __init__(
        self, mode: str | None, entries: Mapping[str, config.MetricEntry], problems: Problems
    ) -> None:
        self._mode, self._problems = mode, problems
        self.metrics: dict[str, Metric] = {}
        for path, entry in entries.items():
            self._add(entry, path, requested=True)

    def _add(self, entry: config.MetricEntry, path: str, *, requested: bool) -> None:
        kind = METRICS[entry.name]
        if self._mode and self._mode not in kind.modes:
            modes = listed(kind.modes)
            self._problems.add(path, f"{entry.name} is for the mode {modes}, not {self._mode!r}")
        options = entry.model_dump(include=set(kind.options))
        for level in entry.levels if kind.interval else [None]:
            metric = Metric(name=entry.name, nominal=level, options=options, requested=requested)
            if self.metrics.setdefault(metric.column, metric).options != options and requested:
                self._problems.add(path, f"{metric.label} is listed twice, with other options")

    def need(self, label: str, path: str, level: float | None = None) -> str | None:
        """A metric's label, once it is among those computed (at this level, if one is given)."""
        label = label.casefold() if label.casefold() in METRICS else label
        own = [each for each in self.metrics.values() if each.label == label]
        if not own and label not in METRICS:
            known = [*METRICS, *(each.label for each in self.metrics.values())]
            self._problems.add(path, f"{label!r} is unknown. {nearest(label, known)}")
            return None
        if not own or (level and own[0].nominal and all(each.nominal != level for each in own)):
            self._add(config.MetricEntry(name=label, levels=[level or 0.95]), path, requested=False)
        return label

    def leaderboards(self, entries: Mapping[str, config.Leaderboard]) -> list[Ranking]:
        boards: list[Ranking] = []
        names = numbered(entry.name or "leaderboard" for entry in entries.values())
        for name, (path, entry) in zip(names, entries.items(), strict=True):
            given = entry.component_metrics
            labels = [self.need(label, f"{path}.component_metrics") for label in given]
            tie_rules = ["best_primary_metric", "none", *given]
            aimless = [each for each in labels if each in METRICS and METRICS[each].best is None]
            faults = {
                "mode": self._mode not in (None, entry.mode)
                and f"must be the manifest's, {self._mode!r}",
                "component_metrics": (
                    len(set(labels)) < len(labels)
                    and None not in labels
                    and "must not repeat a metric"
                )
                or (aimless and f"{aimless[0]} has no best direction to rank by"),
                "weights": (
                    entry.weights.keys() != set(given) and f"must have the keys {listed(given)}"
                )
                or (
                    abs(sum(entry.weights.values()) - 1) > 1e-6
                    and f"must sum to 1, not {sum(entry.weights.values()):g}"
                ),
                "tie_break_rule": entry.tie_break_rule not in tie_rules
                and (
                    f"{entry.tie_break_rule!r} is unknown. "
                    f"{nearest(entry.tie_break_rule, tie_rules)}"
                ),
            }
            for key, fault in faults.items():
                if fault:
                    self._problems.add(f"{path}.{key}", fault)
            tie_break = {"best_primary_metric": given[0], "none": None}.get(
                entry.tie_break_rule, entry.tie_break_rule
            )
            weights = {
                label or own: entry.weights.get(own, 0)
                for label, own in zip(labels, given, strict=True)
            }
            boards.append(
                Ranking(
                    name=name, weights=weights, tie_break=tie_break and self.need(tie_break, path)
                )
            )
        return boards

    def uncertainty(
        self, entry: config.Uncertainty, *, given: bool, seed: int
    ) -> config.Uncertainty:
        def needed(key: str, labels: Iterable[str] | None) -> list[str | None] | None:
            return (
                None
                if labels is None
                else [self.need(each, f"uncertainty.{key}") for each in labels]
            )

        metrics = needed("metrics", entry.metrics)
        paired = needed("paired_metrics", entry.paired_metrics)
        return entry.filled(
            enabled=given if entry.enabled is None else entry.enabled,
            seed=seed if entry.seed is None else entry.seed,
            metrics=metrics,
            paired_metrics=metrics if paired is None else paired,
        )

    def gates(self, entries: Mapping[str, config.Gate]) -> dict[str, config.Gate]:
        return {
            path: entry.filled(metric=label, name=entry.name or label)
            for path, entry in entries.items()
            if (label := self.need(entry.metric, f"{path}.metric", entry.level))
        }

    def confirmation(
        self, entry: config.ConfirmationBlock, labels: list[str]
    ) -> config.ConfirmationBlock:
        contrasts = []
        for index, each in enumerate(entry.contrasts):
            path = f"confirmation.contrasts[{index}]"
            contrasts.append(each.filled(metric=self.need(each.metric, f"{path}.metric")))
            for side, name in (("a", each.a), ("b", each.b)):
                if name not in labels:
                    hint = nearest(name, labels)
                    self._problems.add(f"{path}.{side}", f"{name!r} is no estimator. {hint}")
        return entry.filled(contrasts=contrasts)


def check_reach(spec: Spec, gate_paths: Iterable[str], problems: Problems) -> None:
    """Refuse gates, domains and contrasts that would match nothing, and so pass unseen."""
    keys = {key for cell in spec.cells for key in spec.stratum(cell, spec.conditions[0])}
    keys |= {key for each in spec.conditions for key in spec.stratum(spec.cells[0], each)}
    draws = max(
        spec.uncertainty.n_bootstrap, spec.confirmation.summary_draws if spec.confirmation else 0
    )
    if draws * max(len(spec.cells) * len(spec.conditions), spec.starts[-1] // 10) > _MOST_RESAMPLED:
        problems.add(
            "uncertainty.n_bootstrap", f"{draws:,} resamples are too many for a grid of this size"
        )
    if (
        len(spec.gates) * len(spec.cells) * len(spec.conditions) * len(spec.methods)
        > 100 * _MOST_ITEMS
    ):
        problems.add("gates", "there are too many cells and estimators to match them against")
        return
    count = 0
    for path, gate in zip(gate_paths, spec.gates, strict=True):
        targets = list(scopes.gate_targets(spec, gate))
        known = scopes.subjects(spec, scopes.metric_named(spec, gate.metric, gate.level))
        names = {name for subject in known for name in (subject, subject.partition("::")[0])}
        for name in set(gate.estimators or ()) - names:
            problems.add(
                f"{path}.estimators", f"{name!r} has no {gate.metric}. {nearest(name, names)}"
            )
        for key in gate.where.keys() - keys:
            problems.add(f"{path}.where.{key}", f"no cell has this key. {nearest(key, keys)}")
        if not targets:
            problems.add(path, "matches no estimator and cell")
        count += len(targets)
    if count > _MOST_ITEMS:
        problems.add("gates", f"they make {count:,} items, and the limit is {_MOST_ITEMS:,}")
    confirmation = spec.confirmation or config.ConfirmationBlock.model_construct()
    for key in set(confirmation.domains) - keys - {"process_family"}:
        problems.add("confirmation.domains", f"no cell has the key {key!r}. {nearest(key, keys)}")
    for index, each in enumerate(confirmation.contrasts):
        metric = next(metric for metric in spec.metrics if metric.label == each.metric)
        if not {each.a, each.b} <= scopes.subjects(spec, metric).keys():
            problems.add(
                f"confirmation.contrasts[{index}]",
                f"{each.metric} is not a metric of both estimators",
            )


def check_truths(spec: Spec, truths: Iterable[str], problems: Problems) -> None:
    """If a metric needs a truth, each estimator must have one somewhere."""
    truths = set(truths)
    for method in spec.methods if any(each.kind.truth for each in spec.metrics) else ():
        if method.target not in truths:
            problems.add(
                "estimators",
                f"no generator has a truth of {method.target!r} for {method.label}. "
                f"{nearest(method.target, truths)}",
            )
