# What a cross-check's R script sources, through Sys.getenv("CROSSVERIFY_R").

# The data file, the output file, the seed and the file as the user saved it. It sets the seed.
cv_args <- function() {
  given <- commandArgs(trailingOnly = TRUE)
  seed <- if (length(given) > 2 && nzchar(given[3])) as.integer(given[3]) else NA_integer_
  if (!is.na(seed)) set.seed(seed)
  list(data = given[1], out = given[2], seed = seed, raw = getOption("crosscheck.raw", given[1]))
}

# Writes a named list or vector of single numbers as a JSON object.
cv_emit <- function(results, path) {
  if (is.factor(results)) stop("cv_emit: the results are a factor, not numbers", call. = FALSE)
  labels <- names(results)
  if (is.null(labels)) labels <- character(length(results))
  entry <- function(index) {
    label <- labels[index]
    value <- results[[index]]
    refuse <- function(...) stop("cv_emit: the statistic ", ..., call. = FALSE)
    if (is.na(label) || !nzchar(label)) refuse("at position ", index, " has no name")
    if (sum(labels == label, na.rm = TRUE) > 1) refuse("'", label, "' is repeated")
    if (length(value) != 1) refuse("'", label, "' has length ", length(value), ", not 1")
    if (!is.numeric(value) && !is.logical(value)) {
      refuse("'", label, "' is a ", class(value)[1], ", not a number")
    }
    value <- as.double(value)
    number <- if (is.na(value)) "NaN" else sub("Inf", "Infinity", sprintf("%.17g", value))
    codes <- utf8ToInt(enc2utf8(label))
    special <- codes < 32 | codes %in% c(34, 92)
    text <- ifelse(special, sprintf("\\u%04x", codes), intToUtf8(codes, multiple = TRUE))
    paste0('"', paste(text, collapse = ""), '": ', number)
  }
  entries <- vapply(seq_along(results), entry, "")
  writeLines(paste0("{", paste(entries, collapse = ", "), "}"), path, useBytes = TRUE)
  invisible(results)
}
