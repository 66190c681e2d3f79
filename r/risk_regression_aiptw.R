# The augmented inverse-probability-weighted risks of riskRegression::ate.

suppressPackageStartupMessages({
  library(riskRegression)
  library(survival)
})

fit <- function(data, horizons, ...) {
  data$A <- factor(data$A, levels = 0:1)
  # Dropout is recorded at the last visit attended, and must follow that visit's events.
  data$time <- data$time + 0.5 * (data$event == 0)
  outcome <- coxph(Surv(time, event) ~ A + W1 + W2, data = data, x = TRUE, y = TRUE)
  treatment <- glm(A ~ W1 + W2, family = binomial(), data = data)
  dropout <- coxph(Surv(time, event == 0) ~ A + W1 + W2, data = data, x = TRUE, y = TRUE)
  result <- ate(
    event = outcome, treatment = treatment, censor = dropout,
    data = data, cause = 1, times = horizons, estimator = "AIPTW", verbose = FALSE
  )
  risks <- result$meanRisk
  differences <- result$diffRisk
  stopifnot(differences$A == "0", differences$B == "1")
  data.frame(
    estimand = c(
      paste0("risk", risks$treatment, "_event_t", risks$time),
      paste0("difference_event_t", differences$time)
    ),
    estimate = c(risks$estimate, differences$estimate),
    std_error = c(risks$se, differences$se)
  )
}
