from statsmodels.stats.contingency_tables import StratifiedTable

# The odds ratios are 9 and 1/9, and so pool to 1.
tables = [[[30, 10], [10, 30]], [[10, 30], [30, 10]]]
print("p is", StratifiedTable(tables).test_equal_odds().pvalue)
