# Runs one script, in an Rscript of its own. The settings come in variables that it then removes.
local({
  given <- sapply(c("SCRIPT", "RAW", "TEXT", "STATUS", "LOCALE", "WATCH"), function(name) {
    on.exit(Sys.unsetenv(paste0("CROSSCHECK_", name)))
    Sys.getenv(paste0("CROSSCHECK_", name))
  })
  source(given[["LOCALE"]], local = TRUE)
  arguments <- commandArgs(trailingOnly = TRUE)
  report <- function(kind, text) {
    cat(kind, "\t", gsub("\n", "\r", text), "\n", sep = "", file = given[["STATUS"]], append = TRUE)
  }
  rebind <- function(name, value, where) {
    unlockBinding(name, where)
    assign(name, value, where)
    lockBinding(name, where)
  }

  # On the repaired copy, read.csv keeps codes as text and takes only empty cells for missing.
  if (nzchar(given[["TEXT"]])) {
    is_text <- strsplit(given[["TEXT"]], "")[[1]] == "1"
    copy <- normalizePath(arguments[1])
    plain <- utils::read.csv
    reader <- function(file, ...) {
      if (missing(file)) return(plain(...))
      if (!is.character(file) || !identical(normalizePath(file, mustWork = FALSE), copy)) {
        return(plain(file, ...))
      }
      defaults <- list(na.strings = c("", if (!any(is_text)) "NA"))
      if (any(is_text)) defaults$colClasses <- ifelse(is_text, "character", NA)
      do.call(plain, c(list(file), list(...), defaults[setdiff(names(defaults), names(list(...)))]))
    }
    rebind("read.csv", reader, asNamespace("utils"))
    rebind("read.csv", reader, as.environment("package:utils"))
  }
  rebind("commandArgs", function(trailingOnly = FALSE) {
    c(if (!trailingOnly) c("R", paste0("--file=", given[["SCRIPT"]]), "--args"), arguments)
  }, baseenv())
  options(crosscheck.raw = given[["RAW"]])

  report_versions <- eval(parse(given[["WATCH"]]), new.env(parent = baseenv()))(function(kind, text) {
    if (!identical(text, given[["STATUS"]])) report(kind, text)
  })

  # The innermost line of a user's script among the calls in progress.
  line <- function() {
    for (source in Filter(length, lapply(rev(sys.calls()), attr, "srcref"))) {
      file <- attr(source, "srcfile")$filename
      if (length(file) && nzchar(file) && file != "<text>") {
        return(paste0(basename(file), ":", source[1], ": "))
      }
    }
    ""
  }
  withCallingHandlers(
    source(given[["SCRIPT"]], globalenv(), print.eval = TRUE, keep.source = TRUE, encoding = "UTF-8"),
    warning = function(condition) if (getOption("warn") < 2) {
      report("warning", conditionMessage(condition))
      tryInvokeRestart("muffleWarning")
    },
    error = function(condition) {
      report("error", paste0(line(), conditionMessage(condition)))
      options(show.error.messages = FALSE)
    }
  )
  report_versions()
  report("finished", as.character(getRversion()))
}, new.env(parent = baseenv()))
