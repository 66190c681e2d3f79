"""An R script gives what a fresh `Rscript` gives on the same sample, read from a CSV file."""

import datetime
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import MEAN_R

from pytest_studies import StudyError
from pytest_studies.runtime import rbridge, rsessions

#: Each is loaded beside all the others, and says in text what it sees and computes.
SCRIPTS = {
    "plain": "model <- function(d) coef(lm(y ~ factor(arm), d))",
    "options": """
        options(contrasts = c("contr.sum", "contr.poly"), digits = 4)
        model <- function(d) c(coef(lm(y ~ factor(arm), d)), format(pi))
    """,
    "methods": """
        vcov.mine <- function(object, ...) 4 * vcov(structure(object, class = "lm"))
        registerS3method("coef", "lm", function(object, ...) 2 * object$coefficients)
        model <- function(d) confint.default(structure(lm(y ~ arm, d), class = c("mine", "lm")))
    """,
    "packages": """
        library(splines)
        RNGkind("L'Ecuyer-CMRG", "Box-Muller")
        mean <- function(x) "masked"
        by_name <- function(x) sum(x)
        model <- function(d) c(mean(1), get("by_name", envir = asNamespace("stats"))(d$y))
    """,
    "litter": """
        calls <- 0
        model <- function(d) {
          calls <<- calls + 1
          seen <- c(calls, exists("made"), getOption("own", "unset"), coef(lm(y ~ arm, d)))
          made <<- TRUE
          options(own = "set", contrasts = c("contr.helmert", "contr.poly"))
          RNGkind("Wichmann-Hill")
          seen
        }
    """,
}
FIT = """
    fit <- function(data, ...) {
      session <- c(search(), RNGkind(), getOption("contrasts"), ls(globalenv()), Sys.getlocale("LC_COLLATE"))
      columns <- lapply(data, function(x) {
        number <- if (!is.character(x)) sprintf("%.15g", as.double(x))
        c(class(x), number, is.na(x), if (is.double(x)) is.nan(x), levels(factor(x)), order(x), nchar(as.character(x)))
      })
      list(said = as.character(c(session, unlist(columns), model(data))))
    }
"""
UNDER_RSCRIPT = """
    invisible(local({
      given <- commandArgs(TRUE)
      source(given[1])
      data <- read.csv(given[2], na.strings = "", colClasses = given[-(1:2)], encoding = "UTF-8")
      data$level <- factor(data$level, c("z", "é", "A"))
      data$time <- as.POSIXct(data$time, "UTC")
      data$span <- as.difftime(data$span, units = "secs")
      writeLines(fit(data)$said)
    }))
"""
ROWS = 6


def column(values, dtype, missing=True):
    cells = st.lists(
        values | st.none() if missing else values, min_size=ROWS - 1, max_size=ROWS - 1
    )
    return st.builds(lambda first, rest: pd.Series([first, *rest], dtype=dtype), values, cells)


WORDS = st.text("aZé_Ω1 ", min_size=1, max_size=3).filter(str.strip)
QUARTERS = st.integers(-4000, 4000).map(lambda n: n / 4)
DAYS = st.dates(datetime.date(1960, 1, 1), datetime.date(2040, 1, 1))
#: Each column's values, and its class in `read.csv`.
COLUMNS = {
    "y": (column(QUARTERS, float, False), "numeric"),
    "arm": (st.permutations(["control", "Treated"] * 3).map(pd.Series), "character"),
    "real": (column(QUARTERS | st.just(np.inf), float), "numeric"),
    "single": (column(QUARTERS, "float32"), "numeric"),
    "nullable": (column(QUARTERS, "Float64"), "numeric"),
    "whole": (column(st.integers(-99, 99), "int8", False), "integer"),
    "holes": (column(st.integers(-9999, 9999), "Int64"), "integer"),
    "large": (column(st.integers(2**31, 2**40), "Int64"), "numeric"),
    "flag": (column(st.booleans(), bool, False), "logical"),
    "maybe": (column(st.booleans(), object), "logical"),
    "text": (column(WORDS, "string"), "character"),
    "objects": (column(WORDS, object), "character"),
    "level": (column(st.sampled_from("zéA"), pd.CategoricalDtype(list("zéA"))), "character"),
    "day": (column(DAYS, object), "Date"),
    "time": (column(DAYS, "datetime64[s]"), "character"),
    "span": (column(st.integers(0, 10**6), "timedelta64[s]"), "numeric"),
}


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    folder, functions = tmp_path_factory.mktemp("scripts"), {}
    # This process's own R may have been used by other tests, so no script here is given it.
    (folder / "first.R").write_text("fit <- function(data) 1")
    rsessions.function(folder / "first.R", "fit", owner=folder)
    for name, text in SCRIPTS.items():
        (path := folder / f"{name}.R").write_text(text + FIT, encoding="utf-8")
        functions[name] = rsessions.function(path, "fit", owner=path).bind({})
    (folder / "rscript.R").write_text(UNDER_RSCRIPT, encoding="utf-8")
    return folder, functions


@pytest.mark.parametrize("name", SCRIPTS)
@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(st.fixed_dictionaries({name: values for name, (values, _) in COLUMNS.items()}))
def test_a_script_gives_what_rscript_gives(scripts, name, columns):
    (folder, functions), frame = scripts, pd.DataFrame(columns)[list(COLUMNS)]
    frame.assign(span=frame["span"].dt.total_seconds()).to_csv(folder / "data.csv", index=False)
    classes = [kind for _, kind in COLUMNS.values()]
    done = subprocess.run(
        [rbridge.rscript(), "--no-init-file", "rscript.R", f"{name}.R", "data.csv", *classes],
        cwd=folder,
        env=os.environ | {"LC_ALL": "", "LANG": "C.UTF-8", "LC_COLLATE": "C"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    said = ["NA" if each is None else each for each in functions[name](frame, 1)["said"]]
    assert said == done.stdout.splitlines()


def test_a_scripts_own_generator_is_seeded_for_each_replicate(tmp_path):
    (path := tmp_path / "a.R").write_text(
        'RNGkind("L\'Ecuyer-CMRG")\n'
        "fit <- function(data) unlist(parallel::mclapply(1:2, function(i) runif(1), mc.cores = 2))"
    )
    rsessions.function("stats", "sd", owner="stats")
    call = rsessions.function(path, "fit", owner=path).bind({})
    first, other, again = (list(call(0, seed)["point"]) for seed in (1, 2, 1))
    assert first == again != other


def test_versions_are_equal_as_in_r():
    r = rbridge.embedded()
    assert r.require({"stats": f"{r.version}.0"}, "it") == {"stats": r.version}
    with pytest.raises(StudyError, match="is installed"):
        r.require({"stats": f"{r.version}0"}, "it")


def test_what_a_fit_attaches_masks_nothing_in_the_next_replicate(tmp_path):
    script = tmp_path / "fit.R"
    script.write_text(
        """fit <- function(data, ...) {
          found <- list(paths = length(search()), own = identical(summary, base::summary))
          attach(data)
          library(stats4)
          found
        }"""
    )
    call = rsessions.function(script, "fit", owner=script).bind({})
    first, *later = (call(pd.DataFrame({"y": [1.0]}), 1) for _ in range(3))
    assert first["own"] == 1
    assert later == [first, first]


@pytest.mark.parametrize("order", ["plain,sum", "sum,plain"])
def test_one_reference_does_not_change_another(project, order):
    for name, options, factor in (
        ("plain", "", 1),
        ("sum", 'options(contrasts = c("contr.sum", "contr.poly"))', -2),
    ):
        project.write(
            f"{name}.R",
            f"""
            {options}
            fit <- function(data, ...) {{
              if (data[1] > 4.5) stop("unlucky in {name}")
              warning("careful in {name}")
              found <- coef(lm(c(0 * data, data) ~ factor(rep(0:1, each = 100))))[[2]]
              data.frame(estimand = "mean", estimate = {factor} * found, std_error = sd(data) / 10)
            }}""",
        )
    references = f"[RReference(name, name + '.R') for name in {order.split(',')}]"
    run = project.study(references=references, replicates=1600, failure_bound=0.01).run()
    tables = {"slug": "red", "under": ".studies-cache/mean"} if run.status else {}
    means = project.table("summary.csv", **tables).set_index("implementation")["mean_estimate"]
    assert means["plain"] == pytest.approx(means["sum"]) == pytest.approx(2, abs=0.02)
    assert set(project.table("failures.csv", **tables)["message"]) == {
        "unlucky in plain",
        "unlucky in sum",
    }
    assert all(
        f"from {name}: RWarning: careful in {name}" in run.output for name in order.split(",")
    )


def test_a_second_script_that_kills_its_r_stops_the_run_by_name(project):
    project.write("a.R", MEAN_R).write(
        "b.R", "fit <- function(data, ...) tools::pskill(Sys.getpid(), 9)"
    )
    project.study(references="[RReference('a', 'a.R'), RReference('b', 'b.R')]")
    project.run("--study-smoke").red("the fit of 'b'", "signal 9")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "en_US.UTF-8"])
def test_one_result_under_every_locale(project, locale):
    script = """
        # Größe
        fit <- function(data, ...) {
          first <- levels(factor(c("control", "Treated")))[1] == "Treated"
          data.frame(estimand = "mean", estimate = nchar("Größe") + first, std_error = 1)
        }
    """
    project.write("a.R", script).study(references="[RReference('a', 'a.R')]", replicates=5)
    project.run("--study-out=draft", env={"LC_ALL": locale}).red()
    assert project.table("summary.csv", under="draft")["mean_estimate"][0] == 6
