"""The series that an estimator is given: converted, and resampled for its intervals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from pytest_studies.benchmark import registry, samples
from pytest_studies.benchmark.records import Record
from pytest_studies.benchmark.spec import Contender
from pytest_studies.components import Resampler
from pytest_studies.engine.batching import BATCH_VALUES
from pytest_studies.runtime import seeds

#: The most values that are kept of the draws of one batch of records.
KEPT_VALUES = 2**23


def _form(method: Contender, record: Record) -> str | None:
    """What the record's values are taken to be. If nothing says, they are what the method wants."""
    return method.settings["input_representation"] or record.representation or method.works_on


def increments(method: Contender, record: Record) -> np.ndarray:
    if not samples.is_series(record.data):
        raise ValueError(f"{method.name} needs one series, and this sample is not one")
    return np.diff(record.data) if _form(method, record) == "path" else record.data


def from_increments(method: Contender, record: Record, steps: np.ndarray) -> np.ndarray:
    """Rows of increments as the method's input."""
    if (method.works_on or _form(method, record)) != "path":
        return steps
    if method.settings["center"]:
        steps = steps - steps.mean(axis=-1, keepdims=True)
    return np.concatenate([np.zeros((*steps.shape[:-1], 1)), np.cumsum(steps, axis=-1)], axis=-1)


def series(method: Contender, record: Record) -> Any:
    """The record as the method's input."""
    as_it_is = method.works_on in (None, _form(method, record)) and not method.settings["center"]
    as_it_is &= samples.is_series(record.data) or not method.works_on
    return record.data if as_it_is else from_increments(method, record, increments(method, record))


def _blocks(steps: np.ndarray, record: Record, length: int) -> Callable[[int], np.ndarray]:
    """The circular block bootstrap. Its stream depends only on the record and the block length."""
    n = len(steps)
    length = min(length or max(4, n // 10), n)
    rng = seeds.stream(record.seed, "bootstrap", length)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.concatenate([steps, steps[: length - 1]]), length
    )
    return lambda count: windows[rng.integers(0, n, (count, -(-n // length)))].reshape(count, -1)[
        :, :n
    ]


def resampler_of(method: Contender) -> Resampler | None:
    resamplers: dict[str, Resampler] = registry.installed().components["resamplers"]
    return resamplers.get(method.settings["ci_method"])


def resampled(method: Contender, record: Record) -> tuple[Any, Iterator[np.ndarray]]:
    """The fitted model's estimand and value (None for blocks), and the draws in batches."""
    total, resampler, model = method.settings["n_bootstrap"], resampler_of(method), None
    size = max(1, BATCH_VALUES // record.size)
    if not (resampler or samples.is_series(record.data)):
        order = np.arange(samples.length(record.data))
        pick = _blocks(order, record, method.settings["bootstrap_block_len"])
        picks = (pick(min(size, total - start)) for start in range(0, total, size))
        return None, (
            samples.stacked([samples.rows(record.data, at) for at in own]) for own in picks
        )
    steps = increments(method, record)
    size = max(1, BATCH_VALUES // len(steps))
    counts = [min(size, total - start) for start in range(0, total, size)]
    if resampler:
        value, drawn = _simulated(resampler, record, steps, counts)
        model = resampler.estimand, value
    else:
        drawn = map(_blocks(steps, record, method.settings["bootstrap_block_len"]), counts)
    return model, (from_increments(method, record, each) for each in drawn)


def _simulated(
    resampler: Resampler, record: Record, steps: np.ndarray, counts: list[int]
) -> tuple[float, Iterable[np.ndarray]]:
    """A model's fitted value and its draws. They cost as much as most estimators' fits to them."""
    # A path has one step fewer than it has values.
    key = resampler.name, len(steps), *counts
    if key not in record.simulated:
        value, simulate = resampler.function(steps, seeds.stream(record.seed, resampler.name))
        if sum(counts) * len(steps) > KEPT_VALUES:
            return value, map(simulate, counts)
        record.simulated[key] = value, [np.array(simulate(count)) for count in counts]
    return record.simulated[key]  # type: ignore[no-any-return]
