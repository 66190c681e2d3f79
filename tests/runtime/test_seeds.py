"""The shortcuts of seeding give the numbers of the long way."""

import copy
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_studies.runtime import numpy_global, seeds

SEED = seeds.seed(1, "any")


def restoring():
    state, drawn = np.random.get_state(), np.random.normal()
    np.random.set_state(state)
    return drawn


def in_a_thread():
    found = []
    thread = threading.Thread(target=lambda: found.append(np.random.rand()))
    thread.start()
    thread.join()
    return found


def shuffled(values):
    np.random.shuffle(values)
    return values


ARGUMENTS = {
    **{"bytes": [4], "dirichlet": [[1, 2]], "hypergeometric": [9, 9, 5], "triangular": [0, 1, 2]},
    **{
        "multinomial": [9, [0.5, 0.5]],
        "multivariate_normal": [[0], [[1]]],
        "noncentral_f": [2, 2, 1],
    },
    **{name: [9, 0.5] for name in ("binomial", "negative_binomial")},
    **{name: [0.5] for name in ("geometric", "logseries")},
    **{name: [2, 9] for name in ("beta", "f", "noncentral_chisquare", "vonmises", "wald")},
}
NO_DRAWS = ("seed", "get_state", "set_state", "shuffle", "random_integers", "tomaxint")
USES = {
    **{
        name: lambda name=name: getattr(np.random, name)(*ARGUMENTS.get(name, [9]))
        for name in vars(np.random.RandomState)
        if name[0] != "_" and name not in NO_DRAWS
    },
    "shuffle": lambda: shuffled(np.arange(9)),
    "shuffle a list": lambda: shuffled(list(range(9))),
    "its own seed": lambda: np.random.seed(3),
    "its own state": lambda: np.random.set_state(np.random.RandomState(3).get_state()),
    "state": lambda: np.random.get_state()[1],
    "put back": restoring,
    "copy": lambda: copy.deepcopy(np.random.mtrand._rand).rand(),
    "pickle": lambda: pickle.loads(pickle.dumps(np.random.mtrand._rand)).rand(),
    "raw": lambda: np.random.get_bit_generator().random_raw(),
    "generator": lambda: np.random.Generator(np.random.get_bit_generator()).random(),
    "thread": in_a_thread,
    "scipy": lambda: stats.t.rvs(3),
    "pandas": lambda: pd.Series(range(99)).sample(5).to_numpy(),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_whatever_first_uses_numpys_global_generator_finds_it_seeded(use):
    def drawn():
        return use(), np.random.normal(size=3)

    with seeds.globals_restored():
        np.random.seed(np.frombuffer(SEED.to_bytes(16, "big"), ">u4").astype(np.uint32))
        expected = drawn()
    with seeds.globals_restored():
        seeds.seed_globals(1)
        seeds.seed_globals(SEED)
        assert numpy_global.is_untouched()
        np.testing.assert_equal(drawn(), expected)
        seeds.seed_globals(SEED)
        np.testing.assert_equal(drawn(), expected)


def test_the_callers_generator_is_left_as_it_was():
    np.random.seed(5)
    generator, expected = np.random.get_bit_generator(), np.random.normal(size=2)
    np.random.seed(5)
    first = np.random.normal()
    with seeds.globals_restored():
        seeds.seed_globals(SEED)
        assert not seeds.globals_moved(SEED)
        np.random.normal()
        assert seeds.globals_moved(SEED)
    assert np.random.get_bit_generator() is generator
    assert [first, np.random.normal()] == list(expected)


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 40)), max_size=4))
def test_seeds_that_are_made_ahead_are_each_replicates_own_in_any_order(runs):
    replicates = seeds.ReplicateSeeds(7, "replicate", "a")
    for number in (each for start, count in runs for each in range(start, start + count)):
        seed, rng, of_fit = replicates.take(number)
        assert seed == seeds.seed(7, "replicate", "a", number)
        assert of_fit == seeds.seed(7, "fit", "replicate", "a", number)
        assert rng.random() == np.random.default_rng(seed).random()
