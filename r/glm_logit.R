# R's logistic regression, with Wald inference.

fit <- function(data, ...) {
  # glm returns a huge estimate here, often without a warning.
  if (length(unique(2 * data$exposed + data$y)) < 4) {
    stop(errorCondition("a cell of the table of exposure by outcome is empty", class = "separation"))
  }
  exposure <- coef(summary(glm(y ~ exposed + age, binomial(), data)))["exposed", ]
  data.frame(estimand = "log_odds_ratio", estimate = exposure[[1]], std_error = exposure[[2]])
}
