"""What one run of an analysis gives, in either language: numbers, models and tables."""

from __future__ import annotations

from dataclasses import dataclass, field

from pytest_studies.errors import StudyError

#: The share of a standard error within which two fits agree, by how they were found. R's `glm`
#: takes its standard errors from the last iteration but one. Of a mixed model, the fixed effects
#: are "iterative". Its variances lie on a flat likelihood, and its standard errors allow for their
#: estimation in statsmodels and not in R.
PRECISION = {"direct": 1e-6, "iterative": 1e-3, "mixed": 2e-2}
#: The name of a table that was given alone.
TABLE = "table"
#: A column of values by name. None is missing.
Table = dict[str, list[float | str | None]]


@dataclass
class Model:
    """A fitted model or, with only the part "", numbers by label."""

    #: By part ("estimate", "std_error" or "variance"), and then by term.
    parts: dict[str, dict[str, float]]
    #: Such as `n`. They are compared where both sides have them.
    facts: dict[str, float] = field(default_factory=dict)
    fitted: str = "direct"
    #: A yardstick for each variance, of about the size of its standard error.
    variance_errors: dict[str, float] = field(default_factory=dict)


def name_of(key: str, part: str, term: str | None = None) -> str:
    """A statistic's name, such as `fit.estimate[dose]`. What was given alone has the key ""."""
    head = ".".join(filter(None, (key, part)))
    return head if term is None else f"{head}[{term}]"


@dataclass
class Returned:
    numbers: dict[str, float] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)

    def require_new(self, key: str) -> None:
        if key in (*self.models, *self.tables) or key in self.numbers:
            raise StudyError(f"it gave the name {key!r} twice")

    def statistics(self) -> dict[str, float]:
        """Every number outside the tables, by name."""
        found = dict(self.numbers)
        for key, model in self.models.items():
            own = {name_of(key, name): value for name, value in model.facts.items()}
            for part, values in model.parts.items():
                own |= {name_of(key, part, term): value for term, value in values.items()}
            for name in own.keys() & found.keys():
                raise StudyError(f"it gave the name {name!r} twice")
            found |= own
        return found
