from scipy import stats

# The first subject has one group of ties, and the second has two.
treatments = [1, 1, 4], [1, 1, 3], [2, 2, 2], [3, 2, 1]
print(f"stats: {stats.friedmanchisquare(*treatments).pvalue:.3f}")
try:
    stats.mstats.friedmanchisquare(*treatments)
except ValueError as error:
    print("mstats:", str(error)[:40])
