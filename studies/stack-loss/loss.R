source(Sys.getenv("CROSSVERIFY_R"))
args <- cv_args()
plant <- read.csv(args$data)

fit <- lm(loss ~ air_flow + water_temperature + acid, plant)
design <- model.matrix(fit)
resampled <- replicate(400, {
  rows <- sample(nrow(plant), replace = TRUE)
  lm.fit(design[rows, ], plant$loss[rows])$coefficients[["air_flow"]]
})
components <- prcomp(design[, -1], scale. = TRUE)

cv_emit(c(
  days = nrow(plant),
  sd_loss = sd(plant$loss),
  setNames(coef(fit)[-1], paste0("slope_", names(coef(fit))[-1])),
  bootstrap_se_air_flow = sd(resampled),
  rank_correlation = cor(plant$loss, plant$air_flow, method = "spearman"),
  first_component_share = components$sdev[1]^2 / sum(components$sdev^2),
  first_loading_air_flow = components$rotation["air_flow", 1]
), args$out)
