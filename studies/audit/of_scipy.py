import numpy as np
from audited import SIDES, binomials, blocks, case, pairs, poissons, sampler_test
from scipy import stats
from scipy.stats import mstats

from pytest_studies import Estimate, Interval, PValue, laws

SHAPES = "skew", "tails", "contamination"
ALIKE = laws.groups("median", *SHAPES, "unequal_sizes")
TIED = laws.groups("median", *SHAPES, "ties", "unequal_sizes")
THREE = laws.groups("median", *SHAPES, "ties", "unequal_sizes", count=3)
MEDIAN = laws.one_sample("median", *SHAPES)
BLOCKS = {"draw": blocks, "space": {"n": (11, 60), "k": (3, 7), "levels": [0, 8, 3]}}
PAIRS = {"draw": pairs, "space": {"n": (10, 100), "levels": [0, 8, 4], **SIDES}}
SAME, SAME_TIED = "One continuous law in both groups", "One law in all groups, with ties"


def sided(test, **options):
    return lambda groups, alternative: test(*groups, alternative=alternative, **options)


case("scipy.stats.ansari", SAME_TIED, sided(stats.ansari), TIED, "ansari.test", space=SIDES)
case("scipy.stats.mood", SAME_TIED, sided(stats.mood), TIED, "mood.test", space=SIDES)
case("scipy.stats.fligner", SAME_TIED, lambda g: stats.fligner(*g), THREE, "fligner.test")
case("scipy.stats.kruskal", SAME_TIED, lambda g: stats.kruskal(*g), THREE, "kruskal.test")
case(
    "scipy.stats.mannwhitneyu",
    SAME_TIED,
    sided(stats.mannwhitneyu, method="asymptotic"),
    TIED,
    "wilcox.test",
    space=SIDES,
)
case(
    "scipy.stats.wilcoxon",
    "A symmetric law, with ties and zeros",
    lambda x, alternative, zeros: stats.wilcoxon(x, None, zeros, True, alternative, "approx"),
    laws.one_sample("median", "tails", "ties"),
    "wilcox.test",
    {"space": SIDES | {"zeros": ["wilcox"]}},
    space=SIDES | {"zeros": ["wilcox", "pratt", "zsplit"]},
)
case(
    "scipy.stats.brunnermunzel",
    "Symmetric laws with one centre and any spreads, with ties",
    sided(stats.brunnermunzel),
    laws.groups("median", "tails", "ties", "unequal_sizes", "unequal_spreads"),
    space=SIDES | {"n": (40, 100)},
)
case(
    "scipy.stats.ks_2samp",
    SAME,
    sided(stats.ks_2samp),
    ALIKE,
    "ks.test",
    space=SIDES | {"n": (10, 45)},
)
case(
    "scipy.stats.cramervonmises_2samp",
    SAME,
    lambda g: stats.cramervonmises_2samp(*g, method="asymptotic"),
    ALIKE,
)
case(
    "scipy.stats.epps_singleton_2samp",
    "One law in both groups, which may be discrete, and 25 or more in each",
    lambda g: stats.epps_singleton_2samp(*g),
    laws.groups("median", *SHAPES, "ties"),
    space={"n": (25, 100)},
)
case(
    "scipy.stats.alexandergovern",
    "Normal groups with any variances",
    lambda g: stats.alexandergovern(*g),
    laws.groups("mean", "unequal_sizes", "unequal_spreads", count=4),
    fits=2000,
)
case(
    "scipy.stats.ttest_ind(trim)",
    "Symmetric laws with long tails and any variances",
    sided(stats.ttest_ind, equal_var=False, trim=0.2),
    laws.groups("mean", "tails", "contamination", "unequal_sizes", "unequal_spreads"),
    space=SIDES | {"n": (30, 100)},
)
case(
    "scipy.stats.kendalltau",
    "Independent variables, with ties",
    lambda x, alternative: stats.kendalltau(*x.T, alternative=alternative, method="asymptotic"),
    r="cor.test",
    **PAIRS,
)
case(
    "scipy.stats.somersd",
    "Independent ordinal variables",
    lambda x, alternative: stats.somersd(*x.T, alternative=alternative),
    draw=pairs,
    space={"n": (20, 200), "levels": [4, 8], **SIDES},
    fits=2000,
)
case(
    "scipy.stats.chatterjeexi",
    "Independent variables, with ties in y",
    lambda x: stats.chatterjeexi(np.arange(len(x)), x[:, 1]),
    draw=pairs,
    space={"n": (20, 200), "levels": [0, 8, 4]},
)
case(
    "scipy.stats.pearsonr(confidence_interval)",
    "A bivariate normal law",
    lambda x, alternative: stats.pearsonr(*x.T, alternative=alternative).confidence_interval(),
    r="cor.test",
    draw=pairs,
    truth=lambda rho: rho,
    space={"n": (5, 100), "rho": (-0.95, 0.95), **SIDES},
)
case(
    "scipy.stats.friedmanchisquare",
    "Treatments that are alike, over ten subjects, with ties",
    lambda x: stats.friedmanchisquare(*x.T),
    r="friedman.test",
    **BLOCKS,
)
case(
    "scipy.stats.page_trend_test",
    "Treatments that are alike, with ties",
    lambda x: stats.page_trend_test(x, method="asymptotic"),
    **BLOCKS,
)
case(
    "scipy.stats.quantile_test(confidence_interval)",
    "Any law, with ties",
    lambda x, alternative: stats.quantile_test(x, alternative=alternative).confidence_interval(),
    laws.one_sample("median", *SHAPES, "ties"),
    truth=0,
    space=SIDES,
)
case(
    "scipy.stats.binomtest",
    "A binomial count",
    lambda x, p, alternative: stats.binomtest(int(x.sum()), len(x), p, alternative),
    laws.proportion("rare_events"),
    "binom.test",
    space=SIDES,
)
case(
    "scipy.stats.binomtest(wilsoncc)",
    "A binomial count",
    lambda x, alternative: stats.binomtest(
        int(x.sum()), len(x), alternative=alternative
    ).proportion_ci(method="wilsoncc"),
    laws.proportion("rare_events"),
    "prop.test",
    truth=None,
    space=SIDES,
)
case(
    "scipy.stats.fisher_exact",
    "Two binomial counts",
    lambda c, alternative: stats.fisher_exact([c[::2], c[1::2] - c[::2]], alternative),
    r="fisher.test",
    draw=binomials,
    space={"n": (5, 80), "p": (0.05, 0.95), "ratio": (0.4, 3.0), **SIDES},
)
case(
    "scipy.stats.poisson_means_test",
    "Two Poisson counts",
    lambda c, alternative: stats.poisson_means_test(
        int(c[0]), c[1], int(c[2]), c[3], alternative=alternative
    ),
    draw=poissons,
    space={"mean": (1.0, 30.0), "exposure": (0.2, 5.0), **SIDES},
)


def censored(data, arm):
    own = data[data["treated"] == arm]
    return stats.CensoredData.right_censored(own["time"], own["event"] == 0)


case(
    "scipy.stats.logrank",
    "One law in both arms, censored at random",
    lambda data: stats.logrank(censored(data, 0), censored(data, 1)),
    laws.survival("log_hazard_ratio", "censoring", "unequal_sizes"),
    "survival::survdiff",
    space={"n": (40, 200)},
    fits=2000,
)
case(
    "scipy.stats.theilslopes",
    "Independent errors of one law",
    lambda data: Interval(*stats.theilslopes(data["y"] - data["z"] / 2, data["x"])[2:]),
    laws.regression(*SHAPES, "leverage", effect=1.0),
    truth=None,
    space={"n": (10, 80)},
)

case(
    "scipy.stats.mstats.median_cihs",
    "A continuous law",
    lambda x: Interval(*mstats.median_cihs(x)),
    MEDIAN,
    truth=0,
)
case(
    "scipy.stats.mstats.mquantiles_cimj",
    "A continuous law",
    lambda x: Interval(*np.ravel(mstats.mquantiles_cimj(x, [0.5]))),
    MEDIAN,
    truth=0,
    space={"n": (30, 200)},
)
case(
    "scipy.stats.mstats.hdquantiles_sd",
    "A symmetric continuous law",
    lambda x: Estimate(float(mstats.hdmedian(x)), float(mstats.hdquantiles_sd(x, [0.5])[0])),
    laws.one_sample("median", "tails"),
    truth=0,
    space={"n": (30, 200)},
)
case(
    "scipy.stats.mstats.trimmed_mean_ci",
    "A symmetric law",
    lambda x: Interval(*mstats.trimmed_mean_ci(x)),
    laws.one_sample("mean", "tails", "contamination"),
    truth=0,
    fits=2000,
)
case(
    "scipy.stats.mstats.compare_medians_ms",
    SAME,
    lambda g: PValue(mstats.compare_medians_ms(*g)),
    laws.groups("median", "tails"),
    space={"n": (30, 200)},
)
case(
    "scipy.stats.mstats.mannwhitneyu",
    SAME_TIED,
    lambda g: mstats.mannwhitneyu(*g),
    TIED,
    "wilcox.test",
    fits=2000,
)
case(
    "scipy.stats.mstats.friedmanchisquare",
    "Treatments that are alike, with ties",
    lambda x: mstats.friedmanchisquare(*x.T),
    r="friedman.test",
    fits=2000,
    **BLOCKS,
)
case(
    "scipy.stats.mstats.kendalltau",
    "Independent variables, with ties",
    lambda x, alternative: mstats.kendalltau(*x.T, method="asymptotic", alternative=alternative),
    r="cor.test",
    draw=pairs,
    space={"n": (10, 30), "levels": [0, 8, 4], **SIDES},
    fits=1500,
)
case(
    "scipy.stats.mstats.kendalltau_seasonal",
    "Independent seasons with no trend",
    lambda x: PValue(float(mstats.kendalltau_seasonal(x)["global p-value (indep)"])),
    draw=lambda rng, n, k: rng.normal(size=(n, k)),
    space={"n": (8, 12), "k": (2, 3)},
    fits=1000,
)


def sampler(name, **space):
    law = getattr(stats, name)

    def draw(rng, **shapes):
        return law.rvs(size=1000, random_state=rng, **shapes), shapes

    def fit(sample, rng):
        draws, shapes = sample
        pmf = hasattr(law, "pmf") and (lambda x: law.pmf(x, **shapes))
        values, at = np.unique(draws, return_inverse=True)
        return sampler_test(draws, lambda _: law.cdf(values, **shapes)[at], rng, pmf)

    case(
        f"scipy.stats.{name}.rvs",
        "1,000 draws, against its cdf",
        fit,
        draw=draw,
        space=space,
        fits=2000,
    )


sampler("argus", chi=(0.01, 8.0))
sampler("vonmises", kappa=stats.loguniform(0.01, 500))
sampler("gennorm", beta=(0.2, 10.0))
sampler("truncnorm", a=(-8.0, 8.0), b=(8.1, 40.0))
sampler("invgauss", mu=stats.loguniform(0.001, 1000))
sampler("loggamma", c=stats.loguniform(0.001, 100))
sampler("yulesimon", alpha=(0.5, 20.0))
sampler("dlaplace", a=(0.05, 5.0))
sampler("planck", lambda_=(0.01, 5.0))
