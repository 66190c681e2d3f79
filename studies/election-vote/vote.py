from statsmodels.discrete.discrete_model import Logit

TERMS = ["intercept", "selfLR", "decades", "educ", "income"]


def prepare(df):
    """Leave out strong partisans, whose vote is all but settled."""
    return df[df["PID"].between(1, 5)].assign(decades=df["age"] / 10, intercept=1.0)


def run(df):
    fit = Logit(df["vote"], df[TERMS]).fit(disp=False)
    return {
        "n": len(df),
        "n_dole": df["vote"].sum(),
        "n_clinton": (df["vote"] == 0).sum(),
        "mean_age_independent": df.loc[df["PID"] == 3, "age"].mean(),
        "converged": fit.mle_retvals["converged"],
        "pseudo_r2": fit.prsquared,
        "residual_sum": fit.resid_response.sum(),
        "p_selfLR": fit.pvalues["selfLR"],
        "fit": fit,
    }
