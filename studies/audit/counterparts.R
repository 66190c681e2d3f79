# R's answer for each audited function, by the part of its name after the library's.
library(survival)

tested <- function(value) list(p_value = unname(value))
ends <- function(limits) list(ci_lower = unname(limits[1]), ci_upper = unname(limits[2]))
side <- function(word) switch(word, "two-sided" = "two.sided", smaller = "less", larger = "greater", word)
stacked <- function(groups) data.frame(y = unlist(groups), g = factor(rep(seq_along(groups), lengths(groups))))
logrank <- function(data, rho) {
  tested(pchisq(survdiff(Surv(time, event) ~ treated, data, rho = rho)$chisq, 1, lower.tail = FALSE))
}
strata_of <- function(counts) aperm(array(counts, c(2, 2, ncol(counts))), c(2, 1, 3))
adjusted <- function(data, method, controls) {
  method <- switch(method, "simes-hochberg" = "hochberg", fdr_bh = "BH", fdr_by = "BY", method)
  list(rejected = p.adjust(data, method) <= 0.05, controls = controls)
}

fit <- function(data, name, alternative = "two-sided", p = NULL, ratio = 1, method = "", use_var = "unequal") {
  alternative <- side(alternative)
  switch(sub("^[a-z]+[.](stats[.])?(mstats[.])?", "", name),
    ansari = ansari.test(data[[1]], data[[2]], alternative, exact = max(lengths(data)) < 55 && !anyDuplicated(unlist(data))),
    mood = mood.test(data[[1]], data[[2]], alternative),
    fligner = fligner.test(data),
    kruskal = kruskal.test(data),
    mannwhitneyu = wilcox.test(data[[1]], data[[2]], alternative, exact = FALSE),
    wilcoxon = wilcox.test(data, alternative = alternative, exact = FALSE),
    ks_2samp = ks.test(data[[1]], data[[2]], alternative = alternative, exact = TRUE),
    kendalltau = cor.test(data[, 1], data[, 2], alternative, "kendall", exact = FALSE),
    "pearsonr(confidence_interval)" = ,
    compute_esci = ends(cor.test(data[, 1], data[, 2], alternative)$conf.int),
    friedmanchisquare = friedman.test(data),
    binomtest = binom.test(sum(data), length(data), p, alternative),
    # At this null value R's continuity correction is never cut short.
    "binomtest(wilsoncc)" = ends(prop.test(sum(data), length(data), if (mean(data) > 0.5) 0.01 else 0.99, alternative)$conf.int),
    fisher_exact = fisher.test(rbind(data[c(1, 3)], data[c(2, 4)] - data[c(1, 3)]), alternative = alternative),
    logrank = logrank(data, 0),
    "duration.survfunc.survdiff(fh)" = ,
    "statistics.logrank_test(weightings)" = logrank(data, 1),
    KaplanMeierFitter = {
      curve <- survfit(Surv(time, event) ~ 1, data[data$treated == 0, ], conf.type = "log-log")
      ends(unlist(summary(curve, times = 1, extend = TRUE)[c("lower", "upper")]))
    },
    "proportion.proportion_confint(beta)" = {
      opposite <- switch(alternative, less = "greater", greater = "less", alternative)
      ends(binom.test(sum(data), length(data), alternative = opposite)$conf.int)
    },
    rates.test_poisson_2indep = poisson.test(data[c(1, 3)], data[c(2, 4)], ratio, alternative),
    rates.confint_poisson = ends(poisson.test(data[3], data[4])$conf.int),
    weightstats.CompareMeans.tconfint_diff = ends(t.test(data[[2]], data[[1]], alternative)$conf.int),
    welch_anova = ,
    "oneway.anova_oneway(unequal)" = oneway.test(y ~ g, stacked(data), var.equal = use_var == "equal"),
    contingency_tables.StratifiedTable.test_null_odds = mantelhaen.test(strata_of(data)),
    contingency_tables.StratifiedTable.oddsratio_pooled_confint = ends(mantelhaen.test(strata_of(data))$conf.int),
    contingency_tables.mcnemar = mcnemar.test(data),
    "multitest.multipletests(fwer)" = adjusted(data, method, "fwer"),
    "multitest.multipletests(fdr)" = adjusted(data, method, "fdr"),
    "api.OLS(HC3)" = {
      model <- lm(y ~ x + z, data)
      ends(coef(model)["x"] + qt(c(0.025, 0.975), model$df.residual) * sqrt(sandwich::vcovHC(model)[2, 2]))
    },
    sphericity = mauchly.test(lm(data ~ 1), X = ~1),
    stop("no counterpart for ", name)
  )
}
