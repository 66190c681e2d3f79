import numpy as np
from scipy import stats
from statsmodels.stats.diagnostic import het_goldfeldquandt

y, x = np.random.default_rng(0).normal(size=50), np.ones((50, 1))
statistic, p = het_goldfeldquandt(y, x, split=5, alternative="increasing")[:2]
assert np.isclose(statistic, y[5:].var(ddof=1) / y[:5].var(ddof=1))
print(f"p is {p:.4f}, and F(44, 4) gives {stats.f.sf(statistic, 44, 4):.4f}")
