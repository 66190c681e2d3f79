"""The audit's page says what its stored results say. The audit itself is not run here."""

import importlib
import sys

import pytest
from support import ROOT


@pytest.fixture
def page(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "studies/audit")
    yield importlib.import_module("page")
    del sys.modules["page"], sys.modules["findings"]


def test_the_page_is_the_generated_one(page):
    assert page.PAGE.read_text() == page.text(page.stored())


def test_each_finding_is_sorted_and_each_fault_was_found(page):
    found = {key for key, hunt in page.hunts(page.stored()) if hunt["found"]}
    faults = {key for key, each in page.SORTED.items() if each.kind == page.FAULT}
    assert faults <= found <= page.SORTED.keys()


def test_each_fault_has_a_short_reproduction_that_does_without_us(page):
    files = {each.reproduction for each in page.SORTED.values() if each.kind == page.FAULT}
    assert files == page.stored()["reproductions"].keys()
    for text in ((page.FAULTS / name).read_text() for name in files):
        assert len(text.splitlines()) < 20
        assert "pytest_studies" not in text
