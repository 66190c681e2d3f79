"""The flagship's law and estimator, against values from elsewhere."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from support import DATA, ROOT

from pytest_studies import load
from pytest_studies.runtime import usercode


@pytest.fixture(scope="module")
def flagship():
    return usercode.load(ROOT / "studies/point-survival-hazard/study_point_survival_hazard.py")


def test_the_exact_truths(flagship):
    survival = flagship.SURVIVAL.truth
    assert (survival["risk0_event_t5"], survival["risk1_event_t5"]) == pytest.approx(
        (0.55720116, 0.41667527), abs=1e-8
    )
    assert flagship.COMPETING.truth["difference_death_t4"] == pytest.approx(-0.13059496, abs=1e-8)


@pytest.mark.parametrize(("scenario", "tolerance"), [("survival", 0.03), ("competing", 0.06)])
def test_the_estimator_agrees_with_survtmle_and_its_initial_fit_does_not(
    flagship, scenario, tolerance
):
    samples, expected = (
        pd.read_csv(DATA / "survtmle" / f"{name}.csv").query(
            "scenario == @scenario", local_dict={"scenario": scenario}
        )
        for name in ("samples", "expected")
    )
    fits = {number: flagship.fit(sample, scenario) for number, sample in samples.groupby("sample")}
    untargeted = []
    for row in expected.itertuples():
        cause = flagship.LAWS[scenario].causes[row.cause - 1]
        found = fits[row.sample][flagship.estimand(row.quantity, cause, row.horizon)]
        assert abs(found.value - row.estimate) < tolerance * found.std_error
        assert np.isnan(row.std_error) or found.std_error == pytest.approx(row.std_error, rel=0.04)
        untargeted.append(abs(found.initial - row.estimate) / found.std_error)
    assert max(untargeted) > 5 * tolerance


def test_the_binomial_study_gives_the_values_that_can_be_summed_exactly():
    summary = load(ROOT / "studies/binomial-intervals/evidence/binomial-intervals").summary
    assert len(summary) == 45
    exact = {}
    for row in summary.itertuples():
        k = np.arange(row.n + 1)
        theirs = {"wald": "normal", "clopper_pearson": "beta"}.get(row.implementation)
        lower, upper = proportion_confint(k, row.n, method=theirs or row.implementation)
        if row.implementation == "jeffreys":
            lower[0], upper[-1] = 0, 1
        mass = stats.binom.pmf(k, row.n, row.p)
        coverage = exact[row.implementation, row.n, row.p] = mass @ (
            (lower <= row.p) & (row.p <= upper)
        )
        error = np.sqrt(coverage * (1 - coverage) / row.replicates)
        assert abs(row.coverage - coverage) < 3.5 * error, row
        # statsmodels cuts its intervals back to [0, 1], which these cells never need.
        if mass @ ((lower == 0) | (upper == 1)) < 1e-4 or row.implementation not in (
            "wald",
            "agresti_coull",
        ):
            assert abs(row.mean_width - mass @ (upper - lower)) < 3.5 * row.mean_width_mcse, row
    # The paper's own figure for this unlucky n.
    assert round(exact["wald", 40, 0.5], 3) == 0.919
