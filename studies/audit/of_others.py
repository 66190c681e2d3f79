import arch.bootstrap
import arch.unitroot
import arch.univariate
import lifelines
import lifelines.statistics
import numpy as np
import pandas as pd
import pingouin
import scikit_posthocs as posthocs
from audited import SIDES, blocks, case, pairs, sampler_test
from linearmodels.iv import IV2SLS
from mapie.regression import SplitConformalRegressor
from sklearn.linear_model import LinearRegression

from pytest_studies import Discoveries, Draw, Interval, Margins, PValue, laws

SLOW = 3000
NULL_ARMS = laws.survival("log_hazard_ratio", "censoring", "unequal_sizes")
ALIKE = "One law in both arms, censored at random"


def arms(data):
    return (data[data["treated"] == arm] for arm in (0, 1))


def logrank(data, weightings):
    (a, b), powers = arms(data), {"p": 1, "q": 0} if weightings == "fleming-harrington" else {}
    return lifelines.statistics.logrank_test(
        a["time"], b["time"], a["event"], b["event"], weightings=weightings, **powers
    )


def kaplan_meier(data):
    return lifelines.KaplanMeierFitter().fit(data["time"], data["event"])


def at_one(table):
    return table.loc[:1.0].iloc[-1]


case(
    "lifelines.statistics.logrank_test(weightings)",
    ALIKE,
    logrank,
    NULL_ARMS,
    "survival::survdiff",
    {"space": {"n": (40, 100), "weightings": ["fleming-harrington"]}, "fits": 1000},
    space={"n": (40, 100), "weightings": ["wilcoxon", "tarone-ware", "peto", "fleming-harrington"]},
    fits=SLOW,
)
case(
    "lifelines.KaplanMeierFitter",
    "Censoring at random; the survival at one time",
    lambda d: Interval(*at_one(kaplan_meier(d[d["treated"] == 0]).confidence_interval_)),
    laws.survival("survival", "censoring"),
    "survival::survfit",
    {"fits": 1000},
    truth=None,
    space={"n": (80, 200), "censoring": (0.0, 0.5)},
    fits=SLOW,
)
case(
    "lifelines.NelsonAalenFitter",
    "Censoring at random; the cumulative hazard at one time",
    lambda d: Interval(
        *at_one(lifelines.NelsonAalenFitter().fit(d["time"], d["event"]).confidence_interval_)
    ),
    laws.survival("survival", "censoring"),
    truth=1.0,
    space={"n": (40, 100), "censoring": (0.0, 0.5)},
    fits=SLOW,
)

CORRELATED = {"n": (20, 100), "rho": (-0.8, 0.8)}


def p_of(table):
    """Pingouin's tables spell that column in several ways."""
    return PValue(table.filter(["p_val", "p_unc", "pval"]).iloc[0, 0])


def long(groups):
    sizes = [len(each) for each in groups]
    return pd.DataFrame({"y": np.concatenate(groups), "g": np.repeat(range(len(groups)), sizes)})


case(
    "pingouin.corr(robust)",
    "Independent normal variables",
    lambda x, method, alternative: p_of(pingouin.corr(*x.T, alternative, method)),
    draw=pairs,
    space={"n": (20, 100), "method": ["bicor", "percbend", "spearman", "kendall"], **SIDES},
    fits=SLOW,
)
case(
    "pingouin.compute_esci",
    "A bivariate normal law",
    lambda x, n, alternative: Interval(
        *pingouin.compute_esci(
            np.corrcoef(*x.T)[0, 1], n, n, eftype="r", decimals=9, alternative=alternative
        )
    ),
    r="cor.test",
    draw=pairs,
    truth=lambda rho: rho,
    space=CORRELATED | SIDES,
)
case(
    "pingouin.compute_esci(paired)",
    "Paired normal values with one variance",
    lambda x, n: Interval(
        *pingouin.compute_esci(
            pingouin.compute_effsize(x[:, 0] + 0.5, x[:, 1], paired=True),
            n,
            n,
            paired=True,
            decimals=9,
        )
    ),
    draw=pairs,
    truth=0.5,
    space={"n": (20, 100), "rho": (0.0, 0.9)},
)
case(
    "pingouin.welch_anova",
    "Normal groups with any variances",
    lambda g: p_of(pingouin.welch_anova(long(g), "y", "g")),
    laws.groups("mean", "unequal_sizes", "unequal_spreads", count=3),
    "oneway.test",
    {"fits": 1000},
    space={"n": (20, 100)},
    fits=SLOW,
)
case(
    "pingouin.sphericity",
    "Normal repeated measures with equal correlations",
    lambda x, method: pingouin.sphericity(pd.DataFrame(x), method=method),
    r="mauchly.test",
    in_r={"space": {"n": (15, 80), "k": (3, 7), "method": ["mauchly"]}, "fits": 1000},
    draw=blocks,
    space={"n": (15, 80), "k": (3, 7), "method": ["mauchly", "jns"]},
    fits=SLOW,
)
case(
    "pingouin.multivariate_normality",
    "A normal law",
    lambda x: pingouin.multivariate_normality(x),
    draw=blocks,
    space={"n": (20, 100), "k": (2, 6)},
    fits=2500,
)
case(
    "pingouin.multivariate_ttest",
    "Normal groups with one covariance",
    lambda x, n: p_of(pingouin.multivariate_ttest(x[: n // 3], x[n // 3 :])),
    draw=blocks,
    space={"n": (24, 100), "k": (2, 6)},
    fits=SLOW,
)
ANGLES = {"draw": lambda rng, n: rng.uniform(-np.pi, np.pi, (2, n)), "space": {"n": (10, 100)}}
case(
    "pingouin.circ_rayleigh",
    "Uniform angles",
    lambda a: PValue(pingouin.circ_rayleigh(a[0])[1]),
    **ANGLES,
)
case(
    "pingouin.circ_vtest",
    "Uniform angles",
    lambda a: PValue(pingouin.circ_vtest(a[0], 1.0)[1]),
    **ANGLES,
)
case(
    "pingouin.circ_corrcc(correction_uniform)",
    "Independent uniform angles",
    lambda a: PValue(pingouin.circ_corrcc(*a, correction_uniform=True)[1]),
    **ANGLES,
)
case(
    "pingouin.circ_corrcl",
    "Angles, and an independent variable",
    lambda a: PValue(pingouin.circ_corrcl(*a)[1]),
    **ANGLES,
)

POSTHOCS = "scikit_posthocs."
RANKED = laws.groups("median", "skew", "ties", "unequal_sizes", count=4)


def family(table):
    """Of all pairs, those that differ."""
    return Discoveries(np.asarray(table)[np.triu_indices(len(table), 1)] <= 0.05, "fwer")


for name, assumed, own, options in (
    ("posthoc_dunn", "One law in all groups, with ties", RANKED, {"p_adjust": "holm"}),
    ("posthoc_conover", "One law in all groups, with ties", RANKED, {"p_adjust": "holm"}),
    ("posthoc_vanwaerden", "One law in all groups, with ties", RANKED, {"p_adjust": "holm"}),
    ("posthoc_nemenyi", "One law in all groups, with ties", RANKED, {}),
    (
        "posthoc_scheffe",
        "Normal groups with one variance",
        laws.groups("mean", "unequal_sizes", count=4),
        {},
    ),
    (
        "posthoc_tamhane",
        "Normal groups with any variances",
        laws.groups("mean", "unequal_sizes", "unequal_spreads", count=4),
        {},
    ),
):
    case(
        POSTHOCS + name,
        assumed,
        lambda g, name=name, options=options: family(
            getattr(posthocs, name)(long(g), "y", "g", **options)
        ),
        own,
        truth=np.zeros(6, bool),
        space={"n": (20, 60)},
        fits=SLOW,
    )
for name in (
    "posthoc_conover_friedman",
    "posthoc_quade",
    "posthoc_durbin",
    "posthoc_siegel_friedman",
):
    case(
        POSTHOCS + name,
        "Treatments that are alike, with ties; the first pair",
        lambda x, name=name: PValue(getattr(posthocs, name)(x).iloc[0, 1]),
        draw=blocks,
        space={"n": (10, 40), "k": (3, 6), "levels": [0, 8]},
        fits=SLOW,
    )
case(
    POSTHOCS + "test_mackwolfe",
    "One continuous law in all groups, and a known peak",
    lambda g, peak: PValue(posthocs.test_mackwolfe(long(g), "y", "g", p=peak)[0]),
    laws.groups("median", "unequal_sizes", count=4),
    space={"n": (8, 20), "peak": (1, 3)},
    fits=SLOW,
)
case(
    POSTHOCS + "test_osrt",
    "Normal groups with one variance and one size",
    lambda g: PValue(posthocs.test_osrt(long(g), "y", "g")[0]),
    laws.groups("mean", count=4),
    space={"n": (5, 40)},
    fits=1000,
)
for name, test in {
    "outliers_grubbs": lambda x: posthocs.outliers_grubbs(x, hypo=True),
    "outliers_gesd": lambda x: posthocs.outliers_gesd(x, 3, hypo=True).any(),
}.items():
    case(
        POSTHOCS + name,
        "A normal sample with no outlier",
        lambda x, test=test: Discoveries([test(x)], "fwer"),
        laws.one_sample("mean"),
        truth=[False],
        space={"n": (25, 200)},
    )

WALK = {"draw": lambda rng, n: rng.normal(size=n).cumsum(), "fits": 2000}
case(
    "arch.unitroot.VarianceRatio",
    "A random walk",
    lambda y, lags, robust, overlap: arch.unitroot.VarianceRatio(
        y, lags, robust=robust, overlap=overlap
    ),
    space={"n": (200, 1000), "lags": (2, 8), "robust": [False, True], "overlap": [True, False]},
    **WALK,
)
case(
    "arch.unitroot.PhillipsPerron",
    "A random walk",
    lambda y, trend, statistic: arch.unitroot.PhillipsPerron(y, 2, trend, statistic),
    space={"n": (100, 500), "trend": ["n", "c", "ct"], "statistic": ["tau", "rho"]},
    **WALK,
)
case(
    "arch.unitroot.DFGLS",
    "A random walk",
    lambda y, trend: arch.unitroot.DFGLS(y, 1, trend),
    space={"n": (250, 1000), "trend": ["c", "ct"]},
    **WALK,
)


def bootstrapped(x, rng, method, tail):
    resampler = arch.bootstrap.IIDBootstrap(x, seed=rng)
    return Interval(*resampler.conf_int(np.mean, 199, method, tail=tail).ravel())


case(
    "arch.bootstrap.IIDBootstrap.conf_int",
    "A normal mean",
    bootstrapped,
    laws.one_sample("mean"),
    truth=None,
    space={
        "n": (60, 100),
        "method": ["basic", "percentile", "norm", "bc"],
        "tail": ["two", "lower", "upper"],
    },
    fits=SLOW,
)


def skew_student(rng, eta, skew):
    return arch.univariate.SkewStudent(seed=rng).simulate([eta, skew])(500)


case(
    "arch.univariate.SkewStudent.simulate",
    "500 draws, against its cdf",
    lambda x, rng, eta, skew: sampler_test(
        x, lambda v: arch.univariate.SkewStudent().cdf(v, [eta, skew]), rng
    ),
    draw=skew_student,
    space={"eta": (2.1, 50.0), "skew": (-0.95, 0.95)},
    fits=2000,
)


def instrumented(rng, n, k, endogeneity=0.0):
    z, (u, v) = rng.normal(size=(n, k)), rng.normal(size=(2, n))
    x = z.sum(axis=1) + v
    return 1 + x + u + endogeneity * v, np.ones(n), x, z


def iv(data):
    return IV2SLS(*data).fit(cov_type="unadjusted")


for name in ("wu_hausman", "durbin"):
    case(
        f"linearmodels.iv.IV2SLS.{name}",
        "Strong instruments, and an exogenous regressor",
        lambda data, name=name: getattr(iv(data), name)(),
        draw=instrumented,
        space={"n": (100, 300), "k": (1, 6)},
        fits=1500,
    )
case(
    "linearmodels.iv.IV2SLS.wooldridge_overid",
    "Strong and valid instruments",
    lambda data: iv(data).wooldridge_overid,
    draw=instrumented,
    space={"n": (100, 300), "k": (2, 6), "endogeneity": (0.0, 1.0)},
    fits=1500,
)

FITTED = LinearRegression().fit([[0.0], [1.0]], [0.0, 1.0])


def exchangeable(rng, n, level):
    x = rng.normal(size=(n + 20, 1))
    y = x[:, 0] + rng.exponential(size=n + 20)
    return Draw((x[:n], y[:n], x[n:]), y[n:])


def split_conformal(data, level):
    model = SplitConformalRegressor(FITTED, level).conformalize(*data[:2])
    return Interval(*model.predict_interval(data[2])[1][:, :, 0].T)


case(
    "mapie.regression.SplitConformalRegressor",
    "Exchangeable points; 90% intervals",
    split_conformal,
    draw=exchangeable,
    truth=None,
    margins=Margins(alpha=0.1),
    space={"n": (11, 100), "level": [0.9]},
    fits=SLOW,
)
