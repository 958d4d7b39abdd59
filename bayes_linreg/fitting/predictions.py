"""Add to a fit's draws the groups that ArviZ needs for LOO and for predictive plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from scipy.stats import norm

from bayes_linreg.data.limits import SAMPLED_VALUES
from bayes_linreg.data.validation import whole
from bayes_linreg.errors import InputError

if TYPE_CHECKING:
    from bayes_linreg.fitting.result import Fit

FEWEST_DRAWS = 100  # in each chain: fewer would say little in ArviZ


def with_predictions(fit: Fit, seed: int) -> xr.DataTree:
    """The draws, with the log likelihood and a new y for each draw and row."""
    data = fit.data
    rng = np.random.default_rng([whole(seed, "seed", 0), 1])
    X, y = data.rows("with_predictions")
    if fit.draws is not None and fit.samples is not None:
        tree = fit.draws.copy()
        weights = fit.samples
        scales = fit.scale_samples
    elif fit.posterior:
        tree = fit.posterior.to_datatree(seed=seed)
        drawn = tree["posterior"]
        weights = np.dstack([drawn[name] for name in ("intercept", "w") if name in drawn])
        scales = {name: np.asarray(drawn[name]) for name in fit.scales}
    else:
        raise InputError("A Laplace fit has no draws. Use check, which samples its posterior.")

    # Many rows leave room for only some of the draws.
    chains, draws = weights.shape[:2]
    kept = min(draws, SAMPLED_VALUES // (chains * len(y)))
    if kept < min(draws, FEWEST_DRAWS):
        raise InputError(
            f"Predictions of {len(y):,} rows for each draw are past the limit of "
            f"{SAMPLED_VALUES:,} values. Use posterior.predict, and compare for leave-one-out."
        )
    tree = tree.isel(draw=slice(kept), missing_dims="ignore")
    mean = weights[:, :kept] @ data.columns.with_ones(X).T
    sd = scales["noise_sd"][:, :kept, None] if fit.noise_sd is None else fit.noise_sd
    if data.row_weights is not None:
        sd = sd / np.sqrt(data.row_weights)

    groups = {
        "log_likelihood": norm.logpdf(y, mean, sd),
        "posterior_predictive": rng.normal(mean, sd),
        "observed_data": y,
    }
    coords = {"chain": np.arange(chains), "draw": np.arange(kept), "row": np.arange(len(y))}
    for group, values in groups.items():
        dims = list(coords)[-values.ndim :]
        tree[group] = xr.Dataset({"y": (dims, values)}, {dim: coords[dim] for dim in dims})
    return tree
