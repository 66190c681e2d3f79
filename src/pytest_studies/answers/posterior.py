"""Draws from a posterior law, judged by simulation-based calibration (Talts and others, 2018)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.answers import values
from pytest_studies.errors import StudyError
from pytest_studies.judging import kind_statistics as shared
from pytest_studies.judging import spreads
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.kinds import NO_TRUTH, Aspect, Columns, Kind, Promise, over
from pytest_studies.judging.margins import Margins
from pytest_studies.runtime import seeds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: With fewer, a rank is so coarse that a posterior of the wrong spread would pass.
_LEAST_DRAWS = 9
_TOO_NARROW = "The posterior is too narrow or off centre, or its draws are too correlated."


@dataclass(slots=True)
class Posterior:
    """Nearly independent draws of one parameter. Its truth is the value that the law drew.

    The truth's rank among the draws must be uniform, and the central interval must cover. Thin a
    Markov chain first.

    Parameters
    ----------
    draws
        At least 9 draws from the posterior.

    Examples
    --------
    >>> from pytest_studies import Draw, assert_valid
    >>> def draw(rng, n):
    ...     chance = rng.beta(2, 2)
    ...     return Draw(rng.random(n) < chance, truth=chance)
    >>> def conjugate(x, rng):
    ...     return Posterior(rng.beta(2 + x.sum(), 2 + (~x).sum(), 200))
    >>> assert_valid(conjugate, draw=draw, n=10).passed
    True
    """

    draws: Any


class OfPosterior(Kind):
    answer = Posterior
    columns = ("draws", "rank", "covered", "posterior_mean", "posterior_sd")
    telltales = ("rank", "draws")
    truths = "the number that the law drew from the prior, as in Draw(data, truth=theta)"
    axes = 1
    headline = ("contraction",)
    compared = "posterior_mean"
    picture = (
        "rank",
        "The share of the truth's ranks up to each point, less that of a uniform law. A calibrated "
        "posterior stays in the grey band. One hump shows a bias, and a wave a wrong spread.",
    )

    def accepts(self, truth: Any, *, is_drawn: bool) -> bool:
        return is_drawn and values.is_number(truth)

    def from_r(self, columns: Mapping[str, Any]) -> Any:
        return Posterior(columns["draws"]) if "draws" in columns else None

    def row(self, answer: Posterior, truth: Any, seed: Sequence[int]) -> dict[str, float]:
        draws = values.array("draws", answer.draws)
        if max(draws.shape, default=0) != draws.size or draws.size < _LEAST_DRAWS:
            raise StudyError(
                f"its draws have the shape {draws.shape}, but must be {_LEAST_DRAWS} or more of "
                "one parameter. Join several chains with ravel()"
            )
        if not np.isfinite(draws).all():
            return {}
        row = {
            "draws": draws.size,
            "posterior_mean": draws.mean(),
            "posterior_sd": spreads.sd(draws),
        }
        if truth is NO_TRUTH:
            return row
        # Spread evenly over the ties and the gap in which it falls, it is exactly uniform.
        within = np.random.default_rng(seed).random() * ((draws == truth).sum() + 1)
        return row | {"rank": ((draws < truth).sum() + within) / (draws.size + 1)}

    def derived(self, rows: Columns, margins: Margins, seed: int) -> dict[str, np.ndarray]:
        """Another tool's ranks are counts from 0 to `draws`, where ours are shares."""
        rank, draws = rows("rank"), rows("draws")
        values.require_all("draws", draws, draws >= _LEAST_DRAWS, f"at least {_LEAST_DRAWS}")
        if (rank == np.floor(rank))[~np.isnan(rank)].all():
            values.require_all("a rank", rank, (rank >= 0) & (rank <= draws), "from 0 to draws")
            rank = (rank + seeds.stream(seed, "ranks").random(len(rank))) / (draws + 1)
        values.require_all("a rank", rank, (rank >= 0) & (rank <= 1), "a count, or from 0 to 1")
        is_central = abs(rank - 0.5) <= (1 - margins.alpha) / 2
        return {"rank": rank, "covered": np.where(np.isnan(rank), np.nan, is_central)}

    def in_a_cell(self, rows: Columns) -> dict[str, np.ndarray]:
        return {name: rows(name) for name in ("covered", "rank")}

    def clauses(self, rows: Columns, claim: Promise) -> Iterable[Clause]:
        return [shared.uniformity("rank"), *shared.coverage("covered", claim, _TOO_NARROW)]

    def means(self, rows: Columns, margins: Margins) -> dict[str, np.ndarray]:
        error = rows("posterior_mean") - rows("truth")
        return {"coverage": rows("covered"), "bias": error, "mse": error**2}

    def others(self, rows: Columns) -> dict[str, tuple[float, float]]:
        """The contraction is the share of the prior's variance that the data remove."""
        unit = spreads.sd(rows("truth"))
        prior, left = (
            ((rows("truth") - rows("truth").mean()) / unit) ** 2,
            (rows("posterior_sd") / unit) ** 2,
        )
        error = np.std(left - left.mean() * prior) / math.sqrt(len(left))
        return {"contraction": (1 - left.mean(), error)}

    def remark(self, rows: Columns) -> str | None:
        value, error = self.others(rows)["contraction"]
        if not abs(value) <= max(3 * error, 0.02):
            return None
        return (
            f"there is no contraction ({value:.2f}): the posterior is as wide as the prior, and "
            "one that ignored the data would pass too. Add the log-likelihood as an estimand"
        )

    def oddness(self, rows: Columns) -> np.ndarray:
        return over(abs(rows("posterior_mean") - rows("truth")), rows("posterior_sd"))

    def aspects(self, first: Columns, second: Columns) -> list[Aspect]:
        """In posterior SDs. Each limit is wider by twice the error that so few draws leave."""
        sds = np.array([first("posterior_sd"), second("posterior_sd")])
        noise, unit = np.sqrt(1 / first("draws") + 1 / second("draws")), sds.min(axis=0)
        means = over(abs(first("posterior_mean") - second("posterior_mean")), unit)
        spread = over(np.ptp(sds, axis=0), unit)
        return [
            Aspect("posterior mean", ("posterior_mean",), means, means / (0.25 + 2 * noise)),
            Aspect(
                "posterior SD", ("posterior_sd",), spread, np.log1p(spread) / (0.1 + 2**0.5 * noise)
            ),
        ]

    def plot(self, rows: Columns, margins: Margins, axes: Axes) -> None:
        shared.plot_ecdf(rows("rank"), margins.confidence_level, axes)
        axes.set_xlabel("rank of the truth, as a share")
