import numpy as np


def normal(rng, n, centre=5.0):
    return {"values": rng.normal(centre, 1, n), "truths": {"centre": centre}}


def gross_errors(x, rng, share, size=10.0):
    """Move a share of the values far to one side."""
    x[rng.choice(len(x), round(share * len(x)), replace=False)] += size
    return x


def mean(x):
    """Every row of `x` is a sample."""
    return {"point": x.mean(axis=1), "stderr": x.std(axis=1, ddof=1) / np.sqrt(x.shape[1])}
