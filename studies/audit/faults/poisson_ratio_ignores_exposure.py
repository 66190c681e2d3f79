from statsmodels.stats.rates import confint_poisson_2indep

# Both rates are 100, so their ratio is 1.
for method in ("score", "sqrtcc"):
    low, high = confint_poisson_2indep(100, 1, 400, 4, method=method)
    print(f"{method}: {low:.2f} to {high:.2f}")
