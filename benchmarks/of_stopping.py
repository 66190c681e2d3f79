"""How often a run that stops by itself passes, how long it takes, and how its intervals miss."""

import functools
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from measuring import row
from scipy import stats

from pytest_studies import Estimate, Scenario, StudyRecord, assert_valid
from pytest_studies.engine.shards import Shard
from pytest_studies.judging import ratios
from pytest_studies.study import sheet, tables
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.stopping import StudyStopping

LAWS = {
    "normal": stats.norm(),
    "skewed": stats.expon(),
    "heavy-tailed": stats.t(5),
    "discrete": stats.poisson(2),
}
#: Each has one fault at most: its runs, and its bias, SE ratio and coverage.
CASES = {
    "correct": (5000, 0, 1, 0.95),
    "SE 0.7 times": (500, 0, 0.7, None),
    "SE 1.4 times": (500, 0, 1.4, None),
    "covers 0.90": (1000, 0, 1, 0.9),
    "SE 0.8 times": (1000, 0, 0.8, 0.95),
    "SE 1.2 times": (1000, 0, 1.2, 0.95),
    "bias of -0.25 SD": (1000, -0.25, 1, 0.95),
    "bias of 0.25 SD": (1000, 0.25, 1, 0.95),
}
AT_ONCE = 250


def stops_and_passes(truth, answers, seed):
    """Many runs as the scenarios of one study, through its own looks and its own judgement.

    Only the fitting is left out: `answers(rng, size)` gives the columns that fits would fill.
    """
    laws = {str(at): Scenario(print, {"x": truth}) for at in range(AT_ONCE)}
    study = Study.given(StudyRecord(slug="many", scenarios=laws, fit=print, n=1, seed=seed))
    rule, rng, shards, done = StudyStopping(study), np.random.default_rng(seed), [], 0
    course = rule.start
    while course.going:
        size = course.stops[course.going[0]]
        spans = [study.tasks[name].span(done, size) for name in course.going]
        tasks, ids = np.meshgrid(
            [each.task for each in spans], np.arange(done, size), indexing="ij"
        )
        arrays = dict.fromkeys((sheet.STEP, sheet.ESTIMAND, "scale"), np.zeros(ids.size))
        arrays |= {sheet.TASK: tasks.ravel(), "replicate": ids.ravel(), **answers(rng, ids.size)}
        shards.append(Shard(spans, arrays, {"failures": []}))
        course, done = course.after(functools.partial(rule.settled, lambda _: shards)), size
    design = StudyDesign(study.stopped(course.stops))
    judged = tables.judge(design.study, design.answers(shards, design.spans()))
    return list(course.stops.values()), sum(each.passed for each in judged.verdicts)


def _estimates(law, bias, ratio, coverage, rng, size):
    values, sd = law.rvs(size, random_state=rng), law.std()
    columns = {"estimate": (values - law.mean()) / sd + bias, "std_error": np.full(size, ratio)}
    if coverage:
        # Its own interval has this coverage exactly, on the samples whose errors are the smallest.
        rank = law.cdf(values)
        rank -= rng.random(size) * law.pmf(values) if hasattr(law, "pmf") else 0
        centre = stats.norm.ppf(rank)
        reach = stats.norm.ppf((1 + coverage) / 2)
        columns |= {"ci_lower": centre - reach, "ci_upper": centre + reach}
    return columns


def _batch(law, case, seed):
    return stops_and_passes(0, functools.partial(_estimates, LAWS[law], *CASES[case][1:]), seed)


def operating():
    with ProcessPoolExecutor() as pool:
        jobs = {
            (law, case): [
                pool.submit(_batch, law, case, 1000 * at + seed) for seed in range(runs // AT_ONCE)
            ]
            for law in LAWS
            for at, (case, (runs, *_)) in enumerate(CASES.items())
        }
        for (law, case), futures in jobs.items():
            stops, passes = zip(*(each.result() for each in futures), strict=True)
            runs, fits, share = np.size(stops), np.mean(stops), sum(passes) / np.size(stops)
            target, met = "at most 0.5% pass", share <= 0.005
            if case == "correct":
                target = "at least 99.9% pass" + ", in at most 500" * (law == "normal")
                met = share >= 0.999 and (law != "normal" or fits <= 500)
            elif CASES[case][3] is None:
                target, met = "none passes, in at most 150", not share and fits <= 150
            found = f"{sum(passes):,} of {runs:,} pass, in {fits:,.0f} fits"
            yield row(f"{law} errors, {case}", found, target, met)


def misses(runs=4000):
    """Of the 99% intervals of the SE ratio, and of a standardized bias of -0.25."""
    rng = np.random.default_rng(17)
    for name, law in (LAWS | {"lognormal": stats.lognorm(1)}).items():
        for m in (100, 400, 1600):
            missed = np.zeros(2)
            for errors in (law.rvs((runs, m), random_state=rng) - law.mean()) / law.std() - 0.25:
                ratio = ratios.ratio(np.ones(m), errors, 0.99)
                bias = ratios.standardized_mean(errors, 0.99, errors.std(ddof=1))
                missed += [
                    not ratio.lower <= 1 <= ratio.upper,
                    not bias.lower <= -0.25 <= bias.upper,
                ]
            found = "{:.1%} and {:.1%}".format(*missed / runs)
            met = (missed <= stats.binom.ppf(0.99, runs, 0.01)).all()
            yield row(f"Misses under {name} errors, of {m:,} replicates", found, "1%", met)


def one_line(seeds=40):
    def draw(rng, n):
        return rng.normal(0, 1, n)

    def mean(x):
        return Estimate(x.mean(), x.std(ddof=1) / len(x) ** 0.5, df=len(x) - 1)

    seconds, shares = [], []
    for seed in range(seeds):
        began = time.perf_counter()
        count = len(assert_valid(mean, draw=draw, truth=0, n=30, seed=seed).replicates)
        middle, rng = time.perf_counter(), np.random.default_rng(seed)
        for _ in range(count):
            mean(draw(rng, 30))
        seconds.append(middle - began)
        shares.append(seconds[-1] / max(0.15, 3 * (time.perf_counter() - middle)))
    what = "`assert_valid` over 0.15 s, or three bare loops if that is more"
    for name, share in (
        ("median", statistics.median(shares)),
        ("first", shares[0]),
        ("worst", max(shares)),
    ):
        yield row(f"{what}: the {name} of {seeds}", f"{share:.2f}", "at most 1", share <= 1)
    yield row("Seeds that meet it", f"{sum(each <= 1 for each in shares)} of {seeds}")
