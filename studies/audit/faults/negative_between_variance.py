import numpy as np
from statsmodels.stats.meta_analysis import combine_effects

pooled = combine_effects(np.array([0.1, 0.2, 0.3]), np.array([0.1, 1, 1]), method_re="dl")
print(f"tau2 is {pooled.tau2:.2f}, and the weights are {pooled.weights_rel_re.round(2)}")
