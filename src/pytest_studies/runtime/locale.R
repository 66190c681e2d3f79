# Every R session of ours has one locale, whatever the machine's: UTF-8 text, English dates, and
# the collation of C. That sorts by code point, as Python does, so both take the same first level.
invisible(suppressWarnings({
  for (category in c("LC_COLLATE", "LC_TIME", "LC_MONETARY")) Sys.setlocale(category, "C")
  Find(function(name) nzchar(Sys.setlocale("LC_CTYPE", name)), c("C.UTF-8", "en_US.UTF-8"))
}))
