"""The hazard TMLE for survival and competing risks, against its truth and against R."""

from functools import partial

import hazard_tmle
from survival_law import COMPETING, NO_EFFECT, SURVIVAL, estimand

from pytest_studies import Estimate, RReference, Scenario, StudyRecord, cells

LAWS = {"survival": SURVIVAL, "competing": COMPETING}
QUANTITIES = {
    "risk0": "The risk of {cause} by visit {horizon}, had nobody been treated.",
    "risk1": "The risk of {cause} by visit {horizon}, had everybody been treated.",
    "difference": "The treatment's effect on the risk of {cause} by visit {horizon}.",
}


def estimate(data, law, horizons, hazard="main_terms", mechanism="main_terms", targeted=True):
    """Each horizon has its own models, fitted to the visits up to it, as in survtmle."""
    whole = hazard_tmle.Counts.of(data, law.visits, len(law.causes))
    estimates = {}
    for horizon in horizons:
        counts = whole.until(horizon)
        hazards = hazard_tmle.fit_hazards(counts, hazard)
        found = hazard_tmle.target(counts, hazards, hazard_tmle.fit_weights(counts, mechanism))
        values = found.estimates if targeted else found.initial
        for j, cause in enumerate(law.causes):
            for q, quantity in enumerate(QUANTITIES):
                estimates[estimand(quantity, cause, horizon)] = Estimate(
                    values[j, q], std_error=found.std_errors[j, q], initial=found.initial[j, q]
                )
    return estimates


def fit(data, scenario):
    return estimate(data, LAWS[scenario], LAWS[scenario].horizons)


# On `survival` the main-terms hazard model is right, and so are saturated mechanisms.
at_visit_5 = partial(estimate, law=SURVIVAL, horizons=(5,))
mechanisms_right = partial(at_visit_5, hazard="no_covariates", mechanism="saturated")
EFFECT = {"scenario": "survival", "estimand": "difference_event_t5", "label": "effect"}

CELLS = [
    # In the limit the all-wrong fit is biased by 0.034, which is one SD at n = 1000.
    *cells.double_robustness(
        correct={
            "hazards_right": partial(at_visit_5, mechanism="intercept"),
            "mechanisms_right": mechanisms_right,
        },
        all_wrong=partial(at_visit_5, hazard="no_covariates", mechanism="intercept"),
        **EFFECT,
    ),
    *cells.necessity(
        targeted=mechanisms_right, untargeted=partial(mechanisms_right, targeted=False), **EFFECT
    ),
    *cells.root_n_rate(sizes=(500, 2000, 8000), fit=at_visit_5, **EFFECT),
    *cells.calibration(
        fit=at_visit_5, n=2000, replicates=4000, efficiency_bound=1.0884501904, **EFFECT
    ),
    *cells.calibration(
        scenario="competing",
        estimand="difference_death_t4",
        label="death",
        fit=partial(estimate, law=COMPETING, horizons=(4,)),
        n=2000,
        replicates=4000,
        efficiency_bound=0.8067434576,
    ),
    *cells.size_and_power(
        null=Scenario(NO_EFFECT.draw, NO_EFFECT.truth),
        alternative="survival",
        power=0.98,
        estimand="difference_event_t5",
        label="effect",
        fit=at_visit_5,
    ),
]

STUDY = StudyRecord(
    slug="point-survival-hazard",
    subject="hazard-tmle",
    scenarios={name: Scenario(law.draw, law.truth) for name, law in LAWS.items()},
    fit=fit,
    n=1000,
    replicates=1200,
    seed=2009,
    references=[
        RReference(
            "riskRegression",
            "../../r/risk_regression_aiptw.R",
            packages={"riskRegression": "2026.03.11", "survival": "3.8-12"},
            args={"horizons": SURVIVAL.horizons},
            scenarios=["survival"],
            comparison="different estimator",
            unmatched=[
                "It is a one-step estimator, with no targeting step.",
                "Its event and dropout models are Cox models, where the subject's are logistic.",
            ],
        ),
        RReference(
            "survtmle",
            "../../r/survtmle_hazard.R",
            packages={"survtmle": "1.1.1"},
            args={
                "horizons": {name: law.horizons for name, law in LAWS.items()},
                "causes": {name: law.causes for name, law in LAWS.items()},
            },
            unmatched=["It fluctuates one cause at a time, and has its own stopping rule."],
            pending="survtmle cannot be installed from conda-forge",
        ),
    ],
    cells=CELLS,
    document=["../../docs/studies/point-survival-hazard.md", "../../docs/studies/index.md"],
    descriptions={
        "survival": "One kind of event over five visits, with confounding and dropout.",
        "competing": "Relapse and death compete over four visits.",
        **{
            estimand(quantity, cause, horizon): text.format(cause=cause, horizon=horizon)
            for law in LAWS.values()
            for cause in law.causes
            for horizon in law.horizons
            for quantity, text in QUANTITIES.items()
        },
        "double_robustness": "Either set of models is enough to remove the bias.",
        "effect__hazards_right": "Right hazards; treatment and dropout ignore the covariates.",
        "effect__mechanisms_right": "Saturated treatment and dropout; wrong hazards.",
        "effect__all_wrong": "Every model ignores the covariates, so the bias must show.",
        "targeting_necessity": "With wrong hazards, it is the targeting that removes the bias.",
        "effect__targeted": "Wrong hazards, after targeting.",
        "effect__untargeted": "The same hazards before targeting, so the bias must show.",
        "root_n_and_efficiency": "Inference is valid at each of three sample sizes.",
        **{f"effect__n_{n}": f"The effect at visit 5, at n = {n}." for n in (500, 2000, 8000)},
        "interval_calibration": "Standard errors are right to 7%, and reach the efficiency bound.",
        "effect__correctly_specified": "The effect on the risk of the event by visit 5.",
        "death__correctly_specified": "The effect on the risk of death by visit 4.",
        "type_i_error": "The Wald test keeps its size.",
        "effect__null": "A law in which treatment does nothing.",
        "power": "The same test rejects when there is an effect.",
        "effect__alternative": "The law of the `survival` scenario.",
    },
    limitations=[
        "Covariates are discrete, and every model is parametric and fitted without cross-fitting.",
        "Treatment is binary and given once. There are no weights, clusters or missing covariates.",
        "Positivity is good, so the truncation of weights is never reached.",
        "Intervals are pointwise. Competing risks have no comparator until survtmle runs.",
    ],
    comparator_survey={
        "survtmle": "The same estimator. Declared, and pending.",
        "riskRegression": "Used. It reaches the same parameter by augmented weighting.",
    },
)
