# The hazard TMLE of survtmle, called once for each horizon. It has not been run: see the study.

fit <- function(data, scenario, horizons, causes, ...) {
  causes <- causes[[scenario]]
  rows <- lapply(horizons[[scenario]], function(horizon) {
    run <- function(tol) {
      survtmle::survtmle(
        ftime = data$time, ftype = data$event, trt = data$A, adjustVars = data[c("W1", "W2")],
        t0 = horizon, method = "hazard",
        glm.trt = "W1 + W2", glm.ctime = "trt + W1 + W2", glm.ftime = "t + trt + W1 + W2",
        tol = tol, maxIter = 100, gtol = 1e-3
      )
    }
    targeted <- run(1 / nrow(data))
    # With no tolerance to meet, the targeting loop does not run.
    initial <- run(Inf)
    do.call(rbind, lapply(seq_along(causes), function(cause) {
      arms <- match(paste(0:1, cause), rownames(targeted$est))
      contrasts <- rbind(c(1, 0), c(0, 1), c(-1, 1))
      data.frame(
        estimand = paste0(c("risk0", "risk1", "difference"), "_", causes[cause], "_t", horizon),
        estimate = drop(contrasts %*% targeted$est[arms]),
        std_error = sqrt(diag(contrasts %*% targeted$var[arms, arms] %*% t(contrasts))),
        initial_estimate = drop(contrasts %*% initial$est[arms])
      )
    }))
  })
  do.call(rbind, rows)
}
