source(Sys.getenv("CROSSVERIFY_R"))
args <- cv_args()
voters <- transform(subset(read.csv(args$data), PID %in% 1:5), decades = age / 10)

# glm takes its standard errors from the last iteration but one. A tiny p-value magnifies that.
fit <- glm(vote ~ selfLR + decades + educ + income, binomial(), voters, epsilon = 1e-14)

cv_emit(list(
  n = nrow(voters),
  n_dole = sum(voters$vote == 1),
  n_clinton = sum(voters$vote == 0),
  mean_age_independent = mean(voters$age[voters$PID == 3]),
  converged = fit$converged,
  pseudo_r2 = 1 - fit$deviance / fit$null.deviance,
  residual_sum = sum(residuals(fit, "response")),
  p_selfLR = coef(summary(fit))["selfLR", 4],
  fit = fit,
  voters = voters
), args$out)
