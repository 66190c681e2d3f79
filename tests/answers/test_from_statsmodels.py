"""`from_statsmodels` gives what `summary()` prints, or refuses."""

import inspect
import re
from decimal import Decimal

import numpy as np
import pytest
import statsmodels.api as sm
from zoo import MAPPED, REFUSED, Data

from pytest_studies import StudyError, from_statsmodels

pytestmark = pytest.mark.filterwarnings("ignore")
NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]\d+)?|nan|-?inf")
#: Their summaries print one equation or regime at a time, each term under part of its name.
REGROUPED = ("VARMAX", "DynamicFactor", "MarkovRegression", "MarkovAutoregression")
forms = pytest.mark.parametrize("as_frames", [False, True], ids=["arrays", "frames"])


def printed(result):
    """Each line of the summary that is a label and then numbers."""
    for line in str(result.summary()).replace("(fixed)", "").splitlines():
        words = line.split()
        count = next((n for n, word in enumerate(words[::-1]) if not NUMBER.fullmatch(word)), 0)
        if count:
            yield " ".join(words[:-count]), words[-count:]


def shows(text, value):
    if text == "nan":
        return np.isnan(value)
    return abs(float(text) - value) <= 0.501 * 10.0 ** Decimal(text).as_tuple().exponent + 1e-12


def is_line_of(numbers, estimate, family):
    ours = [estimate.value, estimate.std_error, estimate.p_value, *(estimate.ci or ())]
    if family == "PHReg":
        # It prints the hazard ratio too, and the interval of that.
        numbers, ours = numbers[:2] + numbers[3:], [*ours[:3], *np.exp(ours[3:])]
    theirs = [*numbers[:2], *numbers[3:6]]
    return all(shows(*pair) for pair in zip(theirs, ours, strict=False))


@forms
@pytest.mark.parametrize("family", MAPPED)
def test_each_coefficient_is_a_line_of_the_summary(family, as_frames):
    result = MAPPED[family](Data(as_frames))
    lines, estimates = list(printed(result)), from_statsmodels(result)
    assert len(estimates) == np.size(result.params)
    for name, estimate in estimates.items():
        labels = [label for label, numbers in lines if is_line_of(numbers, estimate, family)]
        if family in REGROUPED:
            assert any(name.startswith(label) for label in labels), name
        else:
            assert {name, name.partition(":")[2]} & set(labels), (name, estimate)


@forms
@pytest.mark.parametrize("family", REFUSED)
def test_what_cannot_be_mapped_is_refused(family, as_frames):
    with pytest.raises(StudyError, match="is not a fitted statsmodels model with"):
        from_statsmodels(REFUSED[family](Data(as_frames)))


def test_every_exported_family_is_one_or_the_other():
    exported = {
        name
        for module in (sm, sm.tsa)
        for name, each in vars(module).items()
        if inspect.isclass(each) and hasattr(each, "fit")
    }
    assert exported - MAPPED.keys() - REFUSED.keys() == set()


@forms
@pytest.mark.parametrize("family", ["MNLogit", "MultivariateLS", "VAR"])
def test_an_equations_name_is_that_of_its_part_of_the_summary(family, as_frames):
    result = MAPPED[family](Data(as_frames))
    text = str(result.summary())
    estimates = from_statsmodels(result)
    equations = list(dict.fromkeys(name.partition(":")[0] for name in estimates))
    starts = [re.search(rf"(equation {e}$|^ *{e} +coef)", text, re.M).start() for e in equations]
    assert starts == sorted(starts)
    values = [estimate.value for estimate in estimates.values()]
    assert values == pytest.approx(np.asarray(result.params).T.ravel())


def test_alpha_names_positions_and_repeated_names():
    data = Data(True)
    result = sm.OLS(data.y, data.X).fit()
    found = from_statsmodels(result, {"a": "x", "b": 2}, alpha=0.1)
    assert [found[name].ci for name in "ab"] == list(map(tuple, result.conf_int(0.1).values[1:]))
    assert found["a"].df == 117
    with pytest.raises(StudyError, match="no coefficient 'w'"):
        from_statsmodels(result, {"a": "w"})
    with pytest.raises(StudyError, match="several coefficients 'x'"):
        from_statsmodels(sm.OLS(data.y, data.X.rename(columns={"z": "x"})).fit())
