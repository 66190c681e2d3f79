source(Sys.getenv("CROSSVERIFY_R"))
args <- cv_args()
plants <- read.csv(args$data)

line <- coef(lm(growth ~ dose, plants))
cv_emit(list(
  n = nrow(plants),
  intercept = line[1],
  slope = line["dose"],
  correlation = cor(plants$dose, plants$growth),
  mean_growth = mean(plants$growth)
), args$out)
