"""Worked answers to the course's exercises, each under the way in which it is marked.

The PyMC exercises of notebooks 2, 3 and 6 are parts of their own, so that a copy of a notebook
without them can still earn full marks.
"""

import numpy as np

import bayes_linreg as blr
from bayes_linreg import priors, textbook
from bayes_linreg.course import judges

# One small problem on which no two mistakes coincide, as they would at σ = s = 1.
X = np.array([[1.0, 0, 2], [2, 1, -1], [0, 3, 1], [-1, 1, 4], [3, 2, 0], [1, -2, 1], [2, 4, 3]])
Y = np.array([1.0, -3, 2, -5, -7, 4, -6])
W = np.array([1.5, -0.5, 2])
SIGMA = 3.0
S = 2.0
LAM = SIGMA**2 / S**2
Z = np.array([-4, -1.5, -0.5, 0, 1, 2, 3])
E = np.linalg.eigvalsh(X.T @ X)
RIDGE = textbook.ridge(X, Y, LAM)
RSS = np.sum((Y - X @ textbook.maximum_likelihood(X, Y)) ** 2)
RISK = textbook.risk(X, W, SIGMA, LAM)
ML_RISK = textbook.risk(X, W, SIGMA, 0).variance
TRACE = np.trace(textbook.posterior(X, Y, SIGMA, S).cov)
DATA = blr.Dataset(X, Y)
GROUP = np.array([0, 0, 1, 0, 1, 1, 0])
ERRORS = np.array([2.0, 3, 1.5, 4, 2.5, 3.5, 5])
# Four made-up chains that wander slowly, and two sets of made-up draws of an sd.
CHAINS = np.sin(np.arange(2000) / 9).reshape(4, 500) + np.random.default_rng(0).normal(size=500)
CHAINS += np.array([[0], [0], [0], [0.8]])
SIGMAS, SS = np.random.default_rng(1).lognormal(0, 0.4, (2, 4, 500))


def _is_the_posterior_mean(w, hints):
    return blr.check_weights(w, DATA, SIGMA, S, hints=hints)


def _passes_the_check(model):
    judges.require_model(model)
    report = blr.check(blr.Dataset(X, Y, intercept=True), SIGMA, S, model=model)
    assert report.verdict == "pass", report.finding


# 1. Least squares is maximum likelihood


@blr.exercise(part="1", formula="ml")
def least_squares(X, y):
    """The pseudo-inverse solves the normal equations, and picks the shortest solution."""
    return np.linalg.pinv(X) @ y


@blr.exercise(
    part="1",
    cases=[(X, Y)],
    hint="Set the derivative of the log likelihood with respect to σ² to zero.",
    mistakes={
        "Dividing by n − d gives the unbiased estimate. The likelihood peaks elsewhere.": RSS / 4,
        "That is σ. Return the variance, σ².": np.sqrt(RSS / 7),
        "That is the sum of squares. The term −(n/2) log σ² brings in an n.": RSS,
    },
)
def noise_variance(X, y):
    """With v = σ², the derivative of −(n/2) log v − RSS/2v vanishes at v = RSS/n."""
    return np.mean((y - X @ np.linalg.pinv(X) @ y) ** 2)


@blr.exercise(
    part="1",
    cases=[(X, SIGMA)],
    hint="The variance along v is σ² vᵀ(XᵀX)⁻¹v. Try the eigenvectors for v.",
    mistakes={
        "That is the best direction: a large eigenvalue is much information.": SIGMA**2 / E[-1],
        "You divide by a singular value of X. Square it.": SIGMA**2 / E[0] ** 0.5,
        "That is the sd. Return the variance.": SIGMA / E[0] ** 0.5,
        "That is the sum over all directions. Return the largest alone.": ML_RISK,
    },
)
def worst_variance(X, noise_sd):
    """σ² vᵀ(XᵀX)⁻¹v is a weighted average of the σ²/eᵢ, so the smallest eᵢ gives the most."""
    return noise_sd**2 / np.linalg.eigvalsh(X.T @ X).min()


# 2. Ridge is the MAP


@blr.exercise(part="2", formula="mean")
def map_estimate(X, y, noise_sd, prior_sd):
    """Ridge, with λ = σ²/s²."""
    penalty = noise_sd**2 / prior_sd**2
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)


@blr.exercise(
    part="2",
    cases=[(5.0, SIGMA)],
    hint="Solve λ = σ²/s² for s.",
    mistakes={
        "That is the prior's variance, s². Take its root.": SIGMA**2 / 5,
        "That holds only when σ = 1. The noise is part of λ.": 1 / 5**0.5,
        "λ is a ratio of variances, not of sds.": SIGMA / 5,
        "A larger penalty means a narrower prior, and yours grows wider.": SIGMA * 5**0.5,
    },
)
def prior_sd_for(penalty, noise_sd):
    """λ = σ²/s², so s = σ/√λ."""
    return noise_sd / np.sqrt(penalty)


@blr.exercise(
    part="2",
    cases=[(X, Y, LAM, W)],
    hint="Minimise ‖y − Xw‖² + λ‖w − w₀‖².",
    mistakes={
        "That shrinks towards 0. The penalty is now λ‖w − w₀‖².": RIDGE,
        "Adding w₀ is half of it: w − w₀ has only y − Xw₀ left to explain.": RIDGE + W,
        "That is w − w₀. Add w₀ back.": textbook.ridge(X, Y - X @ W, LAM),
    },
)
def map_around(X, y, penalty, w0):
    """The gradient −2Xᵀ(y − Xw) + 2λ(w − w₀) vanishes where (XᵀX + λI)w = Xᵀy + λw₀."""
    return np.linalg.solve(X.T @ X + penalty * np.eye(len(w0)), X.T @ y + penalty * w0)


@blr.exercise(
    part="2 PyMC",
    cases=[(X, Y, SIGMA, S, W)],
    judge=lambda model: judges.same_model(
        model,
        blr.posterior(DATA, SIGMA, S, prior_mean=W),
        "`mu=` is the prior's mean, and `sigma=` takes an sd.",
    ),
    seconds=60,
)
def model_around(X, y, noise_sd, prior_sd, w0):
    """Only the prior's mean changes."""
    import pymc as pm

    with pm.Model() as model:
        w = pm.Normal("w", mu=w0, sigma=prior_sd, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=noise_sd, observed=y)
    return model


# 3. The whole posterior


@blr.exercise(part="3", formula="covariance")
def covariance(X, y, noise_sd, prior_sd):
    """Add the precisions, then invert. y plays no part."""
    return np.linalg.inv(X.T @ X / noise_sd**2 + np.eye(X.shape[1]) / prior_sd**2)


@blr.exercise(part="3", formula="predictive_variance")
def predictive_variance(X, y, noise_sd, prior_sd, X_new):
    """xᵀSx + σ² for each row x, without forming the whole of X_new S X_newᵀ."""
    S = np.linalg.inv(X.T @ X / noise_sd**2 + np.eye(X.shape[1]) / prior_sd**2)
    return np.sum(X_new @ S * X_new, axis=1) + noise_sd**2


@blr.exercise(
    part="3",
    cases=[(3.0, 0.05, 0.4)],
    hint="Solve error = sd / √(efficiency · draws) for draws.",
    mistakes={
        "That many independent draws would do. A chain's are worth less each.": 3600,
        "A less efficient chain needs more draws, not fewer.": 1440,
        "The error falls with the square root of the number of draws.": 150,
    },
)
def draws_needed(sd, error, efficiency):
    """error = sd/√ESS, and ESS = efficiency · draws."""
    return (sd / error) ** 2 / efficiency


@blr.exercise(
    part="3 PyMC",
    cases=[(X, Y, SIGMA, S)],
    judge=lambda draws: judges.right_draws(draws, blr.posterior(DATA, SIGMA, S)),
    seconds=180,
)
def sample_posterior(X, y, noise_sd, prior_sd):
    """The model of notebook 2, with `pm.sample` in place of `pm.find_MAP`."""
    import pymc as pm

    with pm.Model():
        w = pm.Normal("w", mu=0, sigma=prior_sd, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=noise_sd, observed=y)
        return pm.sample(
            500, tune=300, chains=4, cores=1, nuts_sampler="pymc", random_seed=1, quiet=True
        )


@blr.exercise(
    part="3 PyMC",
    cases=[(CHAINS,)],
    hint="Return az.rhat and then az.ess, each at its defaults, and keep the chains apart.",
    mistakes={"R-hat comes first.": lambda draws: r_hat_and_ess(draws)[::-1]},
    tolerance=0.01,
    seconds=60,
)
def r_hat_and_ess(draws):
    """ArviZ reads an array's first axis as the chain. Its default ESS is the bulk ESS."""
    import arviz as az

    return float(az.rhat(draws)), float(az.ess(draws))


# 4. Why shrink


@blr.exercise(
    part="4",
    cases=[(X, SIGMA, LAM)],
    hint="Each direction has ML's variance times its shrinkage factor squared.",
    mistakes={
        "That is tr S. Scaling by c scales a variance by c², not by c.": TRACE,
        "The noise variance σ² is missing.": RISK.variance / SIGMA**2,
        "That is ML's variance: λ has had no effect.": ML_RISK,
    },
)
def ridge_variance(X, noise_sd, penalty):
    """ML's variance σ²/e, times the square of the shrinkage factor e/(e + λ)."""
    e = np.linalg.eigvalsh(X.T @ X)
    return noise_sd**2 * np.sum(e / (e + penalty) ** 2)


@blr.exercise(
    part="4",
    cases=[(X, W, LAM)],
    hint="Fit ridge to the noiseless y = Xw, and see how far off it is.",
    mistakes={
        "That is the length of the bias. Square it.": RISK.bias_squared**0.5,
        "λ is squared too, along with the rest of the bias.": RISK.bias_squared / LAM,
        "Turn w to the eigenvectors first: pair eᵢ with Vᵀw.": np.sum((LAM * W / (E + LAM)) ** 2),
    },
)
def ridge_bias_squared(X, w, penalty):
    """The bias is (G + λI)⁻¹Gw − w = −λ(G + λI)⁻¹w, with G = XᵀX."""
    bias = -penalty * np.linalg.solve(X.T @ X + penalty * np.eye(len(w)), w)
    return bias @ bias


@blr.exercise(
    part="4",
    cases=[(W, SIGMA)],
    hint="The risk is (dσ² + λ²‖w‖²)/(1 + λ)². Differentiate it.",
    mistakes={
        "That is the theorem's bound, which does not locate the best λ.": 2 * SIGMA**2 / (W @ W),
        "Each of the d directions adds its own variance.": SIGMA**2 / (W @ W),
    },
)
def best_penalty(w, noise_sd):
    """The risk (dσ² + λ²‖w‖²)/(1 + λ)² has the slope 2(λ‖w‖² − dσ²)/(1 + λ)³.

    It vanishes at σ²/s², if s² is the mean square of the true weights.
    """
    return noise_sd**2 / np.mean(w**2)


# 5. Choosing λ


@blr.exercise(part="5", formula="leave_one_out")
def leave_one_out(X, y, penalty):
    """Each residual of the one full fit, divided by 1 − Hᵢᵢ."""
    H = X @ np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T)
    return np.mean(((y - H @ y) / (1 - np.diag(H))) ** 2)


@blr.exercise(part="5", formula="log_evidence")
def log_evidence(X, y, noise_sd, prior_sd):
    """The log density of N(0, C) at y, with C = σ²I + s²XXᵀ."""
    C = noise_sd**2 * np.eye(len(y)) + prior_sd**2 * X @ X.T
    return -(np.linalg.slogdet(2 * np.pi * C).logabsdet + y @ np.linalg.solve(C, y)) / 2


@blr.exercise(
    part="5",
    cases=[(LAM, 10.0, 3.0)],
    hint="Work out the new σ and the new s. The weights are in units of y per x.",
    mistakes={
        "σ grows with y, but so do the weights and s, so y's unit cancels.": LAM * 900,
        "s grows with y, but so does σ, so y's unit cancels.": LAM * 100 / 9,
        "λ is added to XᵀX, which holds X twice.": LAM * 10,
        "Larger columns mean smaller weights: a narrower prior, a larger penalty.": LAM / 100,
        "XᵀX has grown, so the old λ would now count for less.": LAM,
    },
)
def rescaled_penalty(penalty, a, b):
    """σ becomes bσ and s becomes bs/a, so σ²/s² gains a², and b cancels."""
    return penalty * a**2


# 6. Another prior: the lasso


@blr.exercise(
    part="6",
    cases=[(Z, LAM)],
    hint="Treat w > 0, w < 0 and w = 0 in turn.",
    mistakes={
        "The square's derivative brings a 2.": np.sign(Z) * np.maximum(abs(Z) - LAM, 0),
        "That is hard thresholding. The survivors must shrink too.": Z * (abs(Z) > LAM / 2),
        "Small values overshoot. They must stop at zero.": Z - np.sign(Z) * LAM / 2,
        "That is ridge, which scales. The lasso subtracts.": Z / (1 + LAM),
    },
)
def soft_threshold(z, tau):
    """Away from zero, 2(w − z) + τ sign(w) = 0. If neither sign fits, the kink is the minimum."""
    return np.sign(z) * np.maximum(np.abs(z) - tau / 2, 0)


@blr.exercise(
    part="6",
    cases=[(SIGMA, S)],
    hint="Find b from s, and then τ from b.",
    mistakes={
        "You take b = s, but the Laplace prior's variance is 2b².": 2 * SIGMA**2 / S,
        "That suits ½‖y − Xw‖². Our squared error has no half.": 2**0.5 * SIGMA**2 / S,
        "That is ridge's penalty. Here s enters to the first power.": LAM,
    },
)
def lasso_penalty(noise_sd, prior_sd):
    """The variance is s² = 2b², and τ = 2σ²/b."""
    return 2 * noise_sd**2 / (prior_sd / np.sqrt(2))


@blr.exercise(
    part="6",
    cases=[(X, Y)],
    hint="At w = 0 the residual is y. When does no column move?",
    mistakes={
        "The threshold on each column is τ/2, not τ.": abs(X.T @ Y).max(),
        "A column can pull either way: take absolute values.": 2 * (X.T @ Y).max(),
        "That is scikit-learn's alpha, which is τ/2n.": abs(X.T @ Y).max() / 7,
    },
)
def all_zero_from(X, y):
    """At w = 0 the residual is y, and weight j stays put while |xⱼᵀy| ≤ τ/2."""
    return 2 * np.abs(X.T @ y).max()


@blr.exercise(
    part="6 PyMC",
    cases=[(X, Y, SIGMA, 5.0)],
    judge=lambda model: judges.same_log_density(
        model,
        lambda w: -(np.sum((Y - X @ w) ** 2) + 5.0 * np.abs(w).sum()) / (2 * SIGMA**2),
        W,
        "Solve τ = 2σ²/b for the `b` of `pm.Laplace`.",
    ),
    seconds=60,
)
def lasso_model(X, y, noise_sd, tau):
    """τ = 2σ²/b, so b = 2σ²/τ."""
    import pymc as pm

    with pm.Model() as model:
        w = pm.Laplace("w", mu=0, b=2 * noise_sd**2 / tau, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=noise_sd, observed=y)
    return model


# 7. Check your own work


@blr.exercise(part="7", formula="mean")
def mean_by_rows(X, y, noise_sd, prior_sd):
    """(XᵀX + λI)Xᵀ = Xᵀ(XXᵀ + λI), so (XᵀX + λI)⁻¹Xᵀ = Xᵀ(XXᵀ + λI)⁻¹."""
    penalty = noise_sd**2 / prior_sd**2
    return X.T @ np.linalg.solve(X @ X.T + penalty * np.eye(len(y)), y)


@blr.exercise(part="7", cases=[(X, Y, SIGMA, S)], judge=_is_the_posterior_mean, seconds=30)
def elastic_net_weights(X, y, noise_sd, prior_sd):
    """Times 2n, ElasticNet's objective is ‖y − Xw‖² + n·alpha·‖w‖², so alpha = λ/n."""
    from sklearn.linear_model import ElasticNet

    alpha = noise_sd**2 / prior_sd**2 / len(y)
    return ElasticNet(alpha, l1_ratio=0, fit_intercept=False, tol=1e-14).fit(X, y).coef_


@blr.exercise(part="7", cases=[(X, Y, SIGMA, S)], judge=_passes_the_check, seconds=180)
def model_with_intercept(X, y, noise_sd, prior_sd):
    """A flat prior adds nothing to the log density, so it is no penalty at all."""
    import pymc as pm

    with pm.Model() as model:
        intercept = pm.Flat("intercept")
        w = pm.Normal("w", mu=0, sigma=prior_sd, shape=X.shape[1])
        pm.Normal("y", mu=intercept + X @ w, sigma=noise_sd, observed=y)
    return model


# 8. Unknown noise


@blr.exercise(part="8", formula="normal_inverse_gamma")
def conjugate_update(X, y, m0, V0, a0, b0):
    """As in the notebook, with (w − m₀)ᵀV₀⁻¹(w − m₀) in place of λ‖w‖²."""
    precision = np.linalg.inv(V0)
    V = np.linalg.inv(precision + X.T @ X)
    m = V @ (precision @ m0 + X.T @ y)
    squares = np.sum((y - X @ m) ** 2) + (m - m0) @ precision @ (m - m0)
    return m, V, a0 + len(y) / 2, b0 + squares / 2


@blr.exercise(
    part="8",
    cases=[(X, Y, LAM, 4.0, 7.0)],
    judge=lambda model: judges.same_model(
        model,
        blr.posterior(DATA, priors.InverseGamma(4, 7, on="variance"), penalty=LAM),
        "The inverse-gamma variable is σ². The noise has sd σ, and each weight σ/√λ.",
    ),
    seconds=60,
)
def conjugate_model(X, y, penalty, a0, b0):
    """The prior is on the variance, and `sigma=` takes its root."""
    import pymc as pm

    with pm.Model() as model:
        variance = pm.InverseGamma("variance", alpha=a0, beta=b0)
        w = pm.Normal("w", mu=0, sigma=pm.math.sqrt(variance / penalty), shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=pm.math.sqrt(variance), observed=y)
    return model


@blr.exercise(
    part="8",
    cases=[(X, Y, 5.0, 1.5)],
    judge=lambda model: judges.same_model(
        model,
        blr.posterior(DATA, priors.HalfNormal(5), priors.HalfNormal(1.5)),
        "σ and s are both half-normal, and all the weights share one s.",
    ),
    seconds=60,
)
def hierarchical_model(X, y, noise_scale, prior_scale):
    """A variable can stand wherever a number did."""
    import pymc as pm

    with pm.Model() as model:
        sigma = pm.HalfNormal("sigma", noise_scale)
        s = pm.HalfNormal("s", prior_scale)
        w = pm.Normal("w", mu=0, sigma=s, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=sigma, observed=y)
    return model


@blr.exercise(
    part="8",
    cases=[(SIGMAS, SS)],
    hint="Work out λ for each draw, flatten the result, and give it to az.hdi with 0.9.",
    mistakes={
        "That is the central interval, which is longer for a skewed posterior.": np.quantile(
            SIGMAS**2 / SS**2, [0.05, 0.95]
        ),
        "λ is a ratio of variances, not of sds.": lambda a, b: penalty_hdi(a**0.5, b**0.5),
    },
    tolerance=0.01,
    seconds=60,
)
def penalty_hdi(sigma_draws, s_draws):
    """A function of the draws is a draw of the function."""
    import arviz as az

    return az.hdi((sigma_draws**2 / s_draws**2).ravel(), 0.9)


# 9. Your own model and sampler


@blr.exercise(
    part="9",
    cases=[(X, Y, GROUP)],
    judge=lambda model: judges.same_model(
        model,
        blr.solve(two_noise_model(X, Y, GROUP)),
        "There are two half-normal sds, and `sigma[group]` gives each row its own.",
    ),
    seconds=60,
)
def two_noise_model(X, y, group):
    """Indexing a vector of two sds by the group gives a vector with an sd for each row."""
    import pymc as pm

    with pm.Model() as model:
        sigma = pm.HalfNormal("sigma", 5, shape=2)
        w = pm.Normal("w", mu=0, sigma=2, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=sigma[group], observed=y)
    return model


@blr.exercise(
    part="9",
    cases=[(X, Y, S, 4.0, 7.0)],
    judge=lambda draws: judges.right_draws(
        draws, blr.posterior(DATA, priors.InverseGamma(4, 7, on="variance"), S)
    ),
    seconds=60,
)
def gibbs_sampler(X, y, prior_sd, a0, b0):
    """The prior on w is now free of σ, so it adds nothing to the shape or the scale of σ²."""
    rng = np.random.default_rng(0)
    n, d = X.shape
    variance = 1.0
    weights = []
    sigmas = []
    for _ in range(4200):
        cov = np.linalg.inv(X.T @ X / variance + np.eye(d) / prior_sd**2)
        w = cov @ X.T @ y / variance + np.linalg.cholesky(cov) @ rng.normal(size=d)
        variance = (b0 + np.sum((y - X @ w) ** 2) / 2) / rng.gamma(a0 + n / 2)
        weights.append(w)
        sigmas.append(np.sqrt(variance))
    return {"w": np.array(weights[200:]), "sigma": np.array(sigmas[200:])}


def _is_non_centred(model):
    hint = "μ ~ N(0, 5²), τ ~ HalfCauchy(5), and θ = μ + τz."
    judges.same_model(model, blr.solve(non_centred_schools(Y, ERRORS)), hint, weights=False)
    judges.require_independent_priors(model)


@blr.exercise(part="9", cases=[(Y, ERRORS)], judge=_is_non_centred, seconds=60)
def non_centred_schools(effects, errors):
    """θ = μ + τz has the same prior as before, but the sampler moves in z, whatever τ is."""
    import pymc as pm

    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        tau = pm.HalfCauchy("tau", 5)
        z = pm.Normal("z", 0, 1, shape=len(effects))
        theta = pm.Deterministic("theta", mu + tau * z)
        pm.Normal("y", mu=theta, sigma=errors, observed=effects)
    return model


# 10. Is the model any good?


def _is_the_prior_predictive(draws):
    assert hasattr(draws, "shape"), "Not yet. Return the draws themselves, as an array."
    draws = np.asarray(draws)
    assert draws.shape[-1:] == Y.shape and draws.size >= 2000 * len(Y), (
        f"Not yet. You give shape {draws.shape}. Return 2,000 rows, each a whole data set."
    )
    root = np.linalg.cholesky(SIGMA**2 * np.eye(len(Y)) + S**2 * X @ X.T)
    z = np.linalg.solve(root, draws.reshape(-1, len(Y)).T)
    # Each entry has a standard error of at most √(2/2000), so 0.17 is over five of them.
    assert np.allclose(z @ z.T / z.shape[1], np.eye(len(Y)), rtol=0, atol=0.17), (
        "Not yet. The draws should follow N(0, σ²I + s²XXᵀ), with new weights and noise in each."
    )


@blr.exercise(part="10", cases=[(X, SIGMA, S)], judge=_is_the_prior_predictive, seconds=120)
def prior_predictive(X, noise_sd, prior_sd):
    """With nothing observed, y is one more variable to draw."""
    import pymc as pm

    with pm.Model():
        w = pm.Normal("w", mu=0, sigma=prior_sd, shape=X.shape[1])
        y = pm.Normal("y", mu=X @ w, sigma=noise_sd)
        return pm.draw(y, draws=2000, random_seed=0)


def _is_the_elpd(elpd):
    assert hasattr(elpd, "__float__"), "Not yet. Return only the elpd, as one number."
    (exact,) = blr.compare({"exact": blr.fit(DATA, 4, 0.5)}).loo
    assert abs(float(elpd) - exact) < 0.2, (  # over five Monte Carlo errors, with 1,000 draws
        "Not yet. Return the elpd: the sum over the rows of their leave-one-out log densities."
    )


@blr.exercise(part="10", cases=[(X, Y, 4.0, 0.5)], judge=_is_the_elpd, seconds=180)
def elpd_loo(X, y, noise_sd, prior_sd):
    """Exact draws from `solve` serve as well as those of `pm.sample`."""
    import arviz_base as azb
    import arviz_stats as azs
    import pymc as pm

    with pm.Model() as model:
        w = pm.Normal("w", mu=0, sigma=prior_sd, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=noise_sd, observed=y)
        result = pm.compute_log_likelihood(blr.solve(model).to_datatree(), progressbar=False)
    return azs.loo(azb.convert_to_datatree(result)).elpd


@blr.exercise(
    part="10",
    cases=[(S**2 * X @ X.T, S**2 * W @ X.T, S**2 * W @ W, SIGMA)],
    hint="Condition the joint Gaussian of y and the function's new value on y.",
    mistakes={
        "That is the variance of a new y. Leave out its noise.": lambda K, k, k_new, sd: (
            kernel_variance(K, k, k_new, sd) + sd**2
        ),
        "The diagonal gains σ², not σ.": lambda K, k, k_new, sd: kernel_variance(
            K, k, k_new, sd**0.5
        ),
    },
)
def kernel_variance(K, k, k_new, noise_sd):
    """The prior variance, less the part that y explains."""
    return k_new - k @ np.linalg.solve(K + noise_sd**2 * np.eye(len(k)), k)
