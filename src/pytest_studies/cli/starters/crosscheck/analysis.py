import numpy as np


def run(df, seed=None):
    """The analysis: a dict of name to number."""
    slope, intercept = np.polyfit(df["dose"], df["growth"], 1)
    return {
        "n": len(df),
        "intercept": intercept,
        "slope": slope,
        "correlation": df["dose"].corr(df["growth"]),
        "mean_growth": df["growth"].mean(),
    }
