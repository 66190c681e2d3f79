"""The components that installed packages offer."""

from __future__ import annotations

import functools
import importlib.metadata
import inspect
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from pytest_studies.components import (
    Contamination,
    Estimand,
    Estimator,
    Generator,
    Preprocessing,
    Resampler,
)

GROUP = "pytest_studies.components"
KINDS: dict[str, type] = {
    "generators": Generator,
    "contaminations": Contamination,
    "preprocessing": Preprocessing,
    "estimators": Estimator,
    "resamplers": Resampler,
    "estimands": Estimand,
}
#: The parameters that the pipeline fills, and a manifest does not.
_SUPPLIED = ("rng", "latent", "model")


@dataclass(frozen=True)
class Plugin:
    name: str
    target: str
    version: str
    error: str = ""


@dataclass
class Registry:
    components: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    plugins: list[Plugin] = field(default_factory=list)

    def add(self, name: str, offered: Any) -> None:
        """A list of components, one of them, or a plain function of one series."""
        if callable(offered):
            offered = Estimator(name, offered, estimand="", batched=False, n_bootstrap=0)
        found = []
        for each in offered if isinstance(offered, list | tuple) else [offered]:
            kind = next((kind for kind, cls in KINDS.items() if isinstance(each, cls)), None)
            if kind is None:
                raise TypeError(f"{each!r} is not a component")
            if each.name in self.components[kind]:
                raise ValueError(f"the name {each.name!r} is taken")
            found.append((kind, each))
        for kind, each in found:
            self.components[kind][each.name] = each


@functools.cache
def installed() -> Registry:
    """A plugin that fails to load is reported, and stops only a manifest that needs it."""
    registry, points = Registry(), importlib.metadata.entry_points(group=GROUP)
    for point in sorted(
        points, key=lambda each: (not each.value.startswith("pytest_studies."), each.name)
    ):
        error = ""
        try:
            registry.add(point.name, point.load())
        except (Exception, SystemExit) as failure:
            error = f"{type(failure).__name__}: {failure}"
        registry.plugins.append(
            Plugin(point.name, point.value, point.dist.version if point.dist else "", error)
        )
    return registry


def parameters(function: Any, leading: int) -> dict[str, inspect.Parameter]:
    """The parameters that a manifest may set. `**params` appears under the name "*"."""
    found = list(inspect.signature(function).parameters.values())[leading:]
    return {
        "*" if each.kind is each.VAR_KEYWORD else each.name: each
        for each in found
        if each.name not in _SUPPLIED and each.kind is not each.VAR_POSITIONAL
    }


def configured(component: Any) -> tuple[Any, int]:
    """The function that takes a component's parameters, and how many arguments come before them."""
    if getattr(component, "train", None):
        return component.train, 2
    return component.function, 0 if isinstance(component, Generator) else 1
