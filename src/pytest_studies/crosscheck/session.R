# Runs one whole script as Rscript would, and then puts the session back as it was.
local({
  rebind <- function(name, value, where) {
    unlockBinding(name, where)
    assign(name, value, where)
    lockBinding(name, where)
  }
  rebind_reader <- function(value) {
    rebind("read.csv", value, asNamespace("utils"))
    rebind("read.csv", value, as.environment("package:utils"))
  }
  clear <- function() rm(list = ls(globalenv(), all.names = TRUE), envir = globalenv())

  # On the repaired copy, read.csv keeps codes as text and takes only empty cells for missing.
  reader_for <- function(copy, is_text, plain) {
    function(file, ...) {
      if (missing(file)) return(plain(...))
      if (!is.character(file) || !identical(normalizePath(file, mustWork = FALSE), copy)) {
        return(plain(file, ...))
      }
      defaults <- list(na.strings = c("", if (!any(is_text)) "NA"))
      if (any(is_text)) defaults$colClasses <- ifelse(is_text, "character", NA)
      do.call(plain, c(list(file), list(...), defaults[setdiff(names(defaults), names(list(...)))]))
    }
  }

  restore <- function(before, code) {
    while (sink.number() > 0) sink()
    if (sink.number("message") != 2) sink(type = "message")
    grDevices::graphics.off()
    for (name in setdiff(search(), before$search)) {
      try(detach(name, character.only = TRUE, force = TRUE), silent = TRUE)
    }
    # A package that stays loaded needs the options that it set, so only the script's own go.
    added <- setdiff(names(options()), names(before$options))
    own <- added[vapply(added, grepl, NA, code, fixed = TRUE)]
    options(sapply(c(own, "crosscheck.raw"), function(name) NULL, simplify = FALSE))
    options(before$options)
    Sys.unsetenv(names(Sys.getenv()))
    do.call(Sys.setenv, as.list(before$variables))
    for (category in names(before$locale)) Sys.setlocale(category, before$locale[[category]])
    .libPaths(before$libraries)
    setwd(before$directory)
    rebind("commandArgs", before$arguments, baseenv())
    rebind_reader(before$reader)
    RNGkind("default", "default", "default")
    clear()
  }

  run <- function(script, arguments, raw, helpers, is_text, code) {
    if (!l10n_info()$`UTF-8`) {
      for (name in c("C.UTF-8", "en_US.UTF-8")) if (nzchar(Sys.setlocale("LC_CTYPE", name))) break
    }
    before <- list(
      options = options(), search = search(), variables = Sys.getenv(), directory = getwd(),
      locale = sapply(c("LC_COLLATE", "LC_CTYPE", "LC_TIME", "LC_NUMERIC"), Sys.getlocale),
      libraries = .libPaths(), arguments = commandArgs, reader = utils::read.csv
    )
    on.exit(suppressWarnings(restore(before, code)))
    seen <- "^(PATH|HOME|LANG|TZ|TMPDIR|(DY)?LD_LIBRARY_PATH|R_.*|LC_.*)$"
    Sys.unsetenv(grep(seen, names(before$variables), value = TRUE, invert = TRUE))
    Sys.setenv(CROSSVERIFY_R = helpers)
    options(crosscheck.raw = raw)
    rebind("commandArgs", function(trailingOnly = FALSE) {
      c(if (!trailingOnly) c("R", paste0("--file=", script), "--args"), arguments)
    }, baseenv())
    if (length(is_text)) {
      rebind_reader(reader_for(normalizePath(arguments[1]), is_text, before$reader))
    }
    clear()
    source(script, globalenv(), print.eval = TRUE, keep.source = TRUE, encoding = "UTF-8")
    NULL
  }

  list(run = function(guard, ...) guard(run(...)))
})
