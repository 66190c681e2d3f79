# Tells `report(kind, text)` of each file that R code opens, once: "read" or "write", and its path.
# Its value is a function that reports the "version" of R and of each package loaded so far.
function(report) {
  told <- new.env()
  tell <- function(kind, text) {
    key <- paste(kind, text)
    if (is.null(told[[key]])) {
      told[[key]] <- TRUE
      report(kind, enc2utf8(text))
    }
  }

  opened <- function(paths, mode) {
    if (!is.character(paths)) return()
    for (path in .Internal(path.expand(paths))) {
      if (is.na(path) || !nzchar(path) || nchar(path, "bytes") > 4096) next
      if (!startsWith(path, "/")) path <- paste0(getwd(), "/", path)
      if (any(startsWith(path, c(R.home(), .libPaths())))) next
      # A connection that is made without a mode is opened later, either way.
      writes <- if (nzchar(mode)) grepl("[wa]", mode) else !file.exists(path)
      tell(if (writes) "write" else "read", path)
    }
  }

  # Readers in compiled code open no connection, but first look at the file or complete its path.
  looked_at <- function(paths) {
    if (!is.character(paths) || length(paths) != 1 || !file.exists(paths) || dir.exists(paths)) {
      return()
    }
    callers <- vapply(sys.calls(), function(call) paste(all.names(call[[1]]), collapse = " "), "")
    if (any(grepl("(^| )(f?read|vroom|import|sourceCpp)[^ ]*$", callers))) opened(paths, "r")
  }

  written_to <- function(connection) {
    if (inherits(connection, "file")) opened(summary(connection)$description, "w")
  }

  before <- function(name, hook, ...) {
    hooked <- get(name, baseenv())
    body(hooked) <- call("{", as.call(list(hook, ...)), body(hooked))
    unlockBinding(name, baseenv())
    assign(name, hooked, baseenv())
    lockBinding(name, baseenv())
  }
  # source, read.csv, readRDS, load, scan and readLines all make one of these.
  for (name in c("file", "gzfile", "bzfile", "xzfile", "unz")) {
    before(name, opened, quote(description), quote(open))
  }
  before("dyn.load", opened, quote(x), "r")
  before("writeLines", written_to, quote(con))
  before("normalizePath", looked_at, quote(path))
  before("file.info", looked_at, quote(c(...)))

  count <- 0
  function() {
    if (length(loadedNamespaces()) == count) return()
    count <<- length(loadedNamespaces())
    tell("version", paste("R", getRversion()))
    for (name in setdiff(loadedNamespaces(), "base")) {
      if (!identical(version <- getNamespaceVersion(name)[[1]], as.character(getRversion()))) {
        tell("version", paste(name, version))
      }
    }
  }
}
