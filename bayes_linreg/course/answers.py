"""Worked answers to the course's exercises, each under the way in which it is marked.

Students' copies of the notebooks must keep their marks. So an answer keeps its name, signature and
part for good, even once another has replaced it, and a new exercise goes into a new part.

The docstring of each study of real data is the model answer for its written conclusion.
"""

import numpy as np

import bayes_linreg as blr
from bayes_linreg import priors, textbook
from bayes_linreg.course import judges
from bayes_linreg.course.files import data_file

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


def _has_a_flat_intercept(model):
    meant = blr.fit(blr.Dataset(X, Y, intercept=True), SIGMA, S)
    judges.same_regression(model, meant, "Only the weights have the prior sd.")


STANDARDISE = "Use `.standardized()`: the sd of pandas divides by n − 1, and gives other numbers."


def _study(part, tolerance=0.01, **hints):
    """Mark a study of real data, which returns a dict of numbers. Each key has its hint."""

    def decorate(worked):
        def judge(found):
            judges.same_numbers(found, worked(), hints, tolerance)

        return blr.exercise(part=part, judge=judge, seconds=120)(worked)

    return decorate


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


@blr.exercise(
    part="1 extra",
    replaces="least_squares",
    cases=[(X, Y, ERRORS)],
    hint="Write the log likelihood with σᵢ in row i. Which sum of squares does it hold?",
    mistakes={
        "That is ordinary least squares: the sds have had no effect.": lambda X, y, sds: (
            least_squares(X, y)
        ),
        "Each squared error is divided by σᵢ², not by σᵢ.": lambda X, y, sds: (
            weighted_least_squares(X, y, sds**0.5)
        ),
        "A noisier row should count for less, and yours counts for more.": lambda X, y, sds: (
            weighted_least_squares(X, y, 1 / sds)
        ),
    },
)
def weighted_least_squares(X, y, noise_sds):
    """The log likelihood holds Σ ((yᵢ − xᵢᵀw)/σᵢ)², so divide each row by its sd."""
    return np.linalg.pinv(X / noise_sds[:, None]) @ (y / noise_sds)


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
    judge=lambda model: judges.same_regression(
        model,
        blr.fit(DATA, SIGMA, S, prior_mean=W),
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


def _gives_ridge(extra):
    assert isinstance(extra, tuple | list) and len(extra) == 2, (
        "Not yet. Return the pair (X_extra, y_extra)."
    )
    X_extra, y_extra = (np.asarray(part, dtype=float) for part in extra)
    assert X_extra.shape[1:] == (3,) and y_extra.shape == X_extra.shape[:1], (
        "Not yet. X_extra needs a column for each weight, and y_extra a value for each row."
    )
    assert np.allclose(X_extra.T @ X_extra, LAM * np.eye(3)), (
        "Not yet. The extra rows must add λI to XᵀX. Remember that their errors get squared."
    )
    assert np.allclose(X_extra.T @ y_extra, 0), "Not yet. The extra rows must add nothing to Xᵀy."


@blr.exercise(part="2 extra", replaces="map_estimate", cases=[(3, SIGMA, S)], judge=_gives_ridge)
def prior_as_rows(d, noise_sd, prior_sd):
    """λ‖w‖² = ‖0 − √λ Iw‖², so the prior is one imagined measurement of zero for each weight."""
    return noise_sd / prior_sd * np.eye(d), np.zeros(d)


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


@blr.exercise(
    part="3 extra",
    replaces="covariance",
    cases=[(np.array([1.5, 0.4]), np.array([[2.0, -0.9], [-0.9, 0.7]]))],
    hint="The difference w₁ − w₂ is Gaussian. Find its mean and its variance.",
    mistakes={
        "The weights are correlated, and you leave out their covariance.": lambda m, S: (
            probability_larger(m, np.diag(np.diag(S)))
        ),
        "In the variance of a difference, the covariance has a minus sign.": lambda m, S: (
            probability_larger(m, S * [[1, -1], [-1, 1]])
        ),
        "That is the probability that the second is larger.": lambda m, S: probability_larger(
            -m, S
        ),
    },
)
def probability_larger(m, S):
    """With a = (1, −1), the difference aᵀw has mean aᵀm and variance aᵀSa."""
    from scipy import stats

    a = np.array([1, -1])
    return stats.norm.cdf(a @ m / np.sqrt(a @ S @ a))


def _are_the_chances(chances):
    exact = np.abs(blr.posterior(DATA, 6, 1.5).sample(200_000)).argmax(axis=1)
    assert np.shape(chances) == (3,), "Not yet. Return one probability for each weight."
    # A share of 1,000 effective draws has a standard error of at most 0.016.
    assert np.allclose(chances, np.bincount(exact) / len(exact), rtol=0, atol=0.07), (
        "Not yet. In each draw, find the weight of largest absolute value. Then count the draws."
    )


@blr.exercise(
    part="3 extra PyMC",
    replaces="sample_posterior",
    cases=[(X, Y, 6.0, 1.5)],
    judge=_are_the_chances,
    seconds=180,
)
def chance_of_largest(X, y, noise_sd, prior_sd):
    """The probability of an event is the share of the draws in which it happens."""
    import pymc as pm

    with pm.Model():
        w = pm.Normal("w", mu=0, sigma=prior_sd, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=noise_sd, observed=y)
        result = pm.sample(
            500, tune=300, chains=4, cores=1, nuts_sampler="pymc", random_seed=1, quiet=True
        )
    draws = result.posterior["w"].values.reshape(-1, X.shape[1])
    largest = np.abs(draws).argmax(axis=1)
    return np.bincount(largest, minlength=X.shape[1]) / len(draws)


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


@blr.exercise(
    part="4 extra",
    replaces="ridge_variance",
    cases=[(X, W, SIGMA, LAM)],
    hint="An error of c along vᵢ moves the fitted values by a vector of squared length eᵢc².",
    mistakes={
        "That is the risk of the weights. X stretches each direction.": RISK.variance
        + RISK.bias_squared,
        "That is the variance alone. Add the squared bias.": lambda X, w, sd, penalty: fitted_risk(
            X, 0 * w, sd, penalty
        ),
        "That is the mean over the rows. Return the sum.": lambda X, w, sd, penalty: (
            fitted_risk(X, w, sd, penalty) / len(X)
        ),
    },
)
def fitted_risk(X, w, noise_sd, penalty):
    """Each direction's risk is multiplied by eᵢ. For ML that leaves dσ², however collinear X is.

    So collinearity harms the weights far more than the fitted values.
    """
    e, V = np.linalg.eigh(X.T @ X)
    return np.sum(e * (noise_sd**2 * e + penalty**2 * (w @ V) ** 2) / (e + penalty) ** 2)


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


@blr.exercise(
    part="5 extra",
    replaces="leave_one_out",
    cases=[(X, Y, LAM, np.array([1, 3, 6]))],
    hint="Put the whole fold back with its own predictions as y. The division becomes a solve.",
    mistakes={
        "That leaves out one row at a time. The rows of a fold leave together.": (
            lambda X, y, penalty, fold: [fold_errors(X, y, penalty, [row])[0] for row in fold]
        ),
        "Those are the residuals of the fit to all the rows.": (Y - X @ RIDGE)[[1, 3, 6]],
        "Subtract the prediction from y, not y from the prediction.": lambda *case: (
            -fold_errors(*case)
        ),
    },
)
def fold_errors(X, y, penalty, fold):
    """The errors are (I − H_ff)⁻¹ times the fold's residuals. H_ff is the fold's block of H."""
    H = X @ np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T)
    residuals = y - H @ y
    return np.linalg.solve(np.eye(len(fold)) - H[np.ix_(fold, fold)], residuals[fold])


@_study(
    "5 data",
    penalty=f"Keep the 59 wines whose target is 0, and leave the intercept free. {STANDARDISE}",
    effective_dof="Take it at the evidence's λ, and count the intercept.",
    ridge_error="It is the mean squared leave-one-out error at the evidence's λ.",
    ml_error="It is the mean squared leave-one-out error at λ = 0.",
)
def wine_study():
    """The evidence chooses λ = 41, which leaves about 6.8 of the 13 weights free.

    Ridge predicts better than ML: its leave-one-out error is 0.178, against 0.200. But the mean
    alone scores 0.217, so the chemistry explains less than a fifth of the variance of alcohol
    within this cultivar. Ridge's score is also a little too good, since λ was chosen on these same
    wines. I would use ridge rather than ML, and neither in place of a measurement.
    """
    from sklearn.datasets import load_wine

    wines = load_wine(as_frame=True).frame.query("target == 0")
    inputs = wines.drop(columns=["alcohol", "target"])
    data = blr.Dataset(inputs, wines["alcohol"], intercept=True).standardized()
    chosen = blr.maximize_evidence(data)
    ml_error, ridge_error = blr.cross_validate(data, np.array([0, chosen.penalty])).errors
    return {
        "penalty": chosen.penalty,
        "effective_dof": chosen.effective_dof,
        "ridge_error": ridge_error,
        "ml_error": ml_error,
    }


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
    judge=lambda model: judges.same_lasso(
        model,
        blr.fit(DATA, SIGMA, np.sqrt(2) * 2 * SIGMA**2 / 5, prior="laplace"),  # s = √2 b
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


@blr.exercise(
    part="6 extra",
    replaces="soft_threshold",
    cases=[(Z, LAM, 0.6)],
    hint="Treat w > 0, w < 0 and w = 0 in turn. The derivative gains 2λw.",
    mistakes={
        "That is the lasso alone: λ has had no effect.": lambda z, tau, _: soft_threshold(z, tau),
        "Threshold first, and scale afterwards.": lambda z, tau, penalty: soft_threshold(
            z / (1 + penalty), tau
        ),
        "The threshold is τ/2: the square's derivative brings a 2.": lambda z, tau, penalty: (
            elastic_net_estimate(z, 2 * tau, penalty)
        ),
    },
)
def elastic_net_estimate(z, tau, penalty):
    """Away from zero, 2(w − z) + τ sign(w) + 2λw = 0. So λ shrinks w, and makes no more zeros."""
    return np.sign(z) * np.maximum(np.abs(z) - tau / 2, 0) / (1 + penalty)


@_study(
    "6 data",
    even="Standardise each half by itself, use τ = 10, and do not count the intercept.",
    odd="Standardise each half by itself, use τ = 10, and do not count the intercept.",
    both="Count the inputs that both fits keep.",
)
def selection_study():
    """The lasso keeps 5 inputs in one half and 6 in the other, and only 3 are in both.

    The two halves come from the same wines, so the difference is due to chance. Colour intensity
    and proline have the largest weights in both fits, and I would report those two. I would not
    say that an input is unrelated to alcohol because one fit dropped it: malic acid is zero in
    one half, and has the third largest weight in the other.
    """
    from sklearn.datasets import load_wine

    wines = load_wine(as_frame=True).data
    kept = []
    for half in wines[0::2], wines[1::2]:
        data = blr.Dataset(half.drop(columns="alcohol"), half["alcohol"], intercept=True)
        kept.append(blr.lasso(data.standardized(), 10)[1:] != 0)
    even, odd = kept
    return {"even": even.sum(), "odd": odd.sum(), "both": (even & odd).sum()}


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


@blr.exercise(part="7", cases=[(X, Y, SIGMA, S)], judge=_has_a_flat_intercept, seconds=180)
def model_with_intercept(X, y, noise_sd, prior_sd):
    """A flat prior adds nothing to the log density, so it is no penalty at all."""
    import pymc as pm

    with pm.Model() as model:
        intercept = pm.Flat("intercept")
        w = pm.Normal("w", mu=0, sigma=prior_sd, shape=X.shape[1])
        pm.Normal("y", mu=intercept + X @ w, sigma=noise_sd, observed=y)
    return model


@_study(
    "7 data",
    implied_penalty="Fit BayesianRidge to the standardised columns, and divide Xᵀ(y − Xw) by w.",
    our_penalty=f"Give the data an intercept. {STANDARDISE}",
)
def library_study():
    """BayesianRidge's weights are a ridge solution with λ = 2.63. Our evidence chooses 2.86.

    Every input gives the same implied λ, so both programs solve ridge correctly, and they differ
    only in how they choose λ. BayesianRidge centres the data and still counts 20 rows, although
    centring leaves 19 independent directions. It therefore finds a smaller σ, and a smaller λ. The
    weights differ by less than a tenth of a posterior sd, so the choice does not matter here.
    """
    from sklearn.datasets import load_linnerud
    from sklearn.linear_model import BayesianRidge

    men = load_linnerud(as_frame=True)
    data = blr.Dataset(men.data, men.target["Waist"], intercept=True).standardized()
    w = BayesianRidge().fit(data.X, data.y).coef_
    implied = data.X.T @ (data.y - data.X @ w) / w
    return {"implied_penalty": implied[0], "our_penalty": blr.maximize_evidence(data).penalty}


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
    judge=lambda model: judges.same_regression(
        model,
        blr.fit(DATA, priors.InverseGamma(4, 7, on="variance"), penalty=LAM),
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
    judge=lambda model: judges.same_regression(
        model,
        blr.fit(DATA, priors.HalfNormal(5), priors.HalfNormal(1.5)),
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


@_study(
    "8 data",
    plug_in_sd=f"Leave the intercept free, and maximise the evidence. {STANDARDISE}",
    full_mean="Give σ the prior HalfNormal(5), and s the prior HalfNormal(2).",
    full_sd="Give σ the prior HalfNormal(5), and s the prior HalfNormal(2).",
)
def waist_study():
    """One sd more sit-ups goes with a waist that is smaller by about 1.7 inches.

    The full posterior's sd is 0.87, a quarter more than the plug-in's 0.70, because 20 men say
    little about σ and three weights say even less about s. Its 95% interval, from −3.4 to just
    below 0, is the one that I would report. The link is probably real, but its size is very
    uncertain. These are observations, so they do not show that sit-ups make a waist smaller.
    """
    from sklearn.datasets import load_linnerud

    men = load_linnerud(as_frame=True)
    data = blr.Dataset(men.data, men.target["Waist"], intercept=True).standardized()
    plug_in = blr.maximize_evidence(data).marginal("Situps")
    full = blr.posterior(data, priors.HalfNormal(5), priors.HalfNormal(2)).marginal("Situps")
    return {"plug_in_sd": plug_in.sd, "full_mean": full.mean, "full_sd": full.sd}


# 9. Your own model and sampler


@blr.exercise(
    part="9",
    cases=[(X, Y, GROUP)],
    judge=lambda model: judges.same_hierarchy(
        model,
        two_noise_model(X, Y, GROUP),
        [priors.HalfNormal(5)] * 2,
        blr.fit(DATA, judges.HELD_SCALE, 2),
        "The weights have sd 2, and `sigma[group]` gives each row one of two half-normal sds.",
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
    judges.require_independent_priors(model)
    # Given τ, the weights are μ and z, and their columns are a column of ones and τI.
    columns = np.column_stack([np.ones(7), judges.HELD_SCALE * np.eye(7)])
    names = ["μ", *(f"z[{j}]" for j in range(7))]
    data = blr.Dataset(columns, Y, names=names, row_weights=ERRORS**-2)
    judges.same_hierarchy(
        model,
        non_centred_schools(Y, ERRORS),
        [priors.HalfCauchy(5)],
        blr.fit(data, 1, [5] + [1] * 7),
        "μ ~ N(0, 5²), τ ~ HalfCauchy(5), and θ = μ + τz.",
    )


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


@blr.exercise(
    part="9 extra",
    replaces="non_centred_schools",
    cases=[(X, Y, SIGMA, S)],
    judge=lambda draws: judges.right_draws(draws, blr.posterior(DATA, SIGMA, S)),
    seconds=60,
)
def metropolis_sampler(X, y, noise_sd, prior_sd):
    """A rejected proposal still counts as a draw: the chain stays where it is for that step.

    Most rejections happen near the peak. A record of only the accepted moves therefore has too few
    draws there, and its sds are too large.
    """

    def log_density(w):
        return -np.sum((y - X @ w) ** 2) / (2 * noise_sd**2) - w @ w / (2 * prior_sd**2)

    rng = np.random.default_rng(0)
    w = np.zeros(X.shape[1])
    draws = []
    for _ in range(21_000):
        proposal = w + 1.2 * rng.normal(size=len(w))
        if np.log(rng.uniform()) < log_density(proposal) - log_density(w):
            w = proposal
        draws.append(w)
    return np.array(draws[1000:])


@_study(
    "9 data",
    mean_field_sd="It is 1/√Aⱼⱼ, where A is the posterior precision.",
    exact_sd_age="Use all 442 patients, standardised, with σ = 54 and s = 14.",
    exact_sd_s1="Use all 442 patients, standardised, with σ = 54 and s = 14.",
)
def mean_field_study():
    """The mean-field fit gives every input the sd 2.5, since all the columns have the same length.

    That is close for age, whose exact sd is 2.8, because age is only weakly correlated with the
    other inputs. It is far too small for s1, whose exact sd is 9.0, because s1 is collinear with
    s2. The mean-field 95% interval for s1 excludes zero, and the exact one does not. I would use
    this fit for the means, but not to decide which inputs matter.
    """
    exact = blr.posterior(blr.example("diabetes").standardized(), noise_sd=54, prior_sd=14)
    precision = np.linalg.inv(exact.cov)
    s1 = exact.names.index("s1")
    return {
        "mean_field_sd": precision[s1, s1] ** -0.5,
        "exact_sd_age": exact.marginal("age").sd,
        "exact_sd_s1": exact.marginal("s1").sd,
    }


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


@blr.exercise(
    part="10 extra",
    replaces="kernel_variance",
    cases=[(np.array([-2001.0, -2000, -2003]), np.array([0.7, 0.1, 0.2]))],
    hint="Use Bayes' rule. exp(−2000) rounds to 0, so first subtract the largest log evidence.",
    mistakes={
        "That takes the models as equally probable beforehand.": lambda logs, prior: (
            model_probabilities(logs, 1)
        ),
    },
)
def model_probabilities(log_evidences, prior):
    """Posterior ∝ evidence × prior. A factor that all the evidences share cancels."""
    joint = prior * np.exp(log_evidences - log_evidences.max())
    return joint / joint.sum()


@_study(
    "10 data",
    slope_alone="Explain the sepal's width by its length, in cm, with a free intercept.",
    slope_with_species="Add two columns of 0 and 1, for the targets 1 and 2. Do not standardise.",
    loo_gain="Subtract the first model's leave-one-out score from the second's.",
)
def iris_study():
    """Without the species the slope is −0.06, and with them it is +0.34.

    The model with species is better by 60 in leave-one-out score, which is over six standard
    errors, so I trust that one. Within a species, a sepal that is 1 cm longer is about 0.34 cm
    wider. The first model hides this, because setosa has short, wide sepals and the other two
    species have long, narrow ones. Its posterior was exact, but it answered another question.
    """
    from sklearn.datasets import load_iris

    flowers = load_iris(as_frame=True).frame
    length = flowers["sepal length (cm)"]
    species = flowers["target"]
    fits: dict = {}
    for name, columns in {"alone": [length], "both": [length, species == 1, species == 2]}.items():
        data = blr.Dataset(np.column_stack(columns), flowers["sepal width (cm)"], intercept=True)
        fits[name] = blr.fit(data, priors.HalfNormal(1), prior_sd=1)
    alone, both = blr.compare(fits).loo
    return {
        "slope_alone": fits["alone"].posterior.mean[1],
        "slope_with_species": fits["both"].posterior.mean[1],
        "loo_gain": both - alone,
    }


# 11. Basis functions


@blr.exercise(
    part="11",
    cases=[(Z, np.array([-2.0, 0, 2]), 2.0)],
    hint="The distance from each x to each centre is np.abs(x[:, None] - centres).",
    mistakes={
        "A tent must stop at zero, and yours goes on falling.": lambda x, centres, h: (
            1 - np.abs(x[:, None] - centres) / h
        ),
        "Measure the distance in units of the spacing.": lambda x, centres, h: tent_basis(
            x, centres, 1
        ),
    },
)
def tent_basis(x, centres, spacing):
    """A sum of tents is straight between the centres, and each weight is its height at one."""
    return np.maximum(1 - np.abs(x[:, None] - centres) / spacing, 0)


@blr.exercise(
    part="11",
    cases=[(S**2 * X @ X.T, S**2 * W @ X.T, S**2 * W @ W, SIGMA)],
    hint="Condition the joint Gaussian of y and the function's new value on y.",
    mistakes={
        "That is the variance. Return the sd.": kernel_variance,
        "That is the sd of a new y. Leave out its noise.": lambda K, k, k_new, sd: process_sd(
            K, k, k_new + sd**2, sd
        ),
        "The diagonal gains σ², not σ.": lambda K, k, k_new, sd: process_sd(K, k, k_new, sd**0.5),
    },
)
def process_sd(K, k, k_new, noise_sd):
    """The variance is the prior's, less the part that y explains."""
    return np.sqrt(k_new - k @ np.linalg.solve(K + noise_sd**2 * np.eye(len(k)), k))


@_study(
    "11 data",
    evidence_gain="Subtract the log evidence at width 20 from that at width 2.",
    sd_1973="Use width 2, and take `.sd` of the prediction, which includes the noise.",
    sd_2000="Use width 2, with the same centres as in the fit.",
)
def lake_study():
    """The evidence strongly prefers width 2: the lake rises and falls within a few years.

    The forecast's sd is larger for 1973 than for 2000, where it is only the noise sd of about half
    a foot. I do not believe that, since the recorded levels have an sd of 1.3 feet. No basis
    function reaches the year 2000, so the prior says that the curve is exactly at the mean there.
    A Gaussian process would return to its prior sd instead, and I would use one to forecast.
    """
    import pandas as pd

    lake = pd.read_csv(data_file("huron.csv"))
    years = lake["year"].to_numpy()
    level = lake["level"] - lake["level"].mean()
    narrow, wide = (
        blr.maximize_evidence(blr.Dataset(blr.gaussian_basis(years, years, width), level))
        for width in (2, 20)
    )
    sd_1973, sd_2000 = narrow.predict(blr.gaussian_basis([1973, 2000], years, 2)).sd
    return {
        "evidence_gain": narrow.log_evidence - wide.log_evidence,
        "sd_1973": sd_1973,
        "sd_2000": sd_2000,
    }


# 12. Partial pooling is ridge


@blr.exercise(
    part="12",
    cases=[(np.array([4.0, 9, 6.5]), np.array([1, 12, 3]), SIGMA, S)],
    hint="Given μ, a group's mean is N(μ, τ² + σ²/n). Weight each mean by its precision.",
    mistakes={
        "That counts every row alike, which is right only when τ = 0.": lambda means, n, *_: (
            np.average(means, weights=n)
        ),
        "That counts every group alike, which is right only when σ = 0.": lambda means, *_: (
            means.mean()
        ),
        "Weight by one over the variance, not one over the sd.": lambda means, n, sd, tau: (
            np.average(means, weights=(tau**2 + sd**2 / n) ** -0.5)
        ),
    },
)
def population_mean(means, counts, noise_sd, group_sd):
    """Each group's mean measures μ with variance τ² + σ²/n, so this is weighted least squares."""
    return np.average(means, weights=1 / (group_sd**2 + noise_sd**2 / counts))


def _is_non_centred_slopes(model):
    judges.require_independent_priors(model)
    # Given τ, the weights are the mean slope and z. The groups' columns are multiplied by τ.
    by_group = Z[:, None] * np.eye(2)[GROUP]
    columns = np.column_stack([Z, judges.HELD_SCALE * by_group])
    data = blr.Dataset(columns, Y, names=["β", "z[0]", "z[1]"])
    judges.same_hierarchy(
        model,
        varying_slopes_model(Z, Y, GROUP, 2.5),
        [priors.HalfNormal(2)],
        blr.fit(data, 2.5, [4, 1, 1]),
        "β ~ N(0, 4²), τ ~ HalfNormal(2), and a group's slope is β + τz.",
    )


@blr.exercise(part="12", cases=[(Z, Y, GROUP, 2.5)], judge=_is_non_centred_slopes, seconds=120)
def varying_slopes_model(x, y, group, noise_sd):
    """The sampler moves in z, whose prior is the same at every τ."""
    import pymc as pm

    with pm.Model() as model:
        beta = pm.Normal("beta", 0, 4)
        tau = pm.HalfNormal("tau", 2)
        z = pm.Normal("z", 0, 1, shape=len(set(group)))
        slope = pm.Deterministic("slope", beta + tau * z)
        pm.Normal("y", mu=slope[group] * x, sigma=noise_sd, observed=y)
    return model


@_study(
    "12 data",
    tolerance=0.03,  # leaves room for the means of a sampler's draws
    sigma="Drop only the species whose sleep_rem is missing, and take the posterior mean of σ.",
    tau="Take the posterior mean of τ, the sd between the orders.",
    opossums="Take the posterior mean of θ for the order Didelphimorphia.",
)
def rem_study():
    """Opossums have about 5.2 hours of REM sleep a day, against 1.9 for the average species.

    Pooling has moved them only a little from their own mean of 5.75 hours. The orders differ more
    (τ = 1.4) than the species within an order do (σ = 0.8), so λ is about 1/3, and even two species
    count for much. I question the Gaussian noise with one σ: hours cannot be negative, and some
    species have almost none. I would repeat the analysis with the logarithm of the hours.
    """
    import pandas as pd
    import pymc as pm

    mammals = pd.read_csv(data_file("msleep.csv")).dropna(subset="sleep_rem")
    order, names = pd.factorize(mammals["order"])
    with pm.Model(coords={"order": names}) as model:
        mu = pm.Normal("mu", 2, 2)
        tau = pm.HalfNormal("tau", 2)
        sigma = pm.HalfNormal("sigma", 2)
        theta = pm.Normal("theta", mu, tau, dims="order")
        pm.Normal("rem", theta[order], sigma, observed=mammals["sleep_rem"].to_numpy())
    solved = blr.solve(model)
    return {
        "sigma": solved.marginal("sigma").mean,
        "tau": solved.marginal("tau").mean,
        "opossums": solved.marginal("theta[Didelphimorphia]").mean,
    }


# 13. A whole analysis


def _has_weak_priors(model):
    import pymc as pm

    judges.require_model(model)
    observed = model.observed_RVs[0]
    y = model.rvs_to_values[observed].eval()
    worked = brain_model()
    expected = worked.rvs_to_values[worked["brain"]].eval()
    assert y.shape == expected.shape and np.allclose(np.sort(y), np.sort(expected)), (
        "Not yet. Observe log10 of the brain's mass in kg, for the 56 species that have one."
    )
    flat = [rv.name for rv in model.free_RVs if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]
    assert not flat, f"Not yet. Nothing can be simulated from the flat prior of {flat[0]!r}."
    simulated = pm.draw(observed, draws=4000, random_seed=0)
    absurd = np.mean((simulated < -9) | (simulated > 4))
    assert absurd < 0.1, (
        f"Not yet. Your priors are too wide, or in the wrong place: {absurd:.0%} of the brains "
        "that they simulate weigh under a microgram or over ten tonnes."
    )
    low, high = np.quantile(simulated, [0.005, 0.995], axis=0)
    assert np.all((low < y) & (y < high)), (
        "Not yet. Your priors are too narrow, or in the wrong place: some real brains lie outside "
        "99% of those that they simulate."
    )
    # Weak priors leave σ near 0.3, so a replicate is about 0.3·√2 = 0.43 from the real value.
    draws = blr.solve(model).to_datatree(500, chains=1)
    replicated = pm.sample_posterior_predictive(
        draws, model=model, var_names=[observed.name], random_seed=0, progressbar=False
    ).posterior_predictive[observed.name]
    assert np.std(replicated.values - y) < 0.5, (
        "Not yet. Your posterior does not follow the data. The mean should be a line in log10 of "
        "the body's mass, and the priors should let the data decide its slope and σ."
    )


@blr.exercise(part="13", judge=_has_weak_priors, seconds=180)
def brain_model():
    """Many priors would do. These come from what we know before we look at the data.

    A mammal of 1 kg has a brain of perhaps 10 g, give or take a factor of ten. A larger body has a
    larger brain, and the brain grows at most about in proportion, so the slope is likely to be
    between 0 and 1. Two mammals of one size seldom differ in brain mass by more than ten times.
    """
    import pandas as pd
    import pymc as pm

    mammals = pd.read_csv(data_file("msleep.csv")).dropna(subset="brainwt")
    body = np.log10(mammals["bodywt"].to_numpy())
    brain = np.log10(mammals["brainwt"].to_numpy())
    with pm.Model() as model:
        intercept = pm.Normal("intercept", -2, 1)
        slope = pm.Normal("slope", 0.5, 0.5)
        sigma = pm.HalfNormal("sigma", 0.5)
        pm.Normal("brain", intercept + slope * body, sigma, observed=brain)
    return model


@_study(
    "13",
    tolerance=0.05,  # leaves room for the student's own priors
    slope="Take the posterior mean, with log10 of both masses.",
    sigma="Take the posterior mean, on the log10 scale.",
    human_ratio=(
        "Divide the human's 1.32 kg by 10 to the power of the fitted line at 62 kg. If you did, "
        "your priors are pulling the line away from the data, so widen them."
    ),
)
def brain_study():
    """The human brain is about 6.7 times as heavy as expected for a mammal of our size.

    Brain mass grows like body mass to the power 0.76 (95% interval: 0.71 to 0.82). Species differ
    from that line by a factor of about 2, since σ is 0.30 on the log10 scale. Ours is the largest
    residual of the 56, at 2.8 times σ. But the residuals have a pattern: the other primates lie
    above the line too, so part of our excess is shared with them, and related species are not
    independent. A third of the table has no brain mass, and it is not a random sample of mammals.
    The next step would be to pool the intercepts by order.
    """
    solved = blr.solve(brain_model())
    intercept = solved.marginal("intercept").mean
    slope = solved.marginal("slope").mean
    return {
        "slope": slope,
        "sigma": solved.marginal("sigma").mean,
        "human_ratio": 1.32 / 10 ** (intercept + slope * np.log10(62)),
    }
