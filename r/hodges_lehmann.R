# The median of the means of all pairs.
hodges_lehmann <- function(x) {
  means <- outer(x, x, "+") / 2
  median(means[upper.tri(means, diag = TRUE)])
}
