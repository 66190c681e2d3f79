import itertools

from statsmodels.stats.proportion import confint_proportions_2indep

raising = []
for a, b in itertools.product(range(5, 36), range(5, 26)):
    try:
        confint_proportions_2indep(a, 40, b, 30, method="score", compare="diff")
    except ValueError:
        raising.append(f"{a}/40 against {b}/30")
print(f"{len(raising)} of {31 * 21} tables raise, such as {raising[len(raising) // 2]}")
