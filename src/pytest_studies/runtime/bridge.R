# The R half of the bridge. Its value is a list of functions that Python calls.
local({
  state <- new.env()

  # A script must not end the process. The flag is kept apart from the condition, so a script
  # that catches the condition is found out all the same.
  for (name in c("q", "quit")) {
    unlockBinding(name, baseenv())
    assign(name, function(...) {
      state$quit <- TRUE
      stop("quit() was called", call. = FALSE)
    }, baseenv())
    lockBinding(name, baseenv())
  }

  # The innermost line of a user's script among the calls in progress.
  script_line <- function(calls) {
    for (call in rev(calls)) {
      source <- attr(call, "srcref")
      file <- if (!is.null(source)) attr(source, "srcfile")$filename
      if (length(file) && nzchar(file) && file != "<text>") {
        return(paste0(basename(file), ":", source[1]))
      }
    }
    ""
  }

  # Evaluates `expression`. Returns its value and, if it has any, its warnings, its failure, and
  # what watch.R saw.
  guard <- function(expression) {
    state$quit <- FALSE
    warnings <- failure <- character()
    line <- ""
    value <- tryCatch(
      withCallingHandlers(
        expression,
        warning = function(condition) {
          if (getOption("warn") < 2) {
            warnings <<- c(warnings, conditionMessage(condition))
            tryInvokeRestart("muffleWarning")
          }
        },
        error = function(condition) line <<- script_line(sys.calls())
      ),
      error = function(condition) {
        text <- paste(conditionMessage(condition), collapse = " ")
        kind <- if (inherits(condition, c("study_fatal_error", "stackOverflowError"))) {
          "fatal"
        } else if (grepl("^cannot allocate|memory exhausted|memory limit .* reached", text)) {
          "memory"
        } else {
          "error"
        }
        failure <<- c(kind, class(condition)[1], text, line)
        NULL
      }
    )
    if (state$quit) {
      failure <- c("fatal", "quit", "the script called quit()", line)
    }
    state$report_versions()
    if (!length(warnings) && !length(failure) && !length(state$seen)) return(list(value))
    on.exit(state$seen <- character())
    list(value, enc2utf8(warnings), enc2utf8(failure), state$seen)
  }

  study_fatal <- function(...) {
    stop(errorCondition(paste0(...), class = "study_fatal_error"))
  }
  # It is on the search path already, which so stays that of Rscript.
  assign("study_fatal", study_fatal, as.environment("Autoloads"))
  libraries <- .libPaths()

  # Runs `loading`, and remembers the session as it leaves it.
  load <- function(loading) {
    restore()
    # What a script draws as it loads is then the same on every worker.
    set.seed(0)
    on.exit({
      if (!exists(".Random.seed", globalenv())) set.seed(0)
      state$generator <- globalenv()$.Random.seed
      state$variables <- as.list.environment(globalenv())
      remember_search()
      remember_options()
    })
    loading
  }

  remember_options <- function() {
    state$options <- as.vector(.Options, "list")
    state$namespaces <- loadedNamespaces()
  }

  remember_search <- function() {
    state$search <- search()
    state$attached <- parent.env(globalenv())
  }

  # Attaching a package again costs more than many a fit, so those that mask nothing stay.
  restore_search <- function() {
    entries <- search()[!search() %in% state$search | duplicated(search())]
    if (all(startsWith(entries, "package:")) && !any(entries %in% names(conflicts(detail = TRUE)))) {
      entries <- NULL
    }
    for (entry in entries) suppressWarnings(detach(entry, character.only = TRUE, force = TRUE))
    remember_search()
  }

  # Undoes what the last call did to the session, so that each is like a first.
  restore <- function() {
    if (is.null(state$options)) return()
    if (!identical(parent.env(globalenv()), state$attached)) restore_search()
    if (!identical(as.vector(.Options, "list"), state$options)) {
      # A package that was loaded since needs the options that it added.
      loaded <- !setequal(loadedNamespaces(), state$namespaces)
      added <- if (!loaded) setdiff(names(.Options), names(state$options))
      options(c(state$options, sapply(added, function(name) NULL, simplify = FALSE)))
      remember_options()
    }
    if (!identical(as.list.environment(globalenv()), state$variables)) {
      rm(list = setdiff(ls(globalenv()), names(state$variables)), envir = globalenv())
      list2env(state$variables, globalenv())
      state$variables <- as.list.environment(globalenv())
    }
  }

  # `seed` is a whole state of the default generator. Any other kind is seeded by one word of it.
  reseed <- function(seed) {
    is_default <- state$generator[1] == seed[1]
    assign(".Random.seed", if (is_default) seed else state$generator, globalenv())
    if (!is_default) set.seed(if (is.na(seed[3])) 0 else seed[3])
  }

  call_with <- function(fn, data, arguments, seed) {
    restore()
    reseed(seed)
    if (!is.null(data) && !length(arguments)) return(fn(data))
    # A wrapper keeps the data out of the call, which R would deparse for messages.
    do.call(if (is.null(data)) fn else function(...) fn(data, ...), arguments, quote = TRUE)
  }

  # A data frame or a list, as its names, its text columns and one vector of its numbers. Bare
  # numbers are one column called "point".
  flatten <- function(value) {
    if (is.numeric(value) && (length(value) == 1 || is.null(names(value)))) {
      value <- list(point = unname(value))
    }
    if (is.logical(value) && length(value) == 1) value <- list(point = value)
    if (is.numeric(value) && !is.null(names(value))) value <- as.list(value)
    if (!is.list(value) || is.null(names(value))) {
      return(list(class(value)[1]))
    }
    value <- unclass(value)
    numeric <- text <- logical(length(value))
    for (i in seq_along(value)) {
      column <- value[[i]]
      numeric[i] <- is.numeric(column) || is.logical(column)
      text[i] <- is.character(column) || is.factor(column)
      if (text[i]) value[[i]] <- enc2utf8(as.character(column))
    }
    list(
      names(value)[numeric], lengths(value[numeric], FALSE),
      as.double(unlist(value[numeric], use.names = FALSE)),
      names(value)[text], `names<-`(value[text], NULL)
    )
  }

  frame <- function(values, names, rows) {
    `attributes<-`(values, list(names = names, class = "data.frame", row.names = c(NA, -rows)))
  }

  unpacked <- function(values, names, modes) {
    rows <- length(values) %/% length(names)
    dim(values) <- c(rows, length(names))
    frame(lapply(seq_along(names), function(i) as.vector(values[, i], modes[i])), names, rows)
  }

  list(
    watch = function(watcher) {
      state$seen <- character()
      state$report_versions <- watcher(function(kind, text) state$seen <- c(state$seen, kind, text))
    },
    script = function(path, name) guard({
      if (!identical(state$script, path)) {
        load(source(path, globalenv(), chdir = TRUE, keep.source = TRUE, encoding = "UTF-8"))
        state$script <- path
      }
      if (!is.function(globalenv()[[name]])) study_fatal("it defines no function called ", name)
      globalenv()[[name]]
    }),
    exported = function(package, name) guard(load(match.fun(getExportedValue(package, name)))),
    parameters = function(fn) as.character(names(formals(args(fn)))),
    call = function(fn, arguments, seed, data, ...) {
      if (...length()) data <- unpacked(data, ...)
      guard(flatten(call_with(fn, data, arguments, seed)))
    },
    version = function(package) {
      if (package == "R") return(as.character(getRversion()))
      if (!nzchar(system.file(package = package, lib.loc = libraries))) return("")
      utils::packageDescription(package, libraries, fields = "Version")
    },
    named = function(values, names) `names<-`(values, names),
    frame = frame,
    array = function(values, dim) `dim<-`(values, dim),
    factor = function(codes, levels, ordered) {
      structure(codes, levels = levels, class = c(if (ordered) "ordered", "factor"))
    },
    time = function(seconds) .POSIXct(seconds, "UTC"),
    date = function(days) .Date(days),
    duration = function(seconds) .difftime(seconds, "secs")
  )
})
