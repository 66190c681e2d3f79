import math

import numpy as np
import pytest
from scipy import stats

from pytest_studies import StudyError, assert_distribution


@pytest.mark.parametrize(
    ("sampler", "law"),
    [
        (lambda rng, size: rng.gamma(0.3, 2, size), stats.gamma(0.3, scale=2)),
        (lambda rng, size: rng.standard_cauchy(size), stats.cauchy()),
        (lambda rng, size: rng.poisson(3, size), stats.poisson(3)),
        (lambda rng, size: rng.poisson(3, size), stats.poisson(3).cdf),
        (lambda rng, size: rng.random(size) < 0.2, stats.bernoulli(0.2)),
        (lambda rng, size: rng.exponential(size=size), lambda x: 1 - math.exp(-max(x, 0))),
        (lambda rng, size: rng.normal(size=size).clip(0), lambda x: stats.norm.cdf(x) * (x >= 0)),
        (lambda rng, size: np.random.normal(size=size), stats.norm),
    ],
)
def test_a_right_sampler_passes(sampler, law):
    found = assert_distribution(sampler, law)
    assert found.value <= 0.005 < found.upper <= 0.01


@pytest.mark.parametrize(
    ("sampler", "law", "words"),
    [
        (lambda rng, size: rng.standard_t(10, size), stats.norm(), "uniformity: fail"),
        (lambda rng, size: rng.poisson(3.1, size), stats.poisson(3), "uniformity: fail"),
        (lambda rng, size: rng.geometric(0.3, size) - 1, stats.geom(0.3), "support.*such as 0"),
        (lambda rng, size: rng.random(size) * 1.001, stats.uniform(), "support: fail"),
        (lambda rng, size: rng.random(size) * 1.001, stats.uniform.cdf, "support: fail"),
        (lambda rng, size: np.where(rng.random(size) < 1e-3, np.nan, 1), lambda x: x >= 1, "nan"),
        (lambda rng, size: rng.poisson(3, size) + 1e-3, stats.poisson(3), "support: fail"),
        (lambda rng, size: rng.poisson(3, size) + 0.5, stats.poisson(3).cdf, "support: fail"),
    ],
)
def test_a_wrong_one_fails(sampler, law, words):
    with pytest.raises(AssertionError, match=words):
        assert_distribution(sampler, law)


def test_the_distance_can_be_set():
    def shifted(rng, size):
        return rng.normal(0.04, 1, size)

    assert assert_distribution(shifted, stats.norm(), distance=0.1).size < 5000
    with pytest.raises(AssertionError, match="widest at"):
        assert_distribution(shifted, stats.norm())


@pytest.mark.parametrize(
    ("sampler", "law", "words"),
    [
        (lambda rng, size: rng.random(), stats.uniform(), r"shape \(\)"),
        (lambda rng, size: rng.random((size, 2)), stats.uniform(), "each coordinate"),
        (lambda rng, size: rng.random(size), "uniform", "the law must be"),
        (stats.uniform(), stats.uniform(), "the sampler must be"),
    ],
)
def test_bad_input_is_no_verdict(sampler, law, words):
    with pytest.raises(StudyError, match=words):
        assert_distribution(sampler, law)
