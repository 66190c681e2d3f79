"""The likely causes of a red truth test, from the pattern of what failed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from pytest_studies.judging.arms import ERROR, SE, WIDTH
from pytest_studies.judging.cell_statistics import robust_sd, sd
from pytest_studies.judging.clauses import Finding
from pytest_studies.judging.regions import FAIL, UNDECIDED
from pytest_studies.judging.sample import CellRows

#: Errors with a larger kurtosis than this take many thousands of replicates to measure their SD.
_HEAVY = 12


def likely(sample: CellRows, found: Mapping[str, Finding]) -> Iterator[str]:
    arm, failed = sample.arm, {name for name, each in found.items() if each.outcome == FAIL}
    if not sd(arm):
        yield "every estimate is the same, so either the law or the fit may ignore its argument"
        return
    if not found["bias"].holds and robust_sd(arm) < sd(arm):
        yield (
            "a few extreme fits inflate the errors' SD, so the bias is measured in a spread "
            f"{sd(arm) / robust_sd(arm):.3g} times smaller, which they do not reach"
        )
    if "bias" in failed:
        yield _of_bias(sample)
    ratio = found.get("se_ratio")
    if ratio and ratio.outcome == FAIL and ratio.measure.finite:
        yield _of_se(sample, ratio)
    elif ratio and ratio.outcome == UNDECIDED and not failed:
        centred = (arm[ERROR] - arm[ERROR].mean()) / sd(arm)
        if (kurtosis := np.mean(centred**4)) > _HEAVY:
            yield (
                f"the errors have heavy tails (a kurtosis of {kurtosis:.3g}), so their SD is hard "
                "to measure. If only the interval matters, give `ci` and no standard error"
            )
    if failed & {"coverage", "over_coverage"} and not failed & {"bias", "se_ratio"}:
        yield _of_coverage(sample, too_low="coverage" in failed)


def _of_bias(sample: CellRows) -> str:
    estimate, truth, n = sample["estimate"].mean(), sample["truth"].mean(), sample.arm.n
    means = f"the estimates average {estimate:.4g}, and the truth is {truth:.4g}"
    noise = 3 * sample["estimate"].std() / math.sqrt(len(sample.arm))
    if abs(estimate + truth) < noise:
        return f"{means}: the sign is likely reversed"
    if abs(estimate - truth * (n - 1) / n) < noise:
        return f"{means}: that is what a divisor of n in place of n - 1 gives"
    return f"{means}: check the declared truth first, and then whether the bias shrinks as n grows"


def _of_se(sample: CellRows, finding: Finding) -> str:
    arm, measure = sample.arm, finding.reading.measure
    slips = {
        math.sqrt(arm.n): "an SD that was not divided by root n",
        1 / math.sqrt(arm.n): "an SD that was divided by n, and not by root n",
        float(sd(arm)): "a variance that was given as the standard error",
    }
    found = [slip for factor, slip in slips.items() if measure.lower <= factor <= measure.upper]
    if not found and measure.value < 1:
        found = ["a formula that leaves out some variation, such as dependence or a first step"]
    found = found or ["a formula that counts some variation twice, or ignores a pairing"]
    return (
        f"the standard errors average {arm[SE].mean():.4g}, and the estimates' SD is "
        f"{sd(arm):.4g}: the likely cause is {', or '.join(found)}"
    )


def _of_coverage(sample: CellRows, *, too_low: bool) -> str:
    below = int((sample["ci_upper"] < sample["truth"]).sum())
    above = int((sample["ci_lower"] > sample["truth"]).sum())
    if too_low and abs(below - above) > max(3 * math.sqrt(below + above), (below + above) / 3):
        return (
            f"{below} intervals lie below the truth and {above} above it, so the likely cause is "
            "a skewed or biased estimate, which a symmetric interval does not follow"
        )
    factor = np.median(sample.arm[WIDTH]) / sd(sample.arm)
    if sample.arm.gives_intervals_alone and abs(factor - 1) > 0.1:
        return (
            f"the intervals are {factor:.2g} times as wide as the spread of the estimates calls "
            "for: check their level against alpha, and the variance behind them"
        )
    return (
        "the likely cause is the critical value: check the intervals' level against alpha"
        + ", and give `df` if the standard error is estimated from few values" * too_low
    )
