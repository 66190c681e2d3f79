"""Helpers that declare a common family of property cells together with its control."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytest_studies.errors import wrong
from pytest_studies.study.declare import Cell, Scenario

__all__ = ["calibration", "double_robustness", "necessity", "root_n_rate", "size_and_power"]


def _cell(family: str, label: str, kind: str, **fields: Any) -> Cell:
    return Cell(family, f"{label}__{kind}" if label else kind, **fields)


def double_robustness(
    *,
    correct: Mapping[str, Callable[..., Any]],
    all_wrong: Callable[..., Any],
    label: str = "",
    **shared: Any,
) -> list[Cell]:
    """An estimator is unbiased if any one of its models is right, and biased if none is.

    Parameters
    ----------
    correct
        By name, each fit that has enough of its models right.
    all_wrong
        The control: a fit whose models are all wrong.
    label
        Keeps several uses in one study apart.
    **shared
        Fields of every `Cell` that it makes, such as `scenario` or `n`.

    Examples
    --------
    >>> [cell.name for cell in double_robustness(correct={"outcome": min}, all_wrong=max)]
    ['outcome', 'all_wrong']
    """
    if not isinstance(correct, Mapping) or not correct:
        raise wrong("correct", correct, "a dict of name to fit")
    family = "double_robustness"
    cells = [_cell(family, label, name, fit=fit, **shared) for name, fit in correct.items()]
    return [*cells, _cell(family, label, "all_wrong", fit=all_wrong, role="control", **shared)]


def root_n_rate(*, sizes: Sequence[int], label: str = "", **shared: Any) -> list[Cell]:
    """Valid inference at three or more sizes, over which the error shrinks as 1/sqrt(n).

    Parameters
    ----------
    sizes
        The sample sizes.
    label
        Keeps several uses in one study apart.
    **shared
        Fields of every `Cell` that it makes, such as `scenario` or `n`.

    Examples
    --------
    >>> [cell.name for cell in root_n_rate(sizes=[100, 400, 1600])]
    ['n_100', 'n_400', 'n_1600']
    """
    return [_cell("root_n_and_efficiency", label, f"n_{n}", n=n, **shared) for n in sizes]


def calibration(*, label: str = "", **shared: Any) -> list[Cell]:
    """Standard errors and coverage in narrow bands. Both controls are derived from this cell.

    Parameters
    ----------
    label
        Keeps several uses in one study apart.
    **shared
        Fields of every `Cell` that it makes, such as `scenario` or `n`.

    Examples
    --------
    >>> [cell.name for cell in calibration(label="risk")]
    ['risk__correctly_specified']
    """
    return [_cell("interval_calibration", label, "correctly_specified", **shared)]


def size_and_power(
    *,
    null: str | Scenario,
    alternative: str | Scenario,
    power: float | None = None,
    label: str = "",
    **shared: Any,
) -> list[Cell]:
    """A test that keeps its size under the `null` law, and rejects under the `alternative`.

    Parameters
    ----------
    null, alternative
        Each is a `Scenario`, or its name.
    power
        The rejection rate that is expected, for the planner.
    label
        Keeps several uses in one study apart.
    **shared
        Fields of every `Cell` that it makes, such as `scenario` or `n`.

    Examples
    --------
    >>> [cell.name for cell in size_and_power(null="flat", alternative="shifted")]
    ['null', 'alternative']
    """
    return [
        _cell("type_i_error", label, "null", scenario=null, **shared),
        _cell("power", label, "alternative", scenario=alternative, power=power, **shared),
    ]


def necessity(
    *, targeted: Callable[..., Any], untargeted: Callable[..., Any], label: str = "", **shared: Any
) -> list[Cell]:
    """A step that matters: the fit with it is unbiased, and the fit without it is not.

    Parameters
    ----------
    targeted, untargeted
        The fit with the step, and the control without it.
    label
        Keeps several uses in one study apart.
    **shared
        Fields of every `Cell` that it makes, such as `scenario` or `n`.

    Examples
    --------
    >>> [cell.name for cell in necessity(targeted=min, untargeted=max)]
    ['targeted', 'untargeted']
    """
    return [
        _cell("targeting_necessity", label, "targeted", fit=targeted, **shared),
        _cell("targeting_necessity", label, "untargeted", fit=untargeted, role="control", **shared),
    ]
