"""The long-memory pack against outside values and against theory."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import gamma
from support import DATA, ROOT

from pytest_studies.components import Estimator
from pytest_studies.lrd import COMPONENTS, gaussian, generators

PACK = {component.name: component for component in COMPONENTS}
MINIMA = DATA / "benchmarks" / "nile_min.csv"
INCREMENTS = {"input_representation": "increments"}
# lrdbench 2.0.0 on the Nile minima, except for local Whittle and the last, where it is wrong or
# bounded: those were computed in R. A value with six places comes from an optimiser.
NILE = [
    ("RS", {}, 0.8845072666),
    ("RS", {"use_anis_lloyd_correction": True}, 0.8182649622),
    ("DFA", {}, 0.8628718102),
    ("DFA", {"detrend_order": 2}, 0.8190571670),
    ("DMA", {}, 0.8881997858),
    ("AbsoluteMoment", {}, 0.7863493579),
    ("Variance", {}, 0.8178275821),
    ("VarianceResidual", {}, 0.8750178039),
    ("Higuchi", INCREMENTS, 0.9992671850),
    ("GHE", INCREMENTS, 0.9990240976),
    ("GPH", {}, 0.5038293687),
    ("GPH", {"taper": "cosine"}, 0.2818051419),
    ("WhittleMLE", {}, 0.408282),
    ("ModifiedLocalWhittle", {}, 0.469123),
    ("WaveletOLS", {}, 0.8152236674),
    ("WaveletAbryVeitch", {}, np.nan),
    ("WaveletAbryVeitch", {"wavelet": "db2"}, 1.0066266447),
    ("WaveletBardet", {}, 0.9070593829),
    ("WaveletJensen", {}, 0.9953876152),
    ("WaveletWhittle", {}, 0.853273),
    ("ACFDecay", {}, 43.7827008506),
    ("ThresholdHurstDiscriminator", {}, 0.9980875125),
    ("LowFreqSpectralDiscriminator", {}, 0.999752),
    ("ScaleCrossoverDiscriminator", {}, 0.9969292149),
    ("LocalWhittle", {"m": 68}, 0.409044),
    ("LocalWhittle", {"m": 13}, 0.538433),
    ("ICModelSelectDiscriminator", {}, 0.999956),
]


def test_every_estimator_on_the_nile_and_gph_against_fracdiff(project):
    variants = {}
    for index, (name, params, _) in enumerate(NILE):
        variants.setdefault(name, []).append({"name": f"v{index}", "params": params})
    estimators = [
        {
            "name": name,
            "target_estimand": PACK[name].estimand,
            "params": {"n_bootstrap": 0},
            "variants": each,
        }
        for name, each in variants.items()
    ]
    estimators.append(
        {
            "name": "R",
            "r": "fracdiff::fdGPH",
            "r_field": "d",
            "target_estimand": "long_memory_parameter",
        }
    )
    manifest = {
        "manifest_id": "nile",
        "name": "Nile",
        "mode": "observational",
        "source": {
            "type": "csv_series_index",
            "series": [{"path": "nile.csv", "value_column": pd.read_csv(MINIMA).columns[1]}],
        },
        "estimators": estimators,
        "metrics": ["validity_rate"],
    }
    project.write("nile.csv", MINIMA.read_text()).write("benchmark_nile.yaml", json.dumps(manifest))
    project.run().green()
    points = project.table("raw/estimates.csv", "nile").set_index("estimator_name")["point"]
    for index, (name, _, value) in enumerate(NILE):
        tolerance = 1e-5 if round(value, 6) == value else 1e-8
        assert points[f"{name}::v{index}"] == pytest.approx(value, abs=tolerance, nan_ok=True), name
    assert points["R"] == pytest.approx(points["GPH::v10"], abs=1e-12)


LAGS = np.arange(8)


def fgn_covariance(hurst):
    return (
        np.abs(LAGS + 1) ** (2 * hurst) - 2 * LAGS ** (2 * hurst) + np.abs(LAGS - 1) ** (2 * hurst)
    ) / 2


def arfima_covariance(d):
    return gamma(1 - 2 * d) * gamma(LAGS + d) / (gamma(d) * gamma(1 - d) * gamma(LAGS + 1 - d))


def values(result):
    return result["values"] if isinstance(result, dict) else result


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda rng: values(generators.fgn(rng, 8, 0.85, sigma=2)) / 2, fgn_covariance(0.85)),
        (lambda rng: values(generators.fgn(rng, 8, 0.2)), fgn_covariance(0.2)),
        (lambda rng: np.diff(values(generators.fbm(rng, 9, 0.7))), fgn_covariance(0.7)),
        (lambda rng: values(generators.arfima(rng, 8, 0.3)), arfima_covariance(0.3)),
        (lambda rng: values(generators.arfima(rng, 8, -0.3)), arfima_covariance(-0.3)),
        (lambda rng: values(generators.ar1(rng, 8, 0.6)), 0.6**LAGS),
    ],
)
def test_generators_have_their_autocovariances(draw, expected):
    rng = np.random.default_rng(1)
    series = np.array([draw(rng) for _ in range(10_000)])
    products = series[:, :1] * series
    assert (np.abs(products.mean(axis=0) - expected) < 4 * products.std(axis=0) / 100).all()


def test_a_series_of_a_million_points():
    series = values(generators.fgn(np.random.default_rng(1), 2**20, 0.7))
    assert PACK["DFA"].function(series[None])[0] == pytest.approx(0.7, abs=0.03)


EVERYTHING = """
manifest_id: all
name: Every generator and operator
mode: stress_test
source:
  type: generator_grid
  generators:
    - {family: fBm, params: {H: 0.7, n: 2048}, replicates: 4}
    - {family: MRW, params: {H: 0.7, n: 2048}, replicates: 4}
    - {family: fOU, params: {H: 0.7, theta: 0.1, n: 2048}}
    - {family: multi_timescale, params: {n: 2048}}
contamination:
  operators:
    - {name: level_shift, params: {shift: 2}}
    - {name: step_change, params: {shift: 2}}
    - {name: outliers, params: {rate: 0.01, amplitude: 5}}
    - {name: polynomial_trend, params: {order: 1, strength: 2}}
    - {name: heavy_tail_noise, params: {scale: 2}}
estimators:
  - {name: DFA, target_estimand: spectral_exponent_beta, params: {n_bootstrap: 0}}
  - {name: Higuchi, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 0}}
metrics: [bias, estimate_drift, paired_mae_ratio]
"""


def test_contaminations_and_the_conversion_of_inputs_and_estimands(project):
    assert "step_change" in project.write("benchmark_all.yaml", EVERYTHING).run().green().output
    records = project.table("raw/records.csv", "all").set_index("record_id")
    notes = records["annotations_json"].map(json.loads)
    series = records["values_path"].map(lambda path: np.load(project / "evidence/all" / path))
    for record, note in notes[records["source_type"] == "contaminated"].items():
        clean = series[note["clean_record_id"]]
        added = (series[record] - clean) / clean.std()
        found, expected = {
            "level_shift": (added.mean(), 2),
            "step_change": (added[1024:].mean() - added[:1024].mean(), 2),
            "outliers": (np.abs(added).sum(), 100),
        }.get(note["contamination_operator"], (added.std(), 2))
        assert found == pytest.approx(expected)
    clean = notes.index[
        [n["stress_role"] == "clean" and n["process_family"] in ("fBm", "MRW") for n in notes]
    ]
    means = (
        project.table("raw/estimates.csv", "all")
        .query("record_id in @clean")
        .groupby("estimator_name")["point"]
        .mean()
    )
    assert means.to_dict() == pytest.approx({"DFA": 0.4, "Higuchi": 0.7}, abs=0.08)


TRAINED = """
manifest_id: trained
name: Trained estimators
mode: ground_truth
source: {type: generator_grid, generators: [{family: fGn, params: {H: [0.3, 0.8], n: 256}, replicates: 10}]}
ml_training:
  enabled: true
  validation_fraction: 0.2
  source: {type: generator_grid, generators: [{family: fGn, params: {H: [0.2, 0.4, 0.6, 0.9], n: 256}, replicates: 40}]}
estimators:
  - {name: %s, target_estimand: hurst_scaling_proxy}
  - {name: %s, target_estimand: hurst_scaling_proxy}
metrics: [mae]
gates: [{metric: mae, max: 0.2, scope: global}]
"""


@pytest.mark.parametrize(
    ("module", "extra", "names"),
    [
        ("sklearn", "ml", ("MLRandomForest", "MLSVR")),
        ("torch", "nn", ("MLCNN", "MLLSTM, params: {epochs: 40}")),
    ],
)
def test_trained_estimators_beat_a_constant(project, module, extra, names):
    pytest.importorskip(module)
    project.write("benchmark_trained.yaml", TRAINED % names).pytest("-m", "study or fast").green()
    assert (project / "evidence/trained/ml_models/training_summary.json").exists()


def test_an_estimator_has_a_default_interval_only_if_the_shipped_benchmark_gates_it():
    text = (ROOT / "studies/long-memory/benchmark_default-intervals.yaml").read_text()
    estimators = [each for each in COMPONENTS if isinstance(each, Estimator)]
    gated = {each.function for each in estimators if f"name: {each.name}," in text}
    assert {each.function for each in estimators if each.n_bootstrap} == gated


@pytest.mark.parametrize(
    ("law", "parameter", "lag_one"),
    [
        (gaussian.fgn_autocovariance, 0.8, 2**0.6 - 1),
        (gaussian.arfima_autocovariance, 0.3, 0.3 / 0.7),
    ],
)
def test_the_fitted_law_finds_the_memory_and_the_kind_of_a_series(law, parameter, lag_one):
    rng = np.random.default_rng(0)
    x = 5 + 3 * gaussian.series(rng, law, parameter, 8192)
    hurst, simulate = gaussian.fitted_law(x, rng)
    again = simulate(50) - x.mean()
    assert hurst == pytest.approx(0.8, abs=0.02)
    assert (again[:, 1:] * again[:, :-1]).mean() / (again**2).mean() == pytest.approx(
        lag_one, abs=0.03
    )
    assert again.std() == pytest.approx(x.std(), rel=0.05)


def test_an_estimators_interval_is_the_same_beside_others_that_share_its_draws(project):
    def limits(*estimators):
        listed = [
            {
                "name": name,
                "target_estimand": "hurst_scaling_proxy",
                "params": {"n_bootstrap": draws},
            }
            for name, draws in estimators
        ]
        law = {"family": "fGn", "params": {"H": 0.7, "n": 256}, "replicates": 3}
        manifest = {"manifest_id": "b", "name": "b", "mode": "ground_truth", "metrics": ["bias"]}
        manifest |= {
            "source": {"type": "generator_grid", "generators": [law]},
            "estimators": listed,
        }
        project.write("b.yaml", json.dumps(manifest)).pytest("b.yaml", "--study-fresh").green()
        table = project.table("raw/estimates.csv", "b")
        return table[table["estimator_name"] == "GPH"][["ci_low", "ci_high"]].to_numpy()

    alone = limits(("GPH", 20))
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(limits(("RS", 30), ("DFA", 20), ("GPH", 20)), alone)
