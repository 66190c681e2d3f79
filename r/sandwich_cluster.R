# Least squares with sandwich's clustered covariance, and the usual small-sample factors.

fit <- function(data, ...) {
  model <- lm(y ~ x, data)
  covariance <- sandwich::vcovCL(model, cluster = data$cluster, type = "HC1", cadjust = TRUE)
  data.frame(estimand = "slope", estimate = coef(model)[["x"]], std_error = sqrt(covariance["x", "x"]))
}
