"""Each feature through each door, at a usual size and at ten times that."""

import sys

from measuring import PYTEST, cost, project, row

COMMAND = (sys.executable, "-c", "import sys, pytest_studies.cli as c; sys.exit(c.main())")
STUDY = """
import numpy as np
import pandas as pd
from pytest_studies import Cell, Estimate, PValue, PyReference, RReference, Scenario, StudyRecord, batched, grid

K = {scale}

def draw(rng, n, shape=2):
    return rng.gamma(shape, 1 / shape, n)

def mean(x):
    return Estimate(x.mean(-1), x.std(-1, ddof=1) / x.shape[-1] ** 0.5)

def trimmed(x):
    return mean(np.sort(x)[1:-1])

def flaky(x):
    if x[0] > 3.5:
        raise FloatingPointError
    return mean(x)

def frame(rng, n):
    return pd.DataFrame({{"y": draw(rng, n)}})

def study(**fields):
    return StudyRecord(slug="s", seed=3, **{{"n": 200, "scenarios": {{"a": Scenario(draw, 1)}}, **fields}})

def on_a_grid():
    laws = grid(draw, 1, n=[50, 100, 200, 400], shape=range(2, 2 + 10 * K))
    return study(scenarios=laws, methods={{"mean": mean, "trimmed": trimmed}}, gate=[], replicates=500)
"""
#: Each is timed within a script, after its imports and after what stands before a "# timed".
SCRIPTS = {
    "`assert_valid`, 2,000 replicates": "assert_valid(mean, draw=draw, truth=1, n=200, replicates=2000 * K)",
    "`assert_valid`, 20 estimands": "assert_valid(mean, draw=lambda rng, n: rng.normal(size=(20 * K, n)), truth=np.zeros(20 * K), n=200, replicates=1500)",
    "`assert_valid`, batched, n = 5,000": "assert_valid(batched(mean), draw=draw, truth=1, n=5000 * K, replicates=1000)",
    "`assert_agrees`, 2,000 replicates": "assert_agrees(mean, batched(mean), draw=draw, n=200, replicates=2000 * K)",
    "`assert_distribution`, 100,000 draws": "from scipy import stats # timed assert_distribution(lambda rng, n: rng.gamma(2, 1, n), stats.gamma(2), distance=0.01 / K**0.5)",
    "`hunt`, 5,000 fits": "import scipy.stats # timed hunt(mean, draw=draw, truth=1, space={'n': (300, 600), 'shape': (5.0, 9.0)}, fits=5000 * K)",
    "`run`, 40 scenarios": "run(on_a_grid())",
    "`run`, on two workers": "run(on_a_grid(), workers=2)",
    "`run`, again from its cache": "run(on_a_grid(), cache='c') # timed run(on_a_grid(), cache='c')",
    "`run`, on two Dask workers": "import distributed; cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, host='127.0.0.1', protocol='tcp', dashboard_address=None) # timed run(on_a_grid(), cluster=cluster)",
    "Its `save`, `load`, `table` and `plot`": "r = run(on_a_grid()) # timed r.save('r'); r = load('r'); r.table().to_latex(); r.plot('lines', x='shape').savefig('r.png')",
    "`run`, 2,000 replicates with a rival and 1% lost": "run(study(fit=flaky, replicates=2000 * K, failure_bound=0.05, references=[PyReference('t', trimmed, comparison='different estimator')]))",
}
TIMED = """
import time
from declared import *
from pytest_studies import assert_agrees, assert_distribution, assert_valid, hunt, load, run
{before}
began = time.perf_counter()
{timed}
print("\\nseconds", time.perf_counter() - began)
"""
IN_R = (
    "fit <- function(data) list(estimate = mean(data$y), std_error = sd(data$y) / sqrt(nrow(data)))"
)
#: A study, and the commands that are timed on it, in turn.
STUDIES = {
    "on_a_grid()": {
        "`plan`, 40 scenarios": (*COMMAND, "plan"),
        "pytest, the same": (*PYTEST, "-m", "study"),
        "pytest, again from its cache": (*PYTEST, "-m", "study"),
        "Its fast tier": (*PYTEST, "-m", "fast"),
        "`report`": (*COMMAND, "report"),
        "`validate`": (*COMMAND, "validate"),
        "`judge`, its 40,000 rows": (
            *COMMAND,
            "judge",
            "evidence/s/replicates.csv.gz",
            "--out",
            "j",
        ),
    },
    "study(scenarios={'a': Scenario(frame, 1)}, fit=lambda d: mean(d['y'].to_numpy()), replicates=1500 * K, references=[RReference('r', 'mean.R')])": {
        "pytest, 1,500 replicates against R": (*PYTEST, "-m", "study"),
        "The fast tier of that": (*PYTEST, "-m", "fast"),
    },
    "study(fit=mean, replicates=1500 * K, cells=[Cell('root_n_and_efficiency', f'n_{n}', n=n) for n in (200, 400, 800)])": {
        "pytest, 1,500 replicates with three cells": (*PYTEST, "-m", "study"),
        "The differential of those": (*PYTEST, "--study-bind"),
    },
}
BENCHMARK = """
    manifest_id: b
    name: b
    mode: ground_truth
    source: {{type: generator_grid, generators: [{{family: fGn, params: {{H: [0.55, 0.65, 0.8], n: 700}}, replicates: {count}}}]}}
    estimators: [{{name: DFA, target_estimand: hurst_scaling_proxy, params: {{n_bootstrap: 0}}}}, {{name: GPH, target_estimand: hurst_scaling_proxy, params: {{n_bootstrap: 20}}}}]
    metrics: [bias, rmse, coverage]
    seeds: {{global_seed: 2}}
"""
CROSSCHECK = {
    "crosscheck_c_yaml": "{data: d.csv, python: {module: a.py}, r: {script: a.R}}",
    "a_py": "def run(df): return {'r': df['x'].corr(df['y'])}",
    "a_R": "source(Sys.getenv('CROSSVERIFY_R')); a <- cv_args(); d <- read.csv(a$data); cv_emit(list(r = cor(d$x, d$y)), a$out)",
}


def _at(scale):
    """Each job's seconds, and the peak memory of its largest process."""
    declared = STUDY.format(scale=scale)
    for name, script in SCRIPTS.items():
        before, _, timed = script.rpartition(" # timed ")
        with project(declared_py=declared, job_py=TIMED.format(**locals())) as folder:
            spent = cost(sys.executable, "job.py", cwd=folder)
        yield name, float(spent.output.rpartition("\nseconds ")[2].split()[0]), spent.mib
    rows = (f"{i % 89},{i * i % 97 / 7:.4f},g{i % 5}\n" for i in range(100_000 * scale))
    projects = [
        *(
            ({"study_s_py": f"{declared}\nSTUDY = {k}", "mean_R": IN_R}, v)
            for k, v in STUDIES.items()
        ),
        (
            {"benchmark_b_yaml": BENCHMARK.format(count=200 * scale)},
            {
                "A benchmark of 600 series": (*PYTEST, "benchmark_b.yaml"),
                "The benchmark's fast tier": PYTEST,
            },
        ),
        (
            {**CROSSCHECK, "d_csv": "x,y,group\n" + "".join(rows)},
            {"A cross-check of 100,000 rows": (*PYTEST, "crosscheck_c.yaml")},
        ),
    ]
    for files, commands in projects:
        with project(**files) as folder:
            for name, command in commands.items():
                # `judge` finds the trimmed mean biased.
                spent = cost(*command, cwd=folder, statuses=(0, int("judge" in command)))
                yield name, spent.wall, spent.mib


def doors():
    for (name, usual, _), (_, large, mib) in zip(_at(1), _at(10), strict=True):
        found = f"{usual:.2f} s, then {large:.1f} s and {mib:.0f} MiB"
        yield row(name, found, "at most 11 times", large <= 11 * usual)
