"""The flagship's law and estimator, against values from elsewhere."""

import numpy as np
import pandas as pd
import pytest
from support import DATA, ROOT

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
