"""`batched`: a fit that is given many samples at once."""

from __future__ import annotations

import copy
import dataclasses
import functools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pytest_studies.answers.batches import Batch
from pytest_studies.errors import wrong

#: A batch has about so many values, which stay in a processor's cache, and at most 1,024 samples.
BATCH_VALUES, LEAST_SIZE = 2**17, 2**7


class Batched:
    """Called as it is, it fits one sample. So it can stand wherever a plain fit can."""

    def __init__(self, fit: Callable[..., Any]) -> None:
        functools.update_wrapper(self, getattr(fit, "func", fit), updated=())
        self.__wrapped__ = fit
        #: The parameters that a `functools.partial` has filled.
        self.keywords = tuple(getattr(fit, "keywords", ()))

    def __call__(self, sample: Any, /, *arguments: Any, **given: Any) -> Any:
        return self.fit([sample], *arguments, **given).answers[0]

    def __get__(self, owner: object, kind: type | None = None) -> Batched:
        """As a decorator of a method."""
        return self if owner is None else Batched(types.MethodType(self.__wrapped__, owner))

    def fit(self, samples: Sequence[Any], /, *arguments: Any, **given: Any) -> Batch:
        return Batch(self.__wrapped__(stacked(samples), *arguments, **given), len(samples))


def batched(fit: Callable[..., Any]) -> Batched:
    """Mark a fit as one that takes many samples at once, which saves the cost of each call.

    The samples, and so the rows, are those of the plain form. If a batch raises, its samples are
    fitted one at a time, so an error costs only its own replicate. Two samples of each batch are
    also fitted alone, and the run stops if their answers differ: a forgotten `axis` cannot pass.

    Parameters
    ----------
    fit
        It is given the samples stacked on a first axis: an array of shape `(n,)` becomes one of
        shape `(samples, n)`. A dict, a tuple or a dataclass keeps its form, with each part stacked,
        and a DataFrame becomes a dict of its columns. It returns one answer, or a dict of them,
        whose arrays have that first axis too. It may name factors, as any fit may. One that draws
        random numbers is given one sample at a time, so that no batch can move its answers.

    Returns
    -------
    callable
        It can stand wherever a fit can. Called directly, it fits one sample.

    Examples
    --------
    >>> from scipy import stats
    >>> from pytest_studies import assert_valid
    >>> @batched
    ... def student(x):
    ...     return stats.ttest_1samp(x, 0, axis=1)
    >>> assert_valid(student, draw=lambda rng, n: rng.normal(size=n), truth="null", n=10).passed
    True
    """
    if not callable(fit):
        raise wrong("the fit of batched()", fit, "a function")
    return as_batched(fit) or Batched(fit)


def as_batched(fit: Any) -> Batched | None:
    """The fit, if it is batched, or is a `functools.partial` that fills keywords of one that is."""
    if type(fit) is functools.partial and isinstance(fit.func, Batched) and not fit.args:
        return Batched(functools.partial(fit.func.__wrapped__, **fit.keywords))
    return fit if isinstance(fit, Batched) else None


def stacked(samples: Sequence[Any]) -> Any:
    """A copy of samples of one form. Raises if their shapes or their names differ."""
    first = samples[0]
    if type(first) is np.ndarray and not first.dtype.hasobject:
        if len({each.dtype for each in samples}) > 1:
            raise ValueError("the samples have several types")
        return np.array(samples)
    if isinstance(first, Mapping) or hasattr(first, "columns"):
        if len({tuple(each.keys()) for each in samples}) > 1:
            raise ValueError("the samples have several sets of names")
        return {name: stacked([each[name] for each in samples]) for name in first}
    if isinstance(first, tuple) or (type(first) is list and not all(map(np.isscalar, first))):
        parts = [stacked(each) for each in zip(*samples, strict=True)]
        return first._make(parts) if hasattr(first, "_make") else type(first)(parts)
    if dataclasses.is_dataclass(first):
        whole = copy.copy(first)
        for name in (each.name for each in dataclasses.fields(first)):
            object.__setattr__(whole, name, stacked([getattr(each, name) for each in samples]))
        return whole
    found = (np.ma.stack if np.ma.isMaskedArray(first) else np.stack)(samples)
    return copy.deepcopy(found) if found.dtype.hasobject else found


def size_of(sample: Any) -> int:
    """About how many values it holds."""
    if type(size := getattr(sample, "size", None)) is int:
        return size
    if isinstance(sample, (tuple, list, dict)):
        return sum(map(size_of, sample.values() if isinstance(sample, dict) else sample))
    fields = dataclasses.fields(sample) if dataclasses.is_dataclass(sample) else ()
    return sum(size_of(getattr(sample, each.name)) for each in fields) or 1
