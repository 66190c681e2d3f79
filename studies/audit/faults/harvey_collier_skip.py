import numpy as np
import statsmodels.api as sm
from statsmodels.stats.diagnostic import linear_harvey_collier

data = np.random.default_rng(0).normal(size=(100, 5))
for k in (3, 5):
    fitted = sm.OLS(data[:, 0], sm.add_constant(data[:, 1:k])).fit()
    print(f"{k} columns: p is {linear_harvey_collier(fitted).pvalue:.3f}")
