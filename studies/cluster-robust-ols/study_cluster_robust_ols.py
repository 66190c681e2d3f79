"""Cluster-robust standard errors, which work with many clusters and are too small with few."""

from functools import partial

import numpy as np
import pandas as pd

from pytest_studies import Cell, RReference, Scenario, StudyRecord, from_statsmodels
from pytest_studies.rules import at_least

SLOPE, CLUSTER_SIZE = 0.5, 10


def draw(rng, n):
    """Half of the variance of the error, and 80% of that of x, is shared within a cluster."""
    cluster = np.arange(n) // CLUSTER_SIZE
    shared_x, shared_error = rng.standard_normal((2, cluster[-1] + 1))[:, cluster]
    x = shared_x + 0.5 * rng.standard_normal(n)
    y = 1 + SLOPE * x + shared_error + rng.standard_normal(n)
    return pd.DataFrame({"cluster": cluster, "x": x, "y": y})


def fit(data, clustered=True):
    from statsmodels.regression.linear_model import OLS

    model = OLS(data["y"].to_numpy(), np.column_stack([np.ones(len(data)), data["x"]]))
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": data["cluster"].to_numpy()}}
    return from_statsmodels(model.fit(**robust if clustered else {}), {"slope": 1})


MANY = {"scenario": "many_clusters", "replicates": 4000}

STUDY = StudyRecord(
    slug="cluster-robust-ols",
    subject="statsmodels",
    scenarios={
        "many_clusters": Scenario(draw, {"slope": SLOPE}, n=200 * CLUSTER_SIZE),
        "few_clusters": Scenario(draw, {"slope": SLOPE}, n=6 * CLUSTER_SIZE),
    },
    fit=fit,
    replicates=1600,
    seed=1986,
    references=[
        RReference("sandwich", "../../r/sandwich_cluster.R", packages={"sandwich": "3.1-3"})
    ],
    cells=[
        Cell("clustered_inference", "robust", **MANY),
        # The design effect is 1 + 9 * 0.8 * 0.5 = 4.6, so these intervals cover about 64%.
        Cell(
            "clustered_inference",
            "naive",
            role="control",
            fit=partial(fit, clustered=False),
            **MANY,
        ),
    ],
    rules={"clustered_inference": {"coverage_gain": at_least(0.20)}},
    publication_policy="reporting",
    red_cells={
        "truth[statsmodels-few_clusters-slope]": (
            "the maintainers of pytest-studies",
            "With six clusters the sandwich estimator is biased low, and the default interval uses "
            "a normal quantile. R's sandwich gives the same numbers, so this is a limit of the "
            "method and no defect of the code.",
        )
    },
    document=["../../docs/studies/cluster-robust-ols.md", "../../docs/studies/index.md"],
    descriptions={
        "many_clusters": "200 clusters of 10.",
        "few_clusters": "6 clusters of 10.",
        "slope": "The coefficient of a regressor that varies mostly between clusters.",
        "clustered_inference": "Allowing for clusters restores the coverage that is lost without.",
        "robust": "Cluster-robust standard errors.",
        "naive": "The usual standard errors, which must be too small.",
    },
    limitations=[
        "Clusters are of one size, errors are normal, and clustering is on one dimension.",
        "Small-sample corrections such as CR2 and the wild bootstrap are not studied.",
    ],
)
