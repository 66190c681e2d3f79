"""Benchmarks: many estimators on generated or observed series, from a YAML manifest."""
