import numpy as np
import statsmodels.api as sm
from audited import binomials, blocks, case, linear, poissons
from scipy import stats
from statsmodels.duration.survfunc import survdiff
from statsmodels.sandbox.stats.runs import runstest_1samp
from statsmodels.stats import (
    contingency_tables,
    diagnostic,
    meta_analysis,
    multivariate,
    nonparametric,
    oneway,
    proportion,
    rates,
    weightstats,
)
from statsmodels.stats.multitest import multipletests

from pytest_studies import Discoveries, Draw, Interval, PValue, laws

OURS = "statsmodels.stats."
THEIRS = {"alternative": {"two-sided": "two-sided", "less": "smaller", "greater": "larger"}}
BINOMIALS = {"n": (40, 200), "p": (0.15, 0.5), "ratio": (0.5, 2.0)}
POISSONS = {"mean": (10.0, 60.0), "exposure": (0.5, 3.0), "ratio": (0.5, 2.0)}
LINEAR = {"draw": linear, "space": {"n": (30, 200), "k": (2, 6)}, "fits": 2500}
NORMAL = "A normal linear model"


def ols(data):
    return sm.OLS(data["y"], data["x"]).fit()


case(
    OURS + "proportion.proportion_confint(beta)",
    "A binomial count",
    lambda x, alternative: Interval(
        *proportion.proportion_confint(x.sum(), len(x), method="beta", alternative=alternative)
    ),
    laws.proportion("rare_events"),
    "binom.test",
    truth=None,
    space=THEIRS,
)
case(
    OURS + "proportion.proportion_confint(binom_test)",
    "A binomial count",
    lambda x: Interval(*proportion.proportion_confint(x.sum(), len(x), method="binom_test")),
    laws.proportion("rare_events"),
    truth=None,
    space={"n": (10, 50)},
    fits=1000,
)
case(
    OURS + "proportion.test_proportions_2indep(score)",
    "Two binomial counts, whose chances differ by the tested value",
    lambda c, gap, alternative: proportion.test_proportions_2indep(
        *c, gap, "score", alternative=alternative
    ),
    draw=binomials,
    space=BINOMIALS | {"gap": (0.0, 0.4)} | THEIRS,
    fits=10_000,
)
for compare, methods, truth in (
    ("diff", ["newcomb", "agresti-caffo", "score"], lambda gap: gap),
    ("ratio", ["log-adjusted", "score"], lambda p, gap: (p + gap) / p),
    (
        "odds-ratio",
        ["logit-smoothed", "score"],
        lambda p, gap: (p + gap) / p * (1 - p) / (1 - p - gap),
    ),
):
    case(
        OURS + f"proportion.confint_proportions_2indep({compare})",
        "Two binomial counts",
        lambda c, method, compare=compare: Interval(
            *proportion.confint_proportions_2indep(*c, method, compare)
        ),
        draw=binomials,
        truth=truth,
        space=BINOMIALS | {"gap": (0.0, 0.35), "method": methods},
    )
case(
    OURS + "proportion.multinomial_proportions_confint",
    "Five or more expected in each cell; all the chances at once",
    lambda c: Interval(*proportion.multinomial_proportions_confint(c).T, simultaneous=True),
    draw=lambda rng, n, k: Draw(rng.multinomial(n, p := np.full(k, 1 / k)), p),
    truth=None,
    space={"n": (50, 300), "k": (3, 10)},
)
case(
    OURS + "rates.test_poisson_2indep",
    "Two Poisson counts, whose rates have the tested ratio",
    lambda c, ratio, method, alternative: rates.test_poisson_2indep(
        *c, value=ratio, method=method, alternative=alternative
    ),
    r="poisson.test",
    in_r={"space": POISSONS | THEIRS | {"method": ["exact-cond"]}},
    draw=poissons,
    space=POISSONS
    | THEIRS
    | {"method": ["score", "score-log", "wald-log", "sqrt", "exact-cond", "cond-midp"]},
    fits=10_000,
)
case(
    OURS + "rates.confint_poisson",
    "A Poisson count",
    lambda c, method: Interval(*rates.confint_poisson(c[2], c[3], method)),
    r="poisson.test",
    in_r={"space": {"mean": (10.0, 60.0), "exposure": (0.2, 5.0), "method": ["exact-c"]}},
    draw=poissons,
    truth=lambda mean: mean,
    space={
        "mean": (30.0, 90.0),
        "exposure": (0.2, 5.0),
        "method": [
            "exact-c",
            "score",
            "jeff",
            "waldccv",
            "midp-c",
            "sqrt",
            "sqrt-a",
            "sqrt-v",
            "sqrt-cent",
            "sqrt-centcc",
        ],
    },
)
case(
    OURS + "rates.confint_poisson_2indep",
    "Two Poisson counts",
    lambda c, method: Interval(*rates.confint_poisson_2indep(*c, method=method)),
    draw=poissons,
    truth=lambda ratio: ratio,
    space=POISSONS | {"method": ["waldcc", "wald-log", "sqrtcc", "mover", "score", "score-log"]},
)
case(
    OURS + "weightstats.CompareMeans.tconfint_diff",
    "Normal groups with any variances",
    lambda g, alternative: Interval(
        *weightstats.CompareMeans.from_data(g[1], g[0]).tconfint_diff(0.05, alternative, "unequal")
    ),
    laws.groups("mean", "unequal_sizes", "unequal_spreads", effect=1.0),
    "t.test",
    truth=None,
    space=THEIRS | {"n": (20, 100)},
)
case(
    OURS + "weightstats.ztest",
    "Large normal groups with any variances",
    lambda g: PValue(weightstats.ztest(*g, usevar="unequal")[1]),
    laws.groups("mean", "unequal_sizes", "unequal_spreads"),
    space={"n": (100, 200)},
)
case(
    OURS + "oneway.anova_oneway(unequal)",
    "Normal groups with any variances",
    lambda g, use_var: oneway.anova_oneway(g, use_var=use_var),
    laws.groups("mean", "unequal_sizes", "unequal_spreads", count=4),
    "oneway.test",
    {"space": {"use_var": ["unequal", "equal"]}},
    space={"use_var": ["unequal", "bf"], "n": (20, 100)},
)
case(
    OURS + "nonparametric.rank_compare_2indep",
    "Symmetric laws with one centre and any spreads, with ties",
    lambda g: Interval(*nonparametric.rank_compare_2indep(*g).conf_int()),
    laws.groups("median", "tails", "ties", "unequal_sizes", "unequal_spreads"),
    truth=0.5,
    space={"n": (40, 100)},
)


def strata(rng, n, k, odds):
    p = rng.uniform(0.3, 0.6, k)
    first, second = rng.binomial(n, odds * p / (1 - p + odds * p)), rng.binomial(n, p)
    return np.array([[first, n - first], [second, n - second]], float).reshape(4, k)


def stratified(counts):
    return contingency_tables.StratifiedTable(counts.reshape(2, 2, -1))


STRATA = {"n": (20, 80), "k": (2, 8), "odds": (0.5, 2.0)}
case(
    OURS + "contingency_tables.StratifiedTable.test_null_odds",
    "Strata with an odds ratio of 1",
    lambda c: stratified(c).test_null_odds(correction=True),
    r="mantelhaen.test",
    draw=strata,
    space=STRATA | {"odds": [1.0]},
)
case(
    OURS + "contingency_tables.StratifiedTable.test_equal_odds",
    "Strata with one odds ratio",
    lambda c, adjust: stratified(c).test_equal_odds(adjust),
    draw=strata,
    space=STRATA | {"adjust": [False, True]},
)
case(
    OURS + "contingency_tables.StratifiedTable.oddsratio_pooled_confint",
    "Strata with one odds ratio",
    lambda c: Interval(*stratified(c).oddsratio_pooled_confint()),
    r="mantelhaen.test",
    draw=strata,
    truth=lambda odds: odds,
    space=STRATA,
)
case(
    OURS + "contingency_tables.mcnemar",
    "Pairs with one chance on both sides",
    lambda t: contingency_tables.mcnemar(t, exact=False),
    r="mcnemar.test",
    draw=lambda rng, n, p: rng.multinomial(n, [0.5 - p, p, p, 0.5 - p]).reshape(2, 2),
    space={"n": (60, 200), "p": (0.1, 0.3)},
)
case(
    OURS + "contingency_tables.cochrans_q",
    "Binary treatments that are alike",
    lambda x: contingency_tables.cochrans_q(x > 0),
    draw=blocks,
    space={"n": (24, 100), "k": (3, 6)},
)
case(
    "statsmodels.sandbox.stats.runs.runstest_1samp",
    "Independent values",
    lambda x: PValue(runstest_1samp(x, "median")[1]),
    laws.one_sample("median"),
    space={"n": (10, 80)},
)
case(
    OURS + "diagnostic.het_goldfeldquandt",
    NORMAL,
    lambda d, split, alternative: PValue(
        diagnostic.het_goldfeldquandt(d["y"], d["x"], split=split, alternative=alternative)[1]
    ),
    draw=linear,
    space={
        "n": (40, 200),
        "split": (0.15, 0.85),
        "alternative": ["increasing", "decreasing", "two-sided"],
    },
)
case(
    OURS + "diagnostic.het_breuschpagan",
    NORMAL,
    lambda d: PValue(diagnostic.het_breuschpagan(ols(d).resid, d["x"], robust=False)[1]),
    **LINEAR,
)
case(
    OURS + "diagnostic.linear_harvey_collier",
    NORMAL,
    lambda d: diagnostic.linear_harvey_collier(ols(d)),
    **LINEAR | {"fits": 1500},
)
case(
    OURS + "diagnostic.linear_rainbow",
    NORMAL,
    lambda d, by_distance: PValue(diagnostic.linear_rainbow(ols(d), use_distance=by_distance)[1]),
    **LINEAR | {"space": LINEAR["space"] | {"by_distance": [False, True]}},
)
case(
    OURS + "diagnostic.acorr_breusch_godfrey",
    NORMAL,
    lambda d: PValue(diagnostic.acorr_breusch_godfrey(ols(d), 3)[3]),
    **LINEAR,
)
case(
    OURS + "diagnostic.lilliefors",
    "The tested law",
    lambda x, law: PValue(diagnostic.lilliefors(x, law)[1]),
    draw=lambda rng, n, law: rng.exponential(2, n) if law == "exp" else rng.normal(1, 2, n),
    space={"n": (5, 300), "law": ["norm", "exp"]},
)
for name, test in {
    "test_cov": lambda x, n: multivariate.test_cov(np.cov(x.T), n, np.eye(x.shape[1])),
    "test_cov_spherical": lambda x, n: multivariate.test_cov_spherical(np.cov(x.T), n),
    "test_cov_diagonal": lambda x, n: multivariate.test_cov_diagonal(np.cov(x.T), n),
    "test_cov_blockdiagonal": lambda x, n: multivariate.test_cov_blockdiagonal(
        np.cov(x.T), n, [1, x.shape[1] - 1]
    ),
    "test_cov_oneway": lambda x, n: multivariate.test_cov_oneway(
        [np.cov(x[: n // 3].T), np.cov(x[n // 3 :].T)], [n // 3, n - n // 3]
    ),
}.items():
    case(
        OURS + f"multivariate.{name}",
        "Independent standard normal variables",
        test,
        draw=lambda rng, n, k: rng.normal(size=(n, k)),
        space={"n": (30, 200), "k": (2, 6)},
    )


def p_values(rng, n, share):
    real = np.arange(n) < int(share * n)
    return Draw(stats.norm.sf(rng.normal(3 * real)), real)


for controls, methods in (
    ("fwer", ["holm", "hommel", "simes-hochberg", "holm-sidak"]),
    ("fdr", ["fdr_bh", "fdr_by", "fdr_tsbky", "fdr_gbs"]),
):
    space = {"n": (2, 60), "share": (0.0, 0.9), "method": methods}
    case(
        OURS + f"multitest.multipletests({controls})",
        "Independent p-values",
        lambda p, method, controls=controls: Discoveries(
            multipletests(p, method=method)[0], controls
        ),
        r="p.adjust",
        in_r={"space": space | {"method": methods[: 3 if controls == "fwer" else 2]}},
        draw=p_values,
        truth=None,
        space=space,
        fits=1500,
    )


def studies(rng, n, between):
    variance = rng.uniform(0.5, 1.5, n)
    return rng.normal(0, np.sqrt(variance + between)), variance


case(
    OURS + "meta_analysis.combine_effects",
    "Normal effects; the interval of Hartung and Knapp",
    lambda s, method: Interval(
        *meta_analysis.combine_effects(*s, method, use_t=True).conf_int()[3]
    ),
    draw=studies,
    truth=0,
    space={"n": (4, 30), "between": (0.0, 3.0), "method": ["iterated", "chi2"]},
)
case(
    "statsmodels.duration.survfunc.survdiff(fh)",
    "One law in both arms, censored at random",
    lambda d: PValue(survdiff(d["time"], d["event"], d["treated"], "fh", fh_p=1)[1]),
    laws.survival("log_hazard_ratio", "censoring", "unequal_sizes"),
    "survival::survdiff",
    space={"n": (40, 200)},
)
case(
    "statsmodels.api.OLS(HC3)",
    "Independent errors with unequal variances",
    lambda d: Interval(
        *sm.OLS(d["y"].values, sm.add_constant(d[["x", "z"]].values))
        .fit(cov_type="HC3", use_t=True)
        .conf_int()[1]
    ),
    laws.regression("heteroscedasticity", "collinearity", "tails"),
    "sandwich::vcovHC",
    truth=None,
    space={"n": (50, 200)},
    fits=2500,
)
