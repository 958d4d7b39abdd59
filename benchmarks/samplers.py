"""Samplers as a student would write them, each with the faults that students make.

All run many chains at once, and return chain × draw arrays. None calls a closed form of ours.
"""

import numpy as np
from scipy.signal import lfilter


def autoregressive(mean, cov, rho, rng, shape=(4, 1000)):
    """A stationary AR(1) process whose marginal is N(mean, cov)."""
    noise = rng.normal(size=(*shape, len(mean)))
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return mean + lfilter([1], [1, -rho], noise, axis=1) @ np.linalg.cholesky(cov).T


def coordinate_gibbs(X, y, sigma, s, rng, chains=4, draws=1000, warm_up=200, start=0.0):
    """One weight at a time, with σ and s known."""
    precision, shift = X.T @ X / sigma**2 + np.eye(X.shape[1]) / s**2, X.T @ y / sigma**2
    w, kept = np.full((chains, len(shift)), float(start)), []
    for _ in range(warm_up + draws):
        for j, row in enumerate(precision):
            w[:, j] += (shift[j] - w @ row) / row[j] + rng.normal(size=chains) / np.sqrt(row[j])
        kept.append(w.copy())
    return np.stack(kept[warm_up:], axis=1)


def gibbs(X, y, s, a, b, rng, chains=4, draws=1000, warm_up=100, fault=None):
    """For w ~ N(0, s²I) and σ² ~ InverseGamma(a, b). `fault` is "rate" or "shape"."""
    eigenvalues, axes = np.linalg.eigh(X.T @ X)
    variance, kept = np.full((chains, 1), np.var(y)), []
    shape = a + (len(y) if fault == "shape" else len(y) / 2)
    for _ in range(warm_up + draws):
        precision = eigenvalues / variance + 1 / s**2
        noise = rng.normal(size=precision.shape) / np.sqrt(precision)
        w = (y @ X @ axes / variance / precision + noise) @ axes.T
        rate = b + np.sum((y - w @ X.T) ** 2, axis=1, keepdims=True) / 2
        variance = 1 / rng.gamma(shape, rate if fault == "rate" else 1 / rate)
        kept.append(np.hstack([w, np.sqrt(variance)]))
    return _named(kept[warm_up:])


def metropolis(X, y, s, sigma_scale, rng, chains=4, draws=10_000, warm_up=1000, jacobian=True):
    """A random walk in (w, log σ), for w ~ N(0, s²I) and σ ~ HalfNormal(sigma_scale)."""
    n, d = X.shape

    def log_density(point):
        w, log_sigma = point[:, :-1], point[:, -1]
        misfit = np.sum((y - w @ X.T) ** 2, axis=1) * np.exp(-2 * log_sigma)
        prior = np.sum(w**2, axis=1) / s**2 + np.exp(2 * log_sigma) / sigma_scale**2
        return -(misfit + prior) / 2 - (n - 1 if jacobian else n) * log_sigma

    w, squares = np.linalg.lstsq(X, y)[:2]
    sigma = np.sqrt(squares[0] / (n - d))
    root = np.eye(d + 1) / np.sqrt(2 * (n - d))
    root[:d, :d] = np.linalg.cholesky(np.linalg.inv(X.T @ X / sigma**2 + np.eye(d) / s**2))
    point = np.tile(np.append(w, np.log(sigma)), (chains, 1))
    height, kept = log_density(point), []
    for _ in range(warm_up + draws):
        proposal = point + 2.4 / np.sqrt(d + 1) * rng.normal(size=point.shape) @ root.T
        proposed = log_density(proposal)
        accept = np.log(rng.random(chains)) < proposed - height
        point[accept], height[accept] = proposal[accept], proposed[accept]
        kept.append(np.column_stack([point[:, :-1], np.exp(point[:, -1])]))
    return _named(kept[warm_up:])


def conjugate_gibbs(X, y, penalty, a, b, rng, chains=4, draws=1000, warm_up=100, fault=None):
    """For w ~ N(0, σ²I/λ) and σ² ~ InverseGamma(a, b). The `fault` "shape" leaves out d/2."""
    n, d = X.shape
    unit_cov = np.linalg.inv(X.T @ X + penalty * np.eye(d))
    mean = unit_cov @ X.T @ y
    root = np.linalg.cholesky(unit_cov)
    shape = a + n / 2 + (0 if fault == "shape" else d / 2)
    variance = np.ones((chains, 1))
    kept = []
    for _ in range(warm_up + draws):
        w = mean + np.sqrt(variance) * rng.normal(size=(chains, d)) @ root.T
        squares = np.sum((y - w @ X.T) ** 2, axis=1) + penalty * np.sum(w**2, axis=1)
        variance = (b + squares[:, None] / 2) / rng.gamma(shape, size=(chains, 1))
        kept.append(np.hstack([w, np.sqrt(variance)]))
    return _named(kept[warm_up:])


def multilevel_gibbs(designs, y, a, b, rng, chains=4, draws=1000, warm_up=100):
    """For y ~ N(Σ Zₖuₖ, σ²I) and uₖ ~ N(0, τₖ²I), with every variance InverseGamma(a, b).

    It returns the draws of each uₖ, and then those of the variances, with σ² last.
    """
    effects = [np.zeros((chains, Z.shape[1])) for Z in designs]
    spectra = [np.linalg.eigh(Z.T @ Z) for Z in designs]
    variances = np.ones((len(designs) + 1, chains, 1))
    residuals = np.tile(y, (chains, 1))
    kept = []
    for _ in range(warm_up + draws):
        for k, (Z, (eigenvalues, axes)) in enumerate(zip(designs, spectra, strict=True)):
            residuals += effects[k] @ Z.T
            precision = eigenvalues / variances[-1] + 1 / variances[k]
            noise = rng.normal(size=precision.shape) / np.sqrt(precision)
            effects[k] = (residuals @ Z @ axes / variances[-1] / precision + noise) @ axes.T
            residuals -= effects[k] @ Z.T
        for k, values in enumerate([*effects, residuals]):
            rate = b + np.sum(values**2, axis=1, keepdims=True) / 2
            variances[k] = rate / rng.gamma(a + values.shape[1] / 2, size=rate.shape)
        kept.append([*effects, *variances[..., 0].copy()])
    return [np.stack(values, axis=1) for values in zip(*kept[warm_up:], strict=True)]


def ensemble(log_density, start, rng, draws=1000, warm_up=500):
    """Goodman and Weare's stretch move, which emcee uses. `start` is (runs ×) walker × variable."""
    points = np.array(start, dtype=float)
    walkers, d = points.shape[-2:]
    half = walkers // 2
    heights = log_density(points)
    kept = []
    for _ in range(warm_up + draws):
        for moving, others in (np.s_[:half], np.s_[half:]), (np.s_[half:], np.s_[:half]):
            current = points[..., moving, :]
            chosen = rng.integers(half, size=(*current.shape[:-1], 1))
            partners = np.take_along_axis(points[..., others, :], chosen, axis=-2)
            stretch = (1 + rng.random(current.shape[:-1])) ** 2 / 2
            proposal = partners + stretch[..., None] * (current - partners)
            proposed = log_density(proposal)
            log_ratio = (d - 1) * np.log(stretch) + proposed - heights[..., moving]
            accept = np.log(rng.random(stretch.shape)) < log_ratio
            current[accept] = proposal[accept]
            heights[..., moving][accept] = proposed[accept]
        kept.append(points.copy())
    return np.stack(kept[warm_up:], axis=-2)


def student_line(x, y, rng, count):
    """Exact draws for y ~ N(a + bx, s²), a and b ~ StudentT(3, 0, 10), and s ~ HalfNormal(5).

    They are drawn under flat priors, and each is kept in proportion to its true prior.
    """
    X = np.column_stack([np.ones(len(x)), x])
    w, [squares] = np.linalg.lstsq(X, y)[:2]
    root = np.linalg.cholesky(np.linalg.inv(X.T @ X))
    kept = np.empty((0, 3))
    while len(kept) < count:
        s = np.sqrt(squares / rng.chisquare(len(y) - 3, count))
        weights = w + s[:, None] * rng.normal(size=(count, 2)) @ root.T
        prior = np.prod((1 + weights**2 / 300) ** -2, axis=1) * np.exp(-(s**2) / 50)
        kept = np.vstack([kept, np.column_stack([weights, s])[rng.random(count) < prior]])
    return dict(zip("abs", kept[:count].T, strict=True))


def interleaved(values):
    """Chain × draw as one run of rows in which the chains take turns, as emcee flattens them."""
    return values.swapaxes(0, 1).reshape(-1, *values.shape[2:])


def _named(kept):
    values = np.stack(kept, axis=1)
    return {"w": values[..., :-1], "noise_sd": values[..., -1]}
