"""Components for long-range dependence. The pipeline finds them by entry point."""

from __future__ import annotations

from functools import partial

from pytest_studies.components import (
    Contamination,
    Estimand,
    Estimator,
    Generator,
    Preprocessing,
    Resampler,
)
from pytest_studies.lrd import (
    discriminators,
    gaussian,
    generators,
    learned,
    networks,
    nonstationary,
    operators,
    spectral,
    temporal,
    wavelets,
)
from pytest_studies.lrd.common import BETA, CLASS, TAU, D, H

_HURST_RANGE = (0, 1, "estimate_outside_nominal_hurst_range")
_HISTORICAL = "The name is historical: this is not that author's method."

_without_intervals = partial(Estimator, works_on="increments", n_bootstrap=0)
_estimator = partial(_without_intervals, ci_method="model_basic")
# Only these are shown to cover, in studies/long-memory/benchmark_default-intervals.yaml. The bias
# of the others changes too fast with H, or with the law.
_covering = partial(_estimator, n_bootstrap=200)
_generator = partial(Generator, representation="increments", truths=generators.hurst_truths)
_oracle = partial(Preprocessing, kind="oracle")
_in_sklearn = partial(_without_intervals, estimand=H, extra=("sklearn", "ml"))
_in_torch = partial(_without_intervals, estimand=H, extra=("torch", "nn"))

COMPONENTS = [
    Estimand(H, nominal=_HURST_RANGE, exceedance=(0.6, 0.5)),
    Estimand(D, common=H, offset=0.5),
    Estimand(BETA, common=H, slope=0.5, offset=0.5),
    Estimand(TAU),
    Estimand(CLASS, is_class=True),
    _generator("fGn", generators.fgn),
    _generator("fBm", generators.fbm, representation="path", truths=lambda p: {H: p["H"]}),
    _generator("ARFIMA", generators.arfima, truths=generators.arfima_truths),
    _generator(
        "MRW", generators.mrw, aliases={"intermittency": "lambda2"}, resolve=generators.mrw_defaults
    ),
    _generator(
        "fOU",
        generators.fou,
        representation=None,
        truths=generators.fou_truths,
        resolve=generators.fou_defaults,
    ),
    _generator(
        "multi_timescale", generators.multi_timescale, resolve=generators.multi_timescale_defaults
    ),
    _generator("AR1", generators.ar1, truths=generators.ar1_truths),
    _generator(
        "NonstationaryLRD",
        nonstationary.nonstationary,
        truths=nonstationary.truths,
        annotations=nonstationary.labels,
        resolve=nonstationary.defaults,
        latent=("gain", "state", "drift"),
    ),
    Contamination(
        "level_shift",
        operators.offset,
        family="level",
        warn=lambda _: (
            "level_shift adds a constant, which no estimator that demeans can see: for a "
            "break, use step_change"
        ),
    ),
    Contamination("constant_offset", operators.offset, family="level"),
    Contamination(
        "step_change", operators.step_change, family="level", resolve=operators.check_step
    ),
    Contamination("outliers", operators.outliers, family="impulsive"),
    Contamination("polynomial_trend", operators.polynomial_trend, family="trend"),
    Contamination(
        "heavy_tail_noise", operators.heavy_tail_noise, family="heavy_tail", aliases={"alpha": "df"}
    ),
    Preprocessing(
        "rolling_zscore",
        operators.rolling_zscore,
        family="empirical_variance",
        target="local_mean_variance",
        resolve=operators.check_window,
    ),
    Preprocessing(
        "polynomial_detrend", operators.polynomial_detrend, family="empirical_trend", target="trend"
    ),
    _oracle(
        "oracle_gain", operators.oracle_gain, family="oracle_gain", target="gain", needs="gain"
    ),
    _oracle(
        "oracle_drift", operators.oracle_drift, family="oracle_drift", target="drift", needs="drift"
    ),
    _oracle(
        "oracle_state_zscore",
        operators.oracle_state_zscore,
        family="oracle_state",
        target="state",
        needs="state",
    ),
    _estimator("RS", temporal.rescaled_range, estimand=H),
    _covering("DFA", temporal.dfa, estimand=H),
    _estimator("VarianceResidual", temporal.variance_residual, estimand=H),
    _estimator("DMA", temporal.dma, estimand=H),
    _estimator("AbsoluteMoment", temporal.absolute_moment, estimand=H),
    _estimator("Variance", temporal.aggregated_variance, estimand=H),
    _estimator("Higuchi", temporal.higuchi, estimand=H, works_on="path"),
    _estimator(
        "GHE",
        temporal.generalized_hurst,
        estimand=H,
        works_on="path",
        warn=lambda p: "flat_slope_tol is ignored" if p["flat_slope_tol"] else None,
    ),
    _without_intervals("ACFDecay", temporal.acf_decay, estimand=TAU),
    *(
        _covering(name, spectral.gph, estimand=D, has_stderr=True)
        for name in ("GPH", "Periodogram", "PeriodogramBeta")
    ),
    _estimator("WhittleMLE", spectral.whittle, estimand=D),
    *(
        _covering(
            name, spectral.local_whittle, estimand=D, has_stderr=True, resolve=spectral.check_bounds
        )
        for name in ("ModifiedLocalWhittle", "LocalWhittle")
    ),
    *(
        _estimator(name, function, estimand=H, resolve=wavelets.check_wavelet, note=note)
        for name, function, note in (
            ("WaveletOLS", wavelets.ols, "The name is historical."),
            ("WaveletAbryVeitch", wavelets.trimmed, _HISTORICAL),
            ("WaveletBardet", wavelets.weighted, _HISTORICAL),
            ("WaveletJensen", wavelets.two_bands, _HISTORICAL),
            ("WaveletWhittle", wavelets.whittle, ""),
        )
    ),
    _without_intervals(
        "ThresholdHurstDiscriminator", discriminators.threshold_hurst, estimand=CLASS
    ),
    _without_intervals(
        "LowFreqSpectralDiscriminator", discriminators.low_frequency, estimand=CLASS
    ),
    _without_intervals(
        "ScaleCrossoverDiscriminator", discriminators.scale_crossover, estimand=CLASS
    ),
    _without_intervals(
        "ICModelSelectDiscriminator", discriminators.information_criterion, estimand=CLASS
    ),
    _in_sklearn("MLRandomForest", learned.predict, train=learned.random_forest),
    _in_sklearn("MLSVR", learned.predict, train=learned.support_vectors),
    _in_torch("MLCNN", networks.predict, train=networks.convolutional),
    _in_torch("MLLSTM", networks.predict, train=networks.recurrent),
    Resampler("fgn_basic", gaussian.fitted_fgn, estimand=H),
    Resampler("model_basic", gaussian.fitted_law, estimand=H, quantiles="weibull"),
]
