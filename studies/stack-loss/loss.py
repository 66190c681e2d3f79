import numpy as np

SETTINGS = ["air_flow", "water_temperature", "acid"]


def run(df, seed=None):
    design, loss = np.column_stack([df[SETTINGS], np.ones(len(df))]), df["loss"].to_numpy()
    slopes = np.linalg.lstsq(design, loss, rcond=None)[0]
    resamples = np.random.default_rng(seed).integers(0, len(df), (400, len(df)))
    resampled = [np.linalg.lstsq(design[rows], loss[rows], rcond=None)[0][0] for rows in resamples]
    variances, components = np.linalg.eigh(df[SETTINGS].corr())
    return {
        "days": len(df),
        "sd_loss": df["loss"].std(),
        **{f"slope_{name}": slope for name, slope in zip(SETTINGS, slopes, strict=False)},
        "bootstrap_se_air_flow": np.std(resampled, ddof=1),
        "rank_correlation": df["loss"].rank().corr(df["air_flow"].rank()),
        "first_component_share": variances[-1] / variances.sum(),
        "first_loading_air_flow": components[0, -1],
    }
