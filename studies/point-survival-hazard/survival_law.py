"""Events over discrete visits after one baseline treatment, with dropout, and their exact risks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

# The eight equally likely covariate cells.
W1, W2 = (each.ravel() for each in np.meshgrid([0, 1], [0, 1, 2, 3]))


def estimand(quantity, cause, horizon):
    """The name of `risk0`, `risk1` or their `difference`, for one cause at one visit."""
    return f"{quantity}_{cause}_t{horizon}"


@dataclass(frozen=True)
class Law:
    visits: int
    horizons: tuple
    causes: tuple
    #: The treatment's effect on the log odds of an event.
    effect: float = -0.45

    def propensity(self, w1, w2):
        return 0.30 + 0.15 * w1 + 0.075 * w2

    def dropout(self, a, w1, w2):
        return 0.03 + 0.02 * a + 0.02 * w1 + 0.01 * w2

    def hazard(self, t, a, w1, w2):
        return expit(-2.3 + 0.08 * (t - 1) + self.effect * a + 0.35 * w1 + 0.15 * w2)

    def first_cause_share(self, a, w1):
        return expit(0.1 + 0.8 * a - 0.3 * w1) if len(self.causes) > 1 else np.ones(len(w1))

    def draw(self, rng, n):
        w1, w2 = rng.integers(0, 2, n), rng.integers(0, 4, n)
        a = (rng.random(n) < self.propensity(w1, w2)).astype(int)
        cause = np.where(rng.random(n) < self.first_cause_share(a, w1), 1, 2)
        time, event, at_risk = np.full(n, self.visits), np.zeros(n, int), np.ones(n, bool)
        for t in range(1, self.visits + 1):
            if t > 1:
                drops = at_risk & (rng.random(n) < self.dropout(a, w1, w2))
                time[drops] = t - 1
                at_risk &= ~drops
            fails = at_risk & (rng.random(n) < self.hazard(t, a, w1, w2))
            time[fails], event[fails] = t, cause[fails]
            at_risk &= ~fails
        return pd.DataFrame({"W1": w1, "W2": w2, "A": a, "time": time, "event": event})

    def risk(self, cause, a, horizon):
        """The cumulative incidence had everyone been given `a`, summed over the cells."""
        survival = np.prod([1 - self.hazard(t, a, W1, W2) for t in range(1, horizon + 1)], axis=0)
        share = self.first_cause_share(a, W1)
        return float(np.mean((1 - survival) * (share if cause == self.causes[0] else 1 - share)))

    @property
    def truth(self):
        truth = {}
        for cause in self.causes:
            for horizon in self.horizons:
                risk0, risk1 = (self.risk(cause, a, horizon) for a in (0, 1))
                values = {"risk0": risk0, "risk1": risk1, "difference": risk1 - risk0}
                truth |= {estimand(name, cause, horizon): v for name, v in values.items()}
        return truth


SURVIVAL = Law(visits=5, horizons=(1, 3, 5), causes=("event",))
COMPETING = Law(visits=4, horizons=(2, 4), causes=("relapse", "death"))
NO_EFFECT = Law(visits=5, horizons=(1, 3, 5), causes=("event",), effect=0.0)
