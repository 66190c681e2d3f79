# tmle's targeting and inference, on glm predictions that are cross-fitted over the sample's folds.

suppressPackageStartupMessages(library(tmle))

fit <- function(data, propensity_bound, ...) {
  outcome <- matrix(NA_real_, nrow(data), 2)
  treated <- numeric(nrow(data))
  for (fold in unique(data$fold)) {
    held <- data$fold == fold
    model <- glm(Y ~ A + W1 + W2, binomial(), data[!held, ])
    for (arm in 0:1) {
      outcome[held, arm + 1] <- predict(model, transform(data[held, ], A = arm), type = "response")
    }
    model <- glm(A ~ W1 + W2, binomial(), data[!held, ])
    treated[held] <- predict(model, data[held, ], type = "response")
  }
  found <- tmle(
    data$Y, data$A, data[c("W1", "W2")],
    Q = outcome, g1W = treated, family = "binomial", gbound = propensity_bound, evalATT = FALSE
  )$estimates
  linear <- found[c("EY0", "EY1", "ATE")]
  ratios <- found[c("RR", "OR")]
  means <- colMeans(outcome)
  odds <- means / (1 - means)
  data.frame(
    estimand = c("mean0", "mean1", "difference", "risk_ratio", "odds_ratio"),
    estimate = sapply(c(linear, ratios), `[[`, "psi"),
    std_error = sqrt(c(sapply(linear, `[[`, "var.psi"), sapply(ratios, `[[`, "var.log.psi"))),
    inference_scale = rep(c("identity", "log"), c(3, 2)),
    initial_estimate = c(means, diff(means), means[2] / means[1], odds[2] / odds[1])
  )
}
