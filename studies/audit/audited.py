"""What the audit holds about one function, and the laws that several of them share."""

from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from pytest_studies import RMethod, hunt

CASES = {}
SIDES = {"alternative": ["two-sided", "less", "greater"]}
#: In standard errors, or for a p-value in the normal statistic. R finds some roots only to 1e-4.
TOLERANCE = 0.005


@dataclass
class Case:
    """`assumed` is the law in words. `design` is for `hunt`, and `in_r` adds to it against R."""

    name: str
    assumed: str
    fit: object
    design: dict
    counterpart: str = ""
    in_r: dict = field(default_factory=dict)

    def hunts(self):
        """Each by what it is against."""
        yield "truth", lambda: hunt(self.fit, **self.design)
        if self.counterpart:
            unread = ("truth", "conservative", "calibrated", "margins")
            design = {k: v for k, v in self.design.items() if k not in unread}
            other = RMethod("counterparts.R", args={"name": self.name})
            design |= {"against": other, "tolerance": TOLERANCE, "fits": 1500, **self.in_r}
            yield "R", lambda: hunt(self.fit, **design)


def case(name, assumed, fit, laws=None, r="", in_r=None, **design):
    """No function is faulted for being too cautious, and by default it is a test of a true null."""
    design = {"laws": laws, "truth": "null", "conservative": True, "fits": 4000} | design
    CASES[name] = Case(name, assumed, fit, design, r, in_r or {})


def blocks(rng, n, k, levels=0):
    """n subjects under k treatments that are all alike. With `levels`, the scores tie."""
    x = rng.normal(size=(n, 1)) + rng.normal(size=(n, k))
    return np.round(x * levels / 4) if levels else x


def pairs(rng, n, rho=0.0, levels=0):
    x, e = rng.normal(size=(2, n))
    both = np.column_stack([x, rho * x + np.sqrt(1 - rho**2) * e])
    return np.round(both * levels / 4) if levels else both


def binomials(rng, n, p, ratio=1.0, gap=0.0):
    """Two counts and their sizes, as x1, n1, x2, n2. The first chance is the higher by `gap`."""
    other = round(n * ratio)
    return np.array([rng.binomial(n, p + gap), n, rng.binomial(other, p), other])


def poissons(rng, mean, exposure=1.0, ratio=1.0):
    """Two counts and their exposures. The first rate is `ratio` times the second."""
    return np.array([rng.poisson(mean * ratio), 1.0, rng.poisson(mean * exposure), exposure])


def linear(rng, n, k=2):
    """A normal linear model with an intercept and k - 1 slopes."""
    x = np.column_stack([np.ones(n), rng.normal(size=(n, k - 1))])
    return {"y": x.sum(axis=1) + rng.normal(size=n), "x": x}


def sampler_test(draws, cdf, rng, pmf=None):
    """Kolmogorov's test of draws. A discrete law's are spread over their jumps."""
    ranks = cdf(draws) - (rng.random(len(draws)) * pmf(draws) if pmf else 0)
    return stats.ks_1samp(ranks, lambda u: u, method="asymp")
