"""The textbook formulas, explicit inverses and all, in 120-digit arithmetic."""

from types import SimpleNamespace

import mpmath as mp
import numpy as np


def floats(values):
    return np.array([float(value) for value in values])


@mp.workdps(120)
def posterior(data, noise_sd, prior_sd):
    design = np.column_stack([np.ones(data.n_rows)] * data.intercept + [data.X])
    X, y = mp.matrix(design.tolist()), mp.matrix(data.y.tolist())
    sigma, s, (n, p) = mp.mpf(noise_sd), mp.mpf(prior_sd), design.shape
    prior = mp.diag([0] * data.intercept + [s**-2] * (p - data.intercept))
    precision = X.T * X / sigma**2 + prior
    unit = mp.diag([precision[j, j] ** -0.5 for j in range(p)])  # mpmath's LU wants sizes near 1
    cov = unit * (unit * precision * unit) ** -1 * unit
    mean = cov * X.T * y / sigma**2
    misfit = mp.norm(y - X * mean) ** 2 / sigma**2 + (mean.T * prior * mean)[0]
    log_det = mp.log(mp.det(unit * precision * unit)) - 2 * sum(
        mp.log(unit[j, j]) for j in range(p)
    )
    widths = n * mp.log(sigma) + (p - data.intercept) * mp.log(s)
    constant = (n - data.intercept) * mp.log(2 * mp.pi) / 2
    return SimpleNamespace(
        mean=floats(mean),
        sd=floats(mp.sqrt(cov[j, j]) for j in range(p)),
        cov=floats(cov).reshape(p, p),
        log_evidence=float(-constant - widths - (log_det + misfit) / 2),
    )


def refit(X, y, penalty, intercept):
    """Ridge as least squares on added rows, in float64. Returns a function of new rows."""
    x_mean, y_mean = X.mean(axis=0) * intercept, y.mean() * intercept
    rows = np.vstack([X - x_mean, np.sqrt(penalty) * np.eye(X.shape[1])])
    w = np.linalg.lstsq(rows, np.append(y - y_mean, np.zeros(X.shape[1])))[0]
    return lambda new: y_mean + (new - x_mean) @ w
