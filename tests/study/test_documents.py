"""Documents and notebooks cannot drift from the evidence."""

import json

import nbformat
import pytest

FIELDS = {
    "document": "['docs/mean.md', 'docs/grid.md']",
    "descriptions": (
        "{'normal': 'A | normal <b>law</b>.', 'mean': 'Its mean.', 'power': 'It rejects.', "
        "'strong': 'A large effect.'}"
    ),
    "limitations": "['Only normal data.']",
    "cells": "[Cell('power', 'strong')]",
    "references": "[PyReference('later', mean, pending='not yet')]",
}
GRID = (
    "<!-- generated: grid .. -->\n<!-- end generated -->\n\n<!-- generated: red-cells .. "
    "-->\n<!-- end generated -->\n"
)


@pytest.fixture(scope="module")
def documented(shared):
    project = shared().study(**FIELDS).write("docs/grid.md", GRID)
    project.run().green()
    project.fast("-k", "document").red(
        "docs/mean.md is missing", "pytest-studies report study_mean.py"
    )
    project.cli("report").green()
    coverage = project.table("summary.csv")["coverage"][0]
    with open(project / "docs/mean.md", "a") as file:
        file.write(
            "\nOf 1,200<!-- value: design.scenarios.normal.replicates --> intervals, "
            f"{coverage:.1%}"
        )
        file.write("<!-- value: mean truth[subject-normal-mean].coverage --> cover.\n")
        file.write("\n```\n3<!-- value: only an example -->\n```\n")
    return project


def test_generated_blocks_and_true_quotes_pass_and_users_text_stays_text(documented):
    documented.fast("-k", "document").green()
    assert r"A \| normal &lt;b&gt;law&lt;/b&gt;." in (documented / "docs/mean.md").read_text()
    assert (
        "| [mean](mean.md) | comparator runs pending: later | 1/1 | 0/0 | 1/1 | Only normal data. |"
        in (documented / "docs/grid.md").read_text()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("docs/mean.md", "| pass |", "| fail |"), "where the evidence gives"),
        (("docs/grid.md", "1/1", "2/2"), "docs/grid.md:5"),
        (
            ("docs/mean.md", "Of 1,200", "Of 1,201"),
            "says 1,201 for design.scenarios.normal.replicates",
        ),
        (("docs/mean.md", "intervals, 9", "intervals, 8"), "but the evidence has 9"),
        (("docs/mean.md", "].coverage", "].covrage"), "there is no quantity"),
        (("docs/mean.md", "value: mean truth", "value: maen truth"), "quotes 'maen'"),
        (("docs/mean.md", "Of 1,200", "Of many"), "no number stands"),
        (("docs/mean.md", "<!-- end generated -->", ""), "is not a block that ends"),
        (
            ("docs/mean.md", "generated: mean truth", "generated: mean measures"),
            "where the evidence gives",
        ),
        (("study_mean.py", "'strong': 'A", "'other': 'A"), "descriptions of 'power/strong'"),
        (("study_mean.py", "['Only normal data.']", "[]"), "must state its limitations"),
    ],
)
def test_a_drifted_document_is_red(project, documented, change, message):
    project.copy_from(documented).edit(*change).fast("-k", "document").red(message)


def test_a_notebooks_code_outputs_and_sources_are_gated(project):
    def change(edit):
        notebook = json.loads(stamped)
        edit(notebook)
        project.write("tour.ipynb", json.dumps(notebook))
        return project.pytest("-o", "study_notebooks=*.ipynb")

    cells = [
        nbformat.v4.new_markdown_cell("Prose."),
        nbformat.v4.new_code_cell(
            "import helper\nprint(helper.ANSWER + int(open('offset.txt').read()))"
        ),
    ]
    project.write("offset.txt", "0").write("helper.py", "ANSWER = 42").write(
        "tour.ipynb", nbformat.writes(nbformat.v4.new_notebook(cells=cells))
    )
    project.cli("stamp", "tour.ipynb").green()
    stamped = (project / "tour.ipynb").read_text()
    assert json.loads(stamped)["cells"][1]["execution_count"] == 1
    project.write("offset.txt", "1").fast().red("is stale: 'offset.txt' changed")
    project.write("offset.txt", "0").edit("helper.py", "42", "43").fast().red("'helper.py' changed")
    project.write("helper.py", "raise RuntimeError('broken')")
    project.cli("stamp", "tour.ipynb").red("broken", "is unchanged")
    assert (project / "tour.ipynb").read_text() == stamped
    project.write("helper.py", "# A comment.\nANSWER = (42)")
    change(lambda book: book["cells"][0].update(source="Other prose.")).green()
    change(lambda book: book["cells"][1].update(source="print(43)")).red(
        "the code of code cell 1", "pytest-studies stamp tour.ipynb"
    )
    change(lambda book: book["cells"][1]["outputs"][0].update(text="43\n")).red(
        "the outputs of code cell 1"
    )
    change(lambda book: book["cells"].pop()).red("gained or lost a code cell")
    change(lambda book: book["metadata"].clear()).red("has no stamp")
