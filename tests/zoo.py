"""A small fit of every model family that statsmodels exports, on arrays or on frames."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.gam.api import BSplines
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from statsmodels.regression.rolling import RollingOLS

COUNT, QUIET = 120, {"disp": False}


class Data:
    """Each attribute is a column, or some columns, as an array or as pandas has it."""

    def __init__(self, as_frames):
        rng = np.random.default_rng(0)
        x, z, noise, other = rng.standard_normal((4, COUNT))
        group = np.arange(COUNT) // 6
        y = 1 + 2 * x + 2 * noise + 3 * rng.standard_normal(COUNT // 6)[group]
        count = rng.negative_binomial(3, 0.5, COUNT) * (rng.random(COUNT) < 0.8)
        self.frame = pd.DataFrame(
            {
                **{"one": 1.0, "x": x, "z": z, "y": y, "other": other + z, "g": group},
                **{"binary": 1 * (y > 1), "count": count, "positive": count + 1},
                **{"level": np.digitize(x + 2 * noise, [-1, 1]), "time": np.exp(x + noise)},
                "share": 1 / (1 + np.exp(-0.3 * y)),
            }
        )
        self._as_frames = as_frames

    def __getattr__(self, name):
        columns = {"X": ["one", "x", "z"], "slopes": ["x", "z"], "Y": ["y", "other"]}
        part = self.frame[columns.get(name, name)]
        return part if self._as_frames else part.to_numpy()


def plain(family, outcome, design="X", **options):
    return lambda d: family(getattr(d, outcome), getattr(d, design)).fit(**options)


def grouped(family, outcome, design="X", **options):
    return lambda d: family(getattr(d, outcome), getattr(d, design), groups=d.g).fit(**options)


MAPPED = {
    **{
        name: plain(getattr(sm, name), "y")
        for name in ("OLS", "WLS", "GLS", "GLM", "RLM", "QuantReg", "RecursiveLS")
    },
    "OLS, clustered": lambda d: sm.OLS(d.y, d.X).fit(
        cov_type="cluster", cov_kwds={"groups": d.g}, use_t=True
    ),
    "OLS, made robust": lambda d: sm.OLS(d.y, d.X).fit().get_robustcov_results("HC3"),
    "OLS, by formula": lambda d: smf.ols("y ~ x * C(level)", d.frame).fit(),
    "OLS, one regressor": plain(sm.OLS, "y", "x"),
    "GLSAR": lambda d: sm.GLSAR(d.y, d.X, rho=1).iterative_fit(),
    "GLMGam": lambda d: sm.GLMGam(
        d.y, d.X, smoother=BSplines(d.other, df=[5], degree=[3]), alpha=1
    ).fit(),
    **{name: plain(getattr(sm, name), "binary", **QUIET) for name in ("Logit", "Probit")},
    **{
        name: plain(getattr(sm, name), "count", maxiter=200, **QUIET)
        for name in (
            *(
                "Poisson",
                "NegativeBinomial",
                "NegativeBinomialP",
                "GeneralizedPoisson",
                "HurdleCountModel",
            ),
            *(
                "ZeroInflatedPoisson",
                "ZeroInflatedGeneralizedPoisson",
                "ZeroInflatedNegativeBinomialP",
            ),
        )
    },
    **{
        name: plain(getattr(sm, name), "positive", **QUIET)
        for name in ("TruncatedLFPoisson", "TruncatedLFNegativeBinomialP")
    },
    "MNLogit": plain(sm.MNLogit, "level", **QUIET),
    "MNLogit, of two": plain(sm.MNLogit, "binary", **QUIET),
    "OrderedModel": plain(OrderedModel, "level", "slopes", **QUIET),
    "BetaModel": plain(BetaModel, "share", **QUIET),
    "ConditionalLogit": grouped(sm.ConditionalLogit, "binary", "slopes", **QUIET),
    "ConditionalPoisson": grouped(sm.ConditionalPoisson, "count", "slopes", **QUIET),
    "ConditionalMNLogit": grouped(sm.ConditionalMNLogit, "binary", "slopes", **QUIET),
    "GEE": grouped(sm.GEE, "y"),
    "OrdinalGEE": grouped(sm.OrdinalGEE, "level", "slopes"),
    "NominalGEE": grouped(sm.NominalGEE, "level"),
    "QIF": grouped(sm.QIF, "y"),
    "MixedLM": grouped(sm.MixedLM, "y"),
    "MixedLM, with a slope": lambda d: smf.mixedlm(
        "y ~ x", d.frame, groups="g", re_formula="~z", vc_formula={"v": "0 + C(level)"}
    ).fit(),
    "PHReg": plain(sm.PHReg, "time", "slopes"),
    "MultivariateLS": plain(sm.MultivariateLS, "Y"),
    "AutoReg": lambda d: sm.tsa.AutoReg(d.y, 2, exog=d.slopes).fit(),
    "ARDL": lambda d: sm.tsa.ARDL(d.y, 1, d.slopes, 1).fit(),
    "UECM": lambda d: sm.tsa.UECM(d.y, 1, d.slopes, 1).fit(),
    "ARIMA": lambda d: sm.tsa.ARIMA(d.y, d.slopes, (1, 0, 0)).fit(),
    "SARIMAX": lambda d: sm.tsa.SARIMAX(d.y, d.slopes, trend="c").fit(**QUIET),
    "SARIMAX, with a fixed term": lambda d: sm.tsa.SARIMAX(d.y, d.slopes).fit_constrained(
        {"ar.L1": 0.3}, **QUIET
    ),
    "UnobservedComponents": lambda d: sm.tsa.UnobservedComponents(d.y, "llevel", exog=d.slopes).fit(
        **QUIET
    ),
    "ETSModel": lambda d: sm.tsa.ETSModel(d.y).fit(**QUIET),
    "VARMAX": lambda d: sm.tsa.VARMAX(d.Y).fit(**QUIET),
    "DynamicFactor": lambda d: sm.tsa.DynamicFactor(d.Y, 1, 1).fit(**QUIET),
    "MarkovRegression": lambda d: sm.tsa.MarkovRegression(d.y, 2, exog=d.x).fit(),
    "MarkovAutoregression": lambda d: sm.tsa.MarkovAutoregression(d.y, 2, 1).fit(),
    "VAR": lambda d: sm.tsa.VAR(d.Y).fit(1),
    "MICE": lambda d: sm.MICE(
        "y ~ x", sm.OLS, sm.MICEData(d.frame[["y", "x"]].mask(d.frame[["y", "x"]] > 2))
    ).fit(1, 2),
    "MI": lambda d: sm.MI(
        sm.BayesGaussMI(np.where(np.asarray(d.Y) > 5, np.nan, d.Y)),
        sm.OLS,
        lambda x: (x[:, 0], x[:, 1]),
        burn=2,
        skip=1,
    ).fit(),
}
REFUSED = {
    "OLS, regularized": lambda d: sm.OLS(d.y, d.X).fit_regularized(alpha=0.1),
    "OLS, not fitted": lambda d: sm.OLS(d.y, d.X),
    "RollingOLS": lambda d: RollingOLS(d.y, d.X, 50).fit(),
    "BinomialBayesMixedGLM": lambda d: sm.BinomialBayesMixedGLM.from_formula(
        "binary ~ x", {"g": "0 + C(g)"}, d.frame
    ).fit_vb(),
    "PoissonBayesMixedGLM": lambda d: sm.PoissonBayesMixedGLM.from_formula(
        "count ~ x", {"g": "0 + C(g)"}, d.frame
    ).fit_vb(),
    **{
        name: lambda d, name=name: getattr(sm.tsa, name)(
            d.y, initialization_method="estimated"
        ).fit()
        for name in ("ExponentialSmoothing", "Holt", "SimpleExpSmoothing")
    },
    "VECM": lambda d: sm.tsa.VECM(d.Y).fit(),
    "SVAR": lambda d: sm.tsa.SVAR(d.Y, "A", A=np.array([[1, 0], ["E", 1]])).fit(maxlags=1),
    "DynamicFactorMQ": lambda d: sm.tsa.DynamicFactorMQ(d.Y).fit(maxiter=3, **QUIET),
    "LocalProjections": lambda d: sm.tsa.LocalProjections(d.Y).fit(),
    "STL": lambda d: sm.tsa.STL(d.y, period=6).fit(),
    "STLForecast": lambda d: sm.tsa.STLForecast(d.y, sm.tsa.ARIMA, period=6).fit(),
    "MANOVA": lambda d: sm.MANOVA(d.Y, d.X).mv_test(),
    "Factor": lambda d: sm.Factor(d.frame[["x", "y", "z"]]).fit(),
    "PCA": lambda d: sm.PCA(d.Y),
    "SurvfuncRight": lambda d: sm.SurvfuncRight(d.time, d.binary),
}
