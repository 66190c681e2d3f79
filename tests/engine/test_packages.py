"""The versions that a recipe records can be checked without importing anything."""

import sys

from pytest_studies.runtime import packages


def test_a_package_is_known_by_its_distribution_and_a_vendored_one_by_its_host(
    tmp_path, monkeypatch
):
    site = tmp_path / "site-packages"
    (site / "a_host/vendor").mkdir(parents=True)
    (site / "a_host/__init__.py").write_text("")
    (site / "a_host/vendor/a_guest.py").write_text("")
    monkeypatch.syspath_prepend(site)
    monkeypatch.syspath_prepend(site / "a_host/vendor")
    for name in ("a_guest", "dateutil"):
        __import__(name)
    found = packages.loaded()
    del sys.modules["a_guest"]
    assert {"a_host", "python-dateutil", "python"} <= found.keys() - {"a_guest", "pytest"}
    assert "a_guest" not in found
    assert found["a_host"].startswith("code ")
