import numpy as np
from scipy import stats

rng = np.random.default_rng(0)
for n in (50, 200, 1000):
    x, y = rng.binomial(4, 0.5, (2, 1000, n))
    print(f"n = {n}: the size is {(stats.ansari(x, y, axis=1).pvalue < 0.05).mean():.2f}")
