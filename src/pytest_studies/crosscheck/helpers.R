# What a cross-check's R script sources, through Sys.getenv("CROSSVERIFY_R").

# The data file, the output file, the seed and the file as the user saved it. It sets the seed.
cv_args <- function() {
  given <- commandArgs(trailingOnly = TRUE)
  seed <- if (length(given) > 2 && nzchar(given[3])) as.integer(given[3]) else NA_integer_
  if (!is.na(seed)) set.seed(seed)
  list(data = given[1], out = given[2], seed = seed, raw = getOption("crosscheck.raw", given[1]))
}

# Writes the results as a JSON object. They are a fitted model, a data frame, or a named list or
# vector of those and of numbers. No name of the script's can mask what it calls.
cv_emit <- local(envir = new.env(parent = asNamespace("stats")), {
  quoted <- function(text) {
    text <- gsub("([\\\\\"])", "\\\\\\1", enc2utf8(as.character(text)))
    for (code in if (any(grepl("[\001-\037]", text))) 1:31) {
      text <- gsub(intToUtf8(code), sprintf("\\u%04x", code), text, fixed = TRUE)
    }
    paste0('"', text, '"', recycle0 = TRUE)
  }
  digits <- function(values, missing = "NaN") {
    values <- as.double(values)
    ifelse(is.na(values), missing, sub("Inf", "Infinity", sprintf("%.17g", values)))
  }
  object <- function(labels, texts) {
    paste0("{", paste0(quoted(labels), ": ", texts, collapse = ", ", recycle0 = TRUE), "}")
  }
  labelled <- function(values) object(names(values), digits(values))

  column <- function(values, refuse) {
    if (inherits(values, "POSIXlt")) values <- as.POSIXct(values)
    if (!is.atomic(values) || NCOL(values) > 1) refuse("has a column that is a list or a matrix")
    if (inherits(values, "difftime")) values <- as.double(values, units = "secs")
    if (inherits(values, "POSIXct")) {
      values <- sub(" 00:00:00", "", format(values, "%Y-%m-%d %H:%M:%S"))
    }
    cells <- if (is.numeric(values) || is.logical(values)) {
      digits(values, "null")
    } else {
      ifelse(is.na(values) | as.character(values) == "", "null", quoted(values))
    }
    paste0("[", paste(cells, collapse = ", "), "]")
  }

  # Row names that are text become the column "row".
  table_of <- function(frame, refuse) {
    labels <- attr(frame, "row.names")
    columns <- as.list(frame)
    if (anyDuplicated(names(columns))) refuse("repeats the name of a column")
    if (any(grepl("[^0-9.]", labels)) && !"row" %in% names(columns)) {
      columns <- c(list(row = labels), columns)
    }
    object("cv_table", object(names(columns), vapply(columns, column, "", refuse)))
  }

  parts_of <- function(parts, facts = NULL, fitted = "direct") {
    texts <- c(object(names(parts), vapply(parts, labelled, "")), labelled(facts), quoted(fitted))
    object(c("cv_parts", "facts", "fitted"), texts)
  }

  # The residual variance and, for one grouping factor, the random effects' covariances.
  variances <- function(fit) {
    blocks <- if (inherits(fit, "lme")) {
      if (length(fit$groups) == 1) list(nlme::getVarCov(fit))
    } else {
      lme4::VarCorr(fit)
    }
    found <- c(Residual = sigma(fit)^2)
    if (length(blocks) != 1) return(found)
    at <- which(lower.tri(blocks[[1]], diag = TRUE), arr.ind = TRUE)
    terms <- matrix(rownames(blocks[[1]])[at], ncol = 2)
    labels <- ifelse(at[, 1] == at[, 2], terms[, 1], paste0(terms[, 2], ":", terms[, 1]))
    c(found, setNames(unclass(blocks[[1]])[at], labels))
  }

  model_of <- function(fit, refuse) {
    is_mixed <- inherits(fit, c("lme", "lmerMod"))
    parts <- tryCatch({
      estimate <- if (inherits(fit, c("lme", "merMod"))) nlme::fixef(fit) else coef(fit)
      stopifnot(is.numeric(estimate), !is.null(names(estimate)))
      list(estimate = estimate, std_error = sqrt(diag(as.matrix(vcov(fit))))[names(estimate)])
    }, error = function(e) refuse("is a ", class(fit)[1], ", not a number, a table or a model"))
    names(parts$std_error) <- names(parts$estimate)
    # For a Cox model, nobs() counts events.
    rows <- if (inherits(fit, "coxph")) fit$n else tryCatch(nobs(fit), error = function(e) NULL)
    facts <- c(n = as.vector(rows))
    if (is_mixed) {
      parts$variance <- variances(fit)
      facts["reml"] <- if (inherits(fit, "lme")) fit$method == "REML" else lme4::isREML(fit)
    }
    is_direct <- class(fit)[1] %in% c("lm", "aov")
    parts_of(parts, facts, if (is_mixed) "mixed" else if (is_direct) "direct" else "iterative")
  }

  entry <- function(value, refuse) {
    if (is.data.frame(value)) return(table_of(value, refuse))
    # What coef(summary(fit)) and lmtest::coeftest() give.
    if (is.matrix(value) && identical(colnames(value)[1:2], c("Estimate", "Std. Error"))) {
      part <- function(at) setNames(value[, at], rownames(value))
      return(parts_of(list(estimate = part(1), std_error = part(2)), c(n = attr(value, "nobs"))))
    }
    if (is.matrix(value) && length(value) > 1 && !is.null(colnames(value))) {
      return(table_of(as.data.frame(unclass(value)), refuse))
    }
    if (isS4(value) || (is.list(value) && is.object(value))) return(model_of(value, refuse))
    if (!is.numeric(value) && !is.logical(value)) {
      refuse("is a ", class(value)[1], ", not a number")
    }
    if (length(value) == 1) return(digits(value))
    labels <- names(value)
    if (is.null(labels) || anyDuplicated(labels) || !all(nzchar(labels))) {
      refuse("has length ", length(value), ", and not a name of its own for each number")
    }
    parts_of(setNames(list(value), ""))
  }

  function(results, path) {
    if (is.factor(results)) stop("cv_emit: the results are a factor, not numbers", call. = FALSE)
    is_plain <- function(x) is.atomic(x) && length(x) == 1
    # A classed list of single numbers is numbers by name.
    is_numbers <- is.list(results) && !is.data.frame(results) && all(vapply(results, is_plain, NA))
    is_fit <- isS4(results) || (is.list(results) && is.object(results) && !is_numbers)
    alone <- is_fit || is.matrix(results)
    values <- if (alone) list(results) else results
    labels <- if (alone || is.null(names(values))) character(length(values)) else names(values)
    texts <- vapply(seq_along(values), function(index) {
      label <- labels[index]
      what <- if (alone) "the result " else paste0("the statistic '", label, "' ")
      refuse <- function(...) stop("cv_emit: ", what, ..., call. = FALSE)
      if (!alone && (is.na(label) || !nzchar(label))) refuse("at position ", index, " has no name")
      if (sum(labels == label, na.rm = TRUE) > 1) refuse("is repeated")
      entry(values[[index]], refuse)
    }, "")
    writeLines(object(labels, texts), path, useBytes = TRUE)
    invisible(results)
  }
})
