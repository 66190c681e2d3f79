"""Training an estimator on records of its own. This runs in the fit process."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.benchmark import draws, functions, records
from pytest_studies.benchmark.design import BenchmarkDesign
from pytest_studies.benchmark.spec import Contender, Spec
from pytest_studies.errors import StudyError
from pytest_studies.runtime import seeds, usercode
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages

_MARK = "pytest-studies model 1"
Examples = list[tuple[np.ndarray, float]]


def _examples(settings: dict[str, Any], method: Contender) -> tuple[Examples, Examples]:
    """The training and the validation examples. A parent stays with its descendants."""
    spec = Spec.of(settings["design"])
    parents = [(task, each) for task in records.tasks_of(spec) for each in range(task.replicates)]
    # In the order of their seeds, so that the YAML's order changes neither split nor model.
    parents.sort(
        key=lambda each: seeds.seed(
            spec.seed, "split", *spec.seed_labels(spec.cells[each[0].number], each[1])
        )
    )
    held_out = min(round(settings["validation_fraction"] * len(parents)), len(parents) - 1)
    training: Examples = []
    validation: Examples = []
    for index, (task, replicate) in enumerate(parents):
        family = task.draw(replicate)
        truths = family[0].truths
        if method.returns not in truths:
            raise StudyError(f"ml_training.source: {task.name} has no truth of {method.returns}")
        kept = sorted(
            (r for r in family if r.variant or settings["include_clean"]), key=lambda r: r.seed
        )
        (validation if index < held_out else training).extend(
            (draws.series(method, r), truths[method.returns]) for r in kept
        )
    return training, validation


def _saved(method: Contender) -> bytes:
    path = Path(method.settings["model_path"] or "")
    try:
        model = pickle.loads(content := path.read_bytes())
        if model["mark"] == _MARK and model["estimator"] == method.name:
            return content
    except Exception:
        pass
    raise StudyError(
        f"{path} is not a model of {method.name} that this version of pytest-studies saved"
    )


def train(
    design: BenchmarkDesign, beacon: Beacon, method: Contender
) -> tuple[bytes, dict[str, Any]]:
    """A method's saved model, and the summary of its training."""
    if method.settings["model_path"]:
        content = _saved(method)
        return content, pickle.loads(content)["summary"] | {
            "loaded_from": method.settings["model_path"]
        }
    component = functions.component_of(method)
    with Messages().collecting():
        training, validation = _examples(design.spec.training or {}, method)
        labels = np.array([label for _, label in training])
        try:
            model = component.train([x for x, _ in training], labels, **method.params)
        except Exception as error:
            raise StudyError(
                f"the training of {method.label} failed:\n{usercode.user_traceback(error)}"
            ) from None
        reach = [float(labels.min()), float(labels.max())]

        def error_on(examples: Examples) -> float | None:
            errors = []
            for length in {len(x) for x, _ in examples}:
                series, truths = zip(
                    *(each for each in examples if len(each[0]) == length), strict=True
                )
                errors += list(
                    abs(
                        np.clip(
                            component.function(np.array(series), model=model), reach[0], reach[1]
                        )
                        - truths
                    )
                )
            return float(np.nanmean(errors)) if np.isfinite(errors).any() else None

        summary = {
            "n_train": len(training),
            "n_validation": len(validation),
            "train_mae": error_on(training),
            "validation_mae": error_on(validation),
            "target_range": reach,
        }
    saved = {
        "mark": _MARK,
        "estimator": method.name,
        "model": model,
        "target_range": reach,
        "summary": summary,
    }
    return pickle.dumps(saved), summary
