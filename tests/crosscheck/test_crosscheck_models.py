"""Cross-checks whose sides return fitted models and tables, against the real fits of each language."""

import numpy as np
import pandas as pd
import pytest
from test_crosschecks import Results, run_all


def trial(n=240, seed=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "site": np.arange(n) % 24,
            "arm": rng.choice(["control", "high", "low"], n),
            "stage": rng.integers(1, 4, n),
            "smoker": rng.choice(["no", "yes"], n),
            "age": rng.uniform(20, 70, n).round(1),
            "dose": rng.normal(size=n).round(3),
        }
    )
    shift, slope = rng.normal(size=(2, 24))[:, frame.site]
    mean = 0.3 * frame.dose + 0.4 * (frame.arm == "high")
    return frame.assign(
        y=(mean + shift + 0.6 * slope * frame.dose + rng.normal(size=n)).round(3),
        visits=rng.poisson(np.exp(1 + mean + 0.3 * rng.normal(size=n))),
        died=rng.binomial(1, 1 / (1 + np.exp(-mean))),
        time=np.ceil(20 * rng.exponential(np.exp(-mean))),
    )


DATA = trial().to_csv(index=False)
IMPORTS = (
    "import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf\n"
)


def case(python, r, yaml="", data=DATA, before=""):
    return {
        "python": f"{IMPORTS}{before}def run(d):\n    return {python}",
        "r": f"cv_emit({r}, a$out)",
        "yaml": yaml + "reproducibility: {fresh_process: false}",
        "data": data,
    }


OLS, LM = 'smf.ols("y ~ dose + arm", d)', "lm(y ~ dose + arm, d)"
POISSON = 'smf.glm("visits ~ smoker * arm", d, family=sm.families.Poisson())'
MIXED = 'smf.mixedlm("y ~ dose + arm", d, groups="site"'
COX = 'smf.phreg("time ~ dose + arm", d, status=d.died, ties="{}").fit()'
COXPH = "survival::coxph(survival::Surv(time, died) ~ dose + arm, d)"
SANDWICH = f'{{f <- {LM}; cbind(Estimate = coef(f), "Std. Error" = sqrt(diag(sandwich::vcovHC(f, "HC1"))))}}'
MEANS = "aggregate(y ~ arm + smoker, d, mean)"
# Each side's code, and a statistic that the report must show.
AGREEING = {
    "lm": (f"{OLS}.fit()", LM, "std_error[arm[T.high]]"),
    "spellings": (
        'smf.ols("y ~ C(stage):np.log(age) + I(dose**2) + C(stage) + np.log(age) + I(age > 40)", d).fit()',
        "lm(y ~ log(age) * factor(stage) + I(dose^2) + I(age > 40), d)",
        "estimate[C(stage)[T.2]:np.log(age)]",
    ),
    "relevelled": (
        """smf.ols("y ~ C(arm, Treatment('low'))", d).fit()""",
        'lm(y ~ relevel(factor(arm), ref = "low"), d)',
        "estimate[C(arm, Treatment('low'))[T.high]]",
    ),
    "dummies": (
        'sm.OLS(d.y, sm.add_constant(pd.get_dummies(d[["dose", "arm"]], drop_first=True, dtype=float))).fit()',
        LM,
        "estimate[arm_high]",
    ),
    "arrays": ("sm.OLS(d.y.values, sm.add_constant(d.dose.values)).fit()", "lm(y ~ dose, d)", "n"),
    "flags": (
        'smf.ols("y ~ old", d.assign(old=d.age > 40)).fit()',
        'lm(y ~ old, transform(d, old = ifelse(age > 40, "True", "False")))',
        "estimate[old[T.True]]",
    ),
    "perfect": ('smf.ols("I(2 * dose + 1) ~ dose", d).fit()', "lm(I(2 * dose + 1) ~ dose, d)", "n"),
    "matrix": ('d[["y", "dose"]].corr()', 'cor(d[c("dose", "y")])', "table"),
    "poisson": (f"{POISSON}.fit()", "glm(visits ~ arm * smoker, poisson, d)", "n"),
    "quasi": (f'{POISSON}.fit(scale="X2")', "glm(visits ~ arm * smoker, quasipoisson, d)", "n"),
    "logit": (
        'smf.logit("died ~ dose * arm", d).fit(disp=0)',
        "glm(died ~ dose * arm, binomial, d)",
        "n",
    ),
    "lme": (f"{MIXED}).fit()", "nlme::lme(y ~ dose + arm, d, ~ 1 | site)", "variance[Intercept]"),
    "lmer": (
        f'{MIXED}, re_formula="~dose").fit()',
        "lme4::lmer(y ~ dose + arm + (dose | site), d)",
        "variance[Intercept:dose]",
    ),
    "coxph": (COX.format("efron"), COXPH, "estimate[dose]"),
    "sandwich": (f'{OLS}.fit(cov_type="HC1")', SANDWICH, "std_error[dose]"),
    "nested": (
        f'{{"fit": {OLS}.fit(), "slopes": {OLS}.fit().params, "rows": len(d)}}',
        f"list(rows = nrow(d), fit = {LM}, slopes = coef({LM}))",
        "slopes[arm[T.low]]",
    ),
    "grouped": ('d.groupby(["smoker", "arm"])[["y"]].mean()', f"{MEANS}[6:1, ]", "table"),
    "prepared": (
        '{"n": len(d)}',
        "list(n = nrow(d), d = transform(d, stage = factor(stage))[-2])",
        "d",
    ),
}
KEEP = "def prepare(d):\n    return d[d.id != 7]\n"
# Each side's code, a check that must fail, and words of its detail.
PARTING = {
    "reference": (
        f"{OLS}.fit()",
        'lm(y ~ dose + arm, transform(d, arm = relevel(factor(arm), "low")))',
        "estimate[Intercept]",
        "the reference level of arm is 'control' in Python and 'low' in R",
    ),
    "robust": (f'{OLS}.fit(cov_type="HC3")', LM, "std_error[dose]", "different variance formulas"),
    "hc0": (f'{OLS}.fit(cov_type="HC0")', SANDWICH, "std_error[dose]", "HC0 against HC1"),
    "dispersed": (
        f"{POISSON}.fit()",
        "glm(visits ~ arm * smoker, quasipoisson, d)",
        "std_error[Intercept]",
        "differ",
    ),
    "probit": (
        'smf.probit("died ~ dose", d).fit(disp=0)',
        "glm(died ~ dose, binomial, d)",
        "estimate[dose]",
        "differ",
    ),
    "ties": (COX.format("breslow"), COXPH, "estimate[dose]", "differ"),
    "ml": (
        f"{MIXED}).fit(reml=False)",
        "lme4::lmer(y ~ dose + arm + (1 | site), d)",
        "variance[Intercept]",
        "only R used REML",
    ),
    "term": (f"{OLS}.fit()", "lm(y ~ dose + arm + age, d)", "estimate[age]", "missing in Python"),
    "rows": (
        f"{OLS}.fit()",
        "lm(y ~ dose + arm, d[-1, ])",
        "n",
        "Python fitted 240 rows, and R 239",
    ),
    "cells": (
        "d",
        "transform(d, age = replace(age, 5, NA))[240:1, ]",
        "table",
        f"age is {trial().age[4]} in row 5 of Python, and missing in row 236 of R",
    ),
    "kept": (
        '{"n": 1}',
        "list(n = 1, d = d[-9, ])",
        "d",
        "Only R kept 1 of its 239 rows: row 7 (id = 7,",
    ),
    "median": (
        'd.groupby(["smoker", "arm"])[["y"]].median()',
        MEANS,
        "table",
        "Cells differ in y (6)",
    ),
    "column": ('d[["id", "y"]]', 'd["id"]', "table", "Only Python has the columns"),
}


@pytest.fixture(scope="module")
def fitted(shared):
    cases = {name: case(*each[:2]) for name, each in (AGREEING | PARTING).items()}
    cases["kept"] = case(*PARTING["kept"][:2], before=KEEP)
    cases["empty"] = case("d[:0]", "d[0, ]")
    project = shared()
    run_all(project, cases, "-n", "2")
    return project


@pytest.mark.parametrize("name", AGREEING)
def test_the_same_model_or_table_agrees_with_no_names_matched_by_hand(fitted, name):
    results = Results(fitted, name)
    assert not results.failed
    assert results.rows[AGREEING[name][2]]["match"]


@pytest.mark.parametrize("name", PARTING)
def test_another_model_or_table_is_red_with_its_cause(fitted, name):
    *_, stat, words = PARTING[name]
    failed = Results(fitted, name).failed
    assert words in failed[f"triangulate:{stat}"]
    assert name == "hc0" or not any("Hint" in detail for detail in failed.values())


def test_two_empty_tables_verify_nothing(fitted):
    assert set(Results(fitted, "empty").failed) == {"run:verified"}
