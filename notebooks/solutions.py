"""Solutions to the exercises, with their working. Paste one over its exercise to have it marked."""

import numpy as np

# 1. Least squares is maximum likelihood


def least_squares(X, y):
    """The pseudo-inverse solves the normal equations, and picks the shortest solution."""
    return np.linalg.pinv(X) @ y


def noise_variance(X, y):
    """With v = σ², the derivative of −(n/2) log v − RSS/2v vanishes at v = RSS/n."""
    return np.mean((y - X @ np.linalg.pinv(X) @ y) ** 2)


def worst_variance(X, noise_sd):
    """σ² vᵀ(XᵀX)⁻¹v is a weighted average of the σ²/eᵢ, so the smallest eᵢ gives the most."""
    return noise_sd**2 / np.linalg.eigvalsh(X.T @ X).min()


# 2. Ridge is the MAP


def map_estimate(X, y, noise_sd, prior_sd):
    """Ridge, with λ = σ²/s²."""
    penalty = noise_sd**2 / prior_sd**2
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)


def prior_sd_for(penalty, noise_sd):
    """λ = σ²/s², so s = σ/√λ."""
    return noise_sd / np.sqrt(penalty)


def map_around(X, y, penalty, w0):
    """The gradient −2Xᵀ(y − Xw) + 2λ(w − w₀) vanishes where (XᵀX + λI)w = Xᵀy + λw₀."""
    return np.linalg.solve(X.T @ X + penalty * np.eye(len(w0)), X.T @ y + penalty * w0)


# 3. The whole posterior


def covariance(X, y, noise_sd, prior_sd):
    """Add the precisions, then invert. y plays no part."""
    return np.linalg.inv(X.T @ X / noise_sd**2 + np.eye(X.shape[1]) / prior_sd**2)


def predictive_variance(X, y, noise_sd, prior_sd, X_new):
    """xᵀSx + σ² for each row x, without forming the whole of X_new S X_newᵀ."""
    S = np.linalg.inv(X.T @ X / noise_sd**2 + np.eye(X.shape[1]) / prior_sd**2)
    return np.sum(X_new @ S * X_new, axis=1) + noise_sd**2


def draws_needed(sd, error, efficiency):
    """error = sd/√ESS, and ESS = efficiency · draws."""
    return (sd / error) ** 2 / efficiency


# 4. Why shrink


def ridge_variance(X, noise_sd, penalty):
    """ML's variance σ²/e, times the square of the shrinkage factor e/(e + λ)."""
    e = np.linalg.eigvalsh(X.T @ X)
    return noise_sd**2 * np.sum(e / (e + penalty) ** 2)


def ridge_bias_squared(X, w, penalty):
    """The bias is (G + λI)⁻¹Gw − w = −λ(G + λI)⁻¹w, with G = XᵀX."""
    bias = -penalty * np.linalg.solve(X.T @ X + penalty * np.eye(len(w)), w)
    return bias @ bias


def best_penalty(w, noise_sd):
    """The risk (dσ² + λ²‖w‖²)/(1 + λ)² has the slope 2(λ‖w‖² − dσ²)/(1 + λ)³.

    It vanishes at σ²/s², if s² is the mean square of the true weights.
    """
    return noise_sd**2 / np.mean(w**2)


# 5. Choosing λ


def leave_one_out(X, y, penalty):
    """Each residual of the one full fit, divided by 1 − Hᵢᵢ."""
    H = X @ np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T)
    return np.mean(((y - H @ y) / (1 - np.diag(H))) ** 2)


def log_evidence(X, y, noise_sd, prior_sd):
    """The log density of N(0, K) at y, with K = σ²I + s²XXᵀ."""
    K = noise_sd**2 * np.eye(len(y)) + prior_sd**2 * X @ X.T
    return -(np.linalg.slogdet(2 * np.pi * K).logabsdet + y @ np.linalg.solve(K, y)) / 2


def rescaled_penalty(penalty, a, b):
    """σ becomes bσ and s becomes bs/a, so σ²/s² gains a², and b cancels."""
    return penalty * a**2


# 6. Another prior: the lasso


def soft_threshold(z, tau):
    """Away from zero, 2(w − z) + τ sign(w) = 0. If neither sign fits, the kink is the minimum."""
    return np.sign(z) * np.maximum(np.abs(z) - tau / 2, 0)


def lasso_penalty(noise_sd, prior_sd):
    """The variance is s² = 2b², and τ = 2σ²/b."""
    return 2 * noise_sd**2 / (prior_sd / np.sqrt(2))


def all_zero_from(X, y):
    """At w = 0 the residual is y, and weight j stays put while |xⱼᵀy| ≤ τ/2."""
    return 2 * np.abs(X.T @ y).max()


# 7. Check your own work


def mean_by_rows(X, y, noise_sd, prior_sd):
    """(XᵀX + λI)Xᵀ = Xᵀ(XXᵀ + λI), so (XᵀX + λI)⁻¹Xᵀ = Xᵀ(XXᵀ + λI)⁻¹."""
    penalty = noise_sd**2 / prior_sd**2
    return X.T @ np.linalg.solve(X @ X.T + penalty * np.eye(len(y)), y)


def elastic_net_weights(X, y, noise_sd, prior_sd):
    """Times 2n, ElasticNet's objective is ‖y − Xw‖² + n·alpha·‖w‖², so alpha = λ/n."""
    from sklearn.linear_model import ElasticNet

    alpha = noise_sd**2 / prior_sd**2 / len(y)
    return ElasticNet(alpha, l1_ratio=0, fit_intercept=False, tol=1e-14).fit(X, y).coef_


def model_with_intercept(X, y, noise_sd, prior_sd):
    """A flat prior adds nothing to the log density, so it is no penalty at all."""
    import pymc as pm

    with pm.Model() as model:
        intercept = pm.Flat("intercept")
        w = pm.Normal("w", mu=0, sigma=prior_sd, shape=X.shape[1])
        pm.Normal("y", mu=intercept + X @ w, sigma=noise_sd, observed=y)
    return model
