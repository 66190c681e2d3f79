"""What each finding of the audit turned out to be, by the function and what it was against."""

from typing import NamedTuple

FAULT, LIMIT, OURS = "fault", "limit", "our mistake"


class Sorted(NamedTuple):
    """A fault's `note` has its cause, and its `reproduction` is a file of `faults`."""

    kind: str
    note: str
    reproduction: str = ""


SM = "statsmodels.stats."
_FRIEDMAN = Sorted(
    FAULT,
    "It raises if two subjects have different numbers of tied groups. The source makes one array "
    "of each subject's counts of repeats, `np.array([y for x, y in repeats if x.size > 0])`, where "
    "it should join them.",
    "friedman_ragged_ties.py",
)
_CONTINUITY = Sorted(
    LIMIT,
    "A convention. Where the statistic is within a half of its mean, the continuity correction "
    "passes zero, and R stops it there. It moves only p-values near 1.",
)
SORTED = {
    (SM + "rates.confint_poisson_2indep", "truth"): Sorted(
        FAULT,
        'With `method="sqrtcc"` the interval is for the ratio of the counts, not of the rates. '
        "That branch of the source never reads the exposures.",
        "poisson_ratio_ignores_exposure.py",
    ),
    (SM + "diagnostic.het_goldfeldquandt", "truth"): Sorted(
        FAULT,
        "The one-sided p-values are wrong unless the two parts have the same size. The statistic "
        "has the second part's variance on top, but the source calls `stats.f.sf(fval, "
        "resols1.df_resid, resols2.df_resid)`, with the degrees of freedom swapped.",
        "goldfeld_quandt_degrees.py",
    ),
    (SM + "diagnostic.linear_harvey_collier", "truth"): Sorted(
        FAULT,
        "It gives NaN for a model with more than four columns. The first k - 1 recursive "
        "residuals are undefined, but the source always leaves out three: `rr[3][3:]`.",
        "harvey_collier_skip.py",
    ),
    (SM + "proportion.confint_proportions_2indep(diff)", "truth"): Sorted(
        FAULT,
        'With `method="score"` it raises on ordinary tables. `_score_confint_inversion` brackets '
        "each root by moving an end of Wald's interval by a share of that end's own size, which is "
        "next to nothing when the end is near 0.",
        "score_interval_bracket.py",
    ),
    (SM + "contingency_tables.StratifiedTable.test_equal_odds", "truth"): Sorted(
        FAULT,
        "It gives NaN when the pooled odds ratio is exactly 1. The source solves a quadratic by "
        "dividing by `2 * (1 - r)`, and has no case for the linear equation that is then left.",
        "breslow_day_at_one.py",
    ),
    (SM + "meta_analysis.combine_effects", "truth"): Sorted(
        FAULT,
        "DerSimonian and Laird's variance between studies is by definition at least 0. The source "
        "has `tau2 = (q - df) / c` with no such floor, so weights can be negative, and "
        "intervals NaN.",
        "negative_between_variance.py",
    ),
    ("scipy.stats.ansari", "truth"): Sorted(
        FAULT,
        "With ties it rejects a true null too often, and more so as the samples grow. The source "
        "has a branch for ties, but `mnAB` stays the mean of untied scores, which differs once a "
        "tied group spans the middle rank. R's `ansari.test` gave the same p-values.",
        "ansari_tied_mean.py",
    ),
    ("scipy.stats.mstats.friedmanchisquare", "truth"): _FRIEDMAN,
    ("scipy.stats.mstats.friedmanchisquare", "R"): _FRIEDMAN,
    ("scipy.stats.mood", "R"): Sorted(
        FAULT,
        "The fault is R's, and SciPy's test holds its size. With ties, `mood.test` takes too much "
        "off the variance. Its source has `15 * (N - t)^2`, where Mielke's (1967) formula, which "
        "SciPy follows, has the cumulative counts on both sides of each tied group in place "
        "of `t`.",
        "mood_tied_variance.R",
    ),
    ("scipy.stats.fligner", "truth"): Sorted(
        LIMIT,
        "Under skewed laws the test rejects too often, because each group is centred at its own "
        "median. R gives the same p-values.",
    ),
    ("scipy.stats.epps_singleton_2samp", "truth"): Sorted(
        LIMIT,
        "As documented, the data are scaled by their semi-interquartile range. When half of them "
        "tie, that is 0, and it raises. Such samples are rare, and the hunt below met none.",
    ),
    (SM + "proportion.confint_proportions_2indep(odds-ratio)", "truth"): Sorted(
        LIMIT,
        "The score interval raises if a cell is empty, where the odds ratio is 0 or infinite.",
    ),
    ("pingouin.compute_esci(paired)", "truth"): Sorted(
        LIMIT,
        "The documented standard error of a paired effect size leaves out the correlation. With "
        "`compute_effsize` the interval is too narrow where that is near 0.",
    ),
    ("scipy.stats.mstats.mannwhitneyu", "R"): _CONTINUITY,
    (SM + "contingency_tables.StratifiedTable.test_null_odds", "R"): _CONTINUITY,
    (SM + "contingency_tables.mcnemar", "R"): _CONTINUITY,
    (SM + "proportion.proportion_confint(beta)", "R"): Sorted(
        OURS,
        'We took `alternative="smaller"` for R\'s `"less"`, as it is in `tconfint_diff`. Here it '
        "names the lower bound, and the documentation does not say otherwise. With the sides "
        "swapped, the two agree.",
    ),
}
