"""The catalogue of mistakes: for each, a name, the wrong formula, and what to tell its author.

The mistakes in the form of each quantity's formula come first. Then come the wrong priors,
variances and penalties, which run through any formula, and last the hints.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.grading.problems import SINGULAR, Change, Problem, inverse

Formula = Callable[[Problem], Array | float]


class Mistake(NamedTuple):
    """A wrong formula for one quantity."""

    name: str
    formula: Formula
    message: str
    convention: bool = False  # whether it is right for another model than ours


class WrongModel(NamedTuple):
    """A wrong prior or variance, which changes the problem for every quantity."""

    name: str
    change: Change
    message: str


class WrongPenalty(NamedTuple):
    """A penalty that people write in place of λ = σ²/s²."""

    name: str
    written: str
    value: Callable[[float, float, int], float]  # of σ, s and n
    why: str
    objective: str = ""  # for which this is right, if a function is given the penalty itself

    def apply(self, p: Problem) -> Problem:
        return p.with_penalty(self.value(p.sigma, p.s, p.n))


def _variants(name: str, message: str, *formulas: Formula) -> list[Mistake]:
    """List one mistake as it comes out in several ways of writing the formula."""
    return [Mistake(name, formula, message) for formula in formulas]


def _row_space(p: Problem) -> Array:
    """Return the projection on the row space of X."""
    return np.linalg.pinv(p.X, rcond=1 / SINGULAR) @ p.X


EVERY_ENTRY = "adds λ to every entry of XᵀX. It belongs on the diagonal alone: add λ * np.eye(d)."
ELEMENTWISE = (
    "takes an element-wise inverse. 1 / A, A ** -1 and b / A divide entry by entry; for the "
    "matrix inverse use np.linalg.solve or np.linalg.inv."
)
EACH_ROW = "You return one error for each row. Return their mean square."
DETERMINANT = "Your log evidence has {}. The term is −½ log det K, with K = σ²I + s²XXᵀ."

# fmt: off
ML = (
    Mistake("ridge-for-ml", lambda p: p.mean,
            "Your ML estimate is the posterior mean. Maximum likelihood has no prior: drop λI."),
    Mistake("fitted-values", lambda p: p.X @ p.ml,
            "You return the fitted values Xw, one for each row. Return the weights w themselves."),
    Mistake("elementwise-inverse", lambda p: (1 / p.G) @ p.X.T @ p.y,
            f"Your ML estimate {ELEMENTWISE}"),
    Mistake("inverse-forgotten", lambda p: p.G @ p.X.T @ p.y,
            "Your ML estimate multiplies Xᵀy by XᵀX. It needs the inverse: solve XᵀXw = Xᵀy."),
    Mistake("one-column-at-a-time", lambda p: p.X.T @ p.y / np.diag(p.G),
            "Your ML estimate fits each column by itself, which needs orthogonal columns. Use "
            "the whole of XᵀX, not its diagonal."),
)

MEAN = (
    Mistake("noise-precision-lost", lambda p: p.sigma**2 * p.mean,
            "Your mean is σ² times too large: a 1/σ² is lost. With S = (XᵀX/σ² + I/s²)⁻¹, the "
            "mean is SXᵀy/σ²."),
    Mistake("noise-precision-doubled", lambda p: p.mean / p.sigma**2,
            "Your mean is divided by σ² once too often. In (XᵀX + λI)⁻¹Xᵀy the 1/σ² has already "
            "cancelled."),
    Mistake("forms-mixed", lambda p: inverse(p.G / p.sigma**2 + p.lam * np.eye(p.d)) @ p.X.T @ p.y,
            "Your mean is (XᵀX/σ² + λI)⁻¹Xᵀy, which mixes two forms. Either divide all three "
            "terms by σ², (XᵀX/σ² + I/s²)⁻¹Xᵀy/σ², or none, (XᵀX + λI)⁻¹Xᵀy."),
    Mistake("penalty-on-every-entry", lambda p: inverse(p.G + p.lam) @ p.X.T @ p.y,
            f"Your mean {EVERY_ENTRY}"),
    *_variants("elementwise-inverse", f"Your mean {ELEMENTWISE}",
               lambda p: (1 / p.A) @ p.X.T @ p.y,
               lambda p: p.X.T @ p.y / p.A,
               lambda p: p.X.T @ (1 / (p.X @ p.X.T + p.lam * np.eye(len(p.y)))) @ p.y),
    Mistake("elementwise-product", lambda p: p.A_inverse * (p.X.T @ p.y),
            "Your mean multiplies (XᵀX + λI)⁻¹ and Xᵀy entry by entry. Use @ in place of *."),
    Mistake("inverse-forgotten", lambda p: p.A @ p.X.T @ p.y,
            "Your mean multiplies Xᵀy by XᵀX + λI. It needs the inverse: use np.linalg.solve."),
    Mistake("one-column-at-a-time", lambda p: p.X.T @ p.y / np.diag(p.A),
            "Your mean fits each column by itself, which needs orthogonal columns. Use the whole "
            "of XᵀX + λI, not its diagonal."),
    Mistake("uniform-shrinkage", lambda p: inverse(p.G) @ p.X.T @ p.y / (1 + p.lam),
            "Your mean is ML/(1 + λ), which holds only for orthonormal columns, XᵀX = I. In "
            "general each eigen-direction of XᵀX shrinks by its own e/(e + λ)."),
    Mistake("fitted-values", lambda p: p.X @ p.mean,
            "You return the fitted values Xm, one for each row. Return the weights m themselves."),
    *_variants("y-broadcast",
               "Your y is broadcast: a column of shape (n, 1) meets a vector of shape (n,), so "
               "every y is compared with every row's prediction. Keep both y and X @ w flat.",
               lambda p: inverse(p.A + (p.n - 1) * p.G) @ (p.ones @ p.X) * (p.ones @ p.y),  # summed
               lambda p: p.A_inverse @ (p.ones @ p.X) * (p.ones @ p.y) / p.n,  # averaged
               lambda p: np.outer(p.A_inverse @ p.X.sum(0), p.y),
               lambda p: np.outer(p.mean, p.ones)),
    Mistake("y-broadcast", lambda p: p.A_inverse @ (p.X.T * p.y),
            "Your y is broadcast across Xᵀ, and the sum over rows never happens. Write X.T @ y in "
            "place of X.T * y."),
)

COVARIANCE = (
    Mistake("precision", lambda p: p.A / p.sigma**2,
            "Your covariance is the precision, XᵀX/σ² + I/s². Invert it."),
    Mistake("noise-variance-lost", lambda p: p.A_inverse,
            "Your covariance is (XᵀX + λI)⁻¹: the factor σ² in front is lost."),
    Mistake("noise-variance-divides", lambda p: p.A_inverse / p.sigma**2,
            "Your covariance divides (XᵀX + λI)⁻¹ by σ². Multiply: more noise, more variance."),
    Mistake("noise-sd-in-front", lambda p: p.sigma * p.A_inverse,
            "Your covariance is σ(XᵀX + λI)⁻¹. The factor is the variance σ², not the sd."),
    Mistake("no-penalty", lambda p: p.sigma**2 * inverse(p.G),
            "Your covariance is σ²(XᵀX)⁻¹, that of ML: the prior is lost. Precisions add, so "
            "invert XᵀX/σ² + I/s²."),
    Mistake("sampling-covariance", lambda p: p.covariance @ p.G @ p.A_inverse,
            "Your covariance is σ²(XᵀX + λI)⁻¹XᵀX(XᵀX + λI)⁻¹, the sampling covariance of the "
            "ridge estimator: how it varies from one data set to the next. The posterior's is "
            "σ²(XᵀX + λI)⁻¹: how unsure we are of w, given these data."),
    *_variants("null-space-lost",
               "Your covariance loses the null space of X, as when d > n. In directions that the "
               "data cannot see, the posterior keeps the prior's variance s², and yours has 0. Add "
               "s²(I − VVᵀ) for the directions V that you kept.",
               lambda p: p.covariance @ _row_space(p),
               lambda p: p.covariance @ _row_space(p) if p.d > p.n else p.covariance),  # thin SVD
    Mistake("penalty-on-every-entry", lambda p: p.sigma**2 * inverse(p.G + p.lam),
            f"Your covariance {EVERY_ENTRY}"),
    Mistake("elementwise-inverse", lambda p: p.sigma**2 / p.A, f"Your covariance {ELEMENTWISE}"),
    Mistake("diagonal-only", lambda p: np.diag(np.diag(p.covariance)),
            "Your covariance has the right diagonal and zeros elsewhere. The weights are "
            "correlated: keep the whole matrix."),
)

PREDICTIVE_VARIANCE = (
    Mistake("noise-left-out", lambda p: p.function_variance,
            "Your predictive variance is xᵀSx, that of the function: the noise is left out. A "
            "new observation brings its own, so add σ²."),
    *_variants("noise-alone",
               "Your predictive variance is the noise alone, σ², as if w were known. Add xᵀSx for "
               "the uncertainty about the weights.",
               lambda p: np.full(len(p.X_new), p.sigma**2),
               lambda p: p.sigma**2),
    *_variants("sds-added",
               "You added the sds, √(xᵀSx) + σ. Independent errors add their variances: xᵀSx + σ².",
               lambda p: (np.sqrt(p.function_variance) + p.sigma) ** 2,
               lambda p: np.sqrt(p.function_variance) + p.sigma),
    Mistake("root-taken", lambda p: np.sqrt(p.predictive_variance),
            "You return the predictive sd: a square root is taken once too often. The variance "
            "is xᵀSx + σ² as it stands."),
    Mistake("root-taken", lambda p: p.predictive_variance**0.25,
            "You return the square root of the predictive sd. The variance is xᵀSx + σ², with no "
            "root at all."),
    Mistake("root-taken", lambda p: np.sqrt(p.function_variance) + p.sigma**2,
            "You add σ² to √(xᵀSx): a square root is taken once too often. xᵀSx is a variance "
            "already."),
    Mistake("noise-sd-added", lambda p: p.function_variance + p.sigma,
            "You add the noise's sd σ to xᵀSx. Add its variance, σ²."),
    Mistake("one-for-noise", lambda p: p.function_variance + 1,
            "Your predictive variance is 1 + xᵀSx: it has 1 where σ² belongs. The form with a 1 "
            "is σ²(1 + xᵀ(XᵀX + λI)⁻¹x)."),
    Mistake("noise-variance-lost", lambda p: p.predictive_variance / p.sigma**2,
            "Your predictive variance is 1 + xᵀ(XᵀX + λI)⁻¹x: the factor σ² in front is lost."),
    Mistake("noise-precision-added", lambda p: p.function_variance + p.sigma**-2,
            "You add the noise's precision 1/σ² to xᵀSx. Add its variance, σ²."),
    Mistake("prior-predictive", lambda p: p.xSx(p.S0) + p.sigma**2,
            "Your predictive variance is the prior's, before any data. Use the posterior's S."),
    *_variants("whole-matrix",
               "You return a matrix over all pairs of new rows. The variances are its diagonal: "
               "take np.diag.",
               lambda p: p.X_new @ p.covariance @ p.X_new.T + p.sigma**2,
               lambda p: p.X_new @ p.covariance @ p.X_new.T + p.sigma**2 * np.eye(len(p.X_new))),
)

LOG_EVIDENCE = (
    Mistake("determinant-sign", lambda p: p.log_evidence + p.log_det,
            DETERMINANT.format("the determinant's sign reversed")),
    *_variants("determinant-sign",
               "Your log evidence has the determinant's sign reversed. Integrating w out gives "
               "+½ log det S, which is −½ log det of the precision.",
               lambda p: p.log_evidence + np.log(np.linalg.det(p.A / p.sigma**2)),
               lambda p: p.log_evidence + np.log(np.linalg.det(p.A)),
               lambda p: p.log_evidence + np.log(np.linalg.det(p.A / p.lam))),
    Mistake("determinant-sign", lambda p: p.log_evidence + p.log_det + p.constant,
            "Your log evidence has the sign of ½ log det(2πK) reversed. The determinant divides "
            "the density, so its log is subtracted."),
    Mistake("determinant-dropped", lambda p: p.log_evidence + p.log_det / 2,
            DETERMINANT.format("no determinant, so nothing penalises a flexible model")),
    Mistake("determinant-not-halved", lambda p: p.log_evidence - p.log_det / 2,
            DETERMINANT.format("no ½ on the log determinant")),
    Mistake("determinant-halved-twice", lambda p: p.log_evidence + p.log_det / 4,
            DETERMINANT.format("the log determinant halved twice (Σ log Lᵢᵢ is half already)")),
    *_variants("d-for-n",
               "Your log evidence has d where n belongs in the constant. It is a density over y, "
               "which has n entries, so 2π and σ² each come with the factor n/2.",
               lambda p: p.log_evidence + (p.n - p.d) * np.log(2 * np.pi) / 2,
               lambda p: p.log_evidence + (p.n - p.d) * np.log(2 * np.pi * p.sigma**2) / 2),
    Mistake("constants-dropped", lambda p: p.log_evidence + p.constant / 2,
            "Your log evidence drops the constant −(n/2) log 2π. That is harmless for choosing σ "
            "and s, but a log density needs it."),
    *_variants("constants-dropped",
               "Your log evidence drops normalising constants that hold σ or s. They are constant "
               "in w, but the evidence is there to compare σ and s: "
               "keep −(n/2) log 2πσ² − d log s.",
               lambda p: -(p.quadratic + np.log(np.linalg.det(p.A / p.lam))) / 2,
               lambda p: -(p.quadratic + np.log(np.linalg.det(p.A / p.sigma**2))) / 2,
               lambda p: p.log_evidence + p.d * np.log(p.s)),
    Mistake("exponent-alone", lambda p: -p.quadratic / 2,
            "Your log evidence is the exponent −½yᵀK⁻¹y alone, with the normalising constants "
            "dropped. Add −½ log det K − (n/2) log 2π."),
    Mistake("negated", lambda p: -p.log_evidence,
            "You return the negative log evidence, as for a minimiser. Reverse the sign."),
    Mistake("log-forgotten", lambda p: np.exp(p.log_evidence),
            "You return the evidence itself, which soon underflows. Work with its log throughout."),
    Mistake("likelihood-at-the-mean",
            lambda p: -(p.n * np.log(2 * np.pi * p.sigma**2)
                        + np.sum((p.y - p.X @ p.mean) ** 2) / p.sigma**2) / 2,
            "You return the log likelihood at the posterior mean. The evidence averages the "
            "likelihood over the prior instead: log N(y | 0, σ²I + s²XXᵀ)."),
)

PREDICTIVE_MEAN = (
    Mistake("fitted-values", lambda p: p.X @ p.mean,
            "You return the fitted values at the old rows, Xm. Predict at the new ones: X_new m."),
    Mistake("weights-returned", lambda p: p.mean,
            "You return the weights m. Multiply the new rows by them: X_new m."),
    Mistake("elementwise-product", lambda p: p.X_new * p.mean,
            "You multiply X_new and m entry by entry, and never sum. Use @ in place of *."),
    Mistake("noise-added", lambda p: p.predictive_mean + p.sigma**2,
            "You add σ² to xᵀm. The noise has mean zero, so it adds to the variance alone."),
)

LEAVE_ONE_OUT = (
    Mistake("training-error", lambda p: np.mean(p.residuals**2),
            "You return the training error: each row helped to fit its own y. Leave the row out, "
            "or divide its residual by 1 − Hᵢᵢ."),
    Mistake("generalised", lambda p: np.mean(p.residuals**2) / (1 - p.leverages.mean()) ** 2,
            "You return generalised cross-validation, which gives every row the average Hᵢᵢ. "
            "Divide each residual by its own 1 − Hᵢᵢ."),
    Mistake("summed", lambda p: p.n * p.leave_one_out,
            "You return the sum over the rows, which is PRESS. Return the mean.",
            convention=True),
    Mistake("root-of-error", lambda p: np.sqrt(p.leave_one_out),
            "You return the root mean squared error. Return the mean squared error.",
            convention=True),
    Mistake("errors-not-averaged", lambda p: p.held_out, EACH_ROW, convention=True),
    Mistake("errors-not-averaged", lambda p: p.held_out**2, EACH_ROW, convention=True),
    Mistake("leverage-not-squared", lambda p: np.mean(p.residuals * p.held_out),
            "You divide each squared residual by 1 − Hᵢᵢ. Divide first, and then square."),
    Mistake("leverage-multiplied", lambda p: np.mean((p.residuals * (1 - p.leverages)) ** 2),
            "You multiply each residual by 1 − Hᵢᵢ. Divide: leaving a row out makes it fit worse."),
    Mistake("leverage-of-ml",
            lambda p: np.mean((p.residuals / (1 - p.with_penalty(0).leverages)) ** 2),
            "Your Hᵢᵢ are those of least squares. Ridge's hat matrix is X(XᵀX + λI)⁻¹Xᵀ."),
)

# The normal-inverse-gamma update.
A_IS = "It should be a₀ + n/2."
B_IS = "It should be b₀ + ½(yᵀy + m₀ᵀV₀⁻¹m₀ − mᵀV⁻¹m)."
SHAPE = (
    Mistake("not-halved", lambda p: p.a0 + p.n,
            f"Your shape is a₀ + n, but each row brings (σ²)^(−½). {A_IS}"),
    *_variants("d-counted",
               f"Your shape counts the d weights, which cancel when w is integrated out. {A_IS}",
               lambda p: p.shape + p.d / 2,
               lambda p: p.shape - p.d / 2),
    Mistake("d-for-n", lambda p: p.a0 + p.d / 2, f"Your shape counts columns, not rows. {A_IS}"),
    Mistake("prior-left-out", lambda p: p.n / 2, f"Your shape leaves out a₀. {A_IS}"),
)
SCALE = (
    Mistake("not-halved", lambda p: p.b0 + p.quadratic, f"Your scale has lost its ½. {B_IS}"),
    Mistake("prior-term-dropped", lambda p: p.b0 + p.residuals @ p.residuals / 2,
            f"Your scale has ‖y − Xm‖² alone, without (m − m₀)ᵀV₀⁻¹(m − m₀). {B_IS}"),
    Mistake("prior-mean-ignored", lambda p: p.scale - p.lam * p.m0 @ p.P @ p.m0 / 2,
            f"Your scale leaves out the prior mean's term. {B_IS}"),
    Mistake("sign-reversed", lambda p: p.scale + p.mean @ p.A @ p.mean,
            f"Your scale adds mᵀV⁻¹m, the part of y that the fit explains. {B_IS}"),
    Mistake("prior-not-inverted",
            lambda p: p.b0 + (p.y @ p.y + p.m0 @ p.S0 @ p.m0 - p.mean @ p.covariance @ p.mean) / 2,
            f"Your scale has V₀ and V where their inverses belong. {B_IS}"),
    Mistake("prior-left-out", lambda p: p.quadratic / 2, f"Your scale leaves out b₀. {B_IS}"),
    Mistake("rate-inverted", lambda p: 1 / p.scale,
            f"You return 1/b, the scale of the gamma distribution of 1/σ². {B_IS}",
            convention=True),
)

# Under a prior N(m₀, S₀), these take the place of MEAN and COVARIANCE.
M_IS = "The mean is S(S₀⁻¹m₀ + Xᵀy/σ²)."
GENERAL_MEAN = (
    Mistake("prior-mean-added", lambda p: p.m0 + replace(p, prior_mean=None).mean,
            f"You add m₀ to the fit of y, but only y − Xm₀ is left to explain. {M_IS}"),
    Mistake("prior-mean-not-restored", lambda p: p.mean - p.m0,
            "You return m − m₀, the move away from the prior mean. Add m₀ back."),
    Mistake("prior-mean-unweighted", lambda p: p.covariance @ (p.m0 + p.X.T @ p.y / p.sigma**2),
            f"Your m₀ is not multiplied by the prior's precision. {M_IS}"),
    Mistake("prior-mean-times-covariance",
            lambda p: p.covariance @ (p.S0 @ p.m0 + p.X.T @ p.y / p.sigma**2),
            f"You multiply m₀ by the prior's covariance, where its inverse belongs. {M_IS}"),
    Mistake("noise-precision-lost", lambda p: p.covariance @ (p.P @ p.m0 / p.s**2 + p.X.T @ p.y),
            f"Your Xᵀy has lost its 1/σ². {M_IS}"),
    Mistake("inverse-forgotten", lambda p: p.A @ p.A @ p.mean / p.sigma**4,
            f"You multiply by the posterior's precision, where its covariance belongs. {M_IS}"),
)
GENERAL_COVARIANCE = (
    Mistake("precision", lambda p: p.A / p.sigma**2,
            "You return the precision, the sum of the prior's and the data's. Invert it."),
    Mistake("no-penalty", lambda p: p.sigma**2 * inverse(p.G),
            "Your covariance is that of ML: the prior is lost. Add its precision, then invert."),
    Mistake("elementwise-inverse", lambda p: p.sigma**2 / p.A, f"Your covariance {ELEMENTWISE}"),
)

# Changes to such a prior that run all through a formula.
PRIORS = (
    WrongModel(
        "prior-mean-ignored",
        lambda p: replace(p, prior_mean=None),
        "You leave out the prior mean, and so shrink towards 0 in place of m₀."),
    WrongModel(
        "prior-not-inverted",
        lambda p: replace(p, relative_precision=p.s**2 * p.S0),
        "You use the prior's covariance where its precision belongs, or the reverse."),
    WrongModel(
        "prior-sd-for-variance",
        lambda p: replace(p, relative_precision=p.s**2 * inverse(p.S0**0.5)),
        "You use the prior's sds where its variances belong."),
    WrongModel(
        "prior-diagonal-only",
        lambda p: replace(p, relative_precision=np.diag(p.s**2 / np.diag(p.S0))),
        "You use only the diagonal of the prior's covariance. Invert the whole matrix."),
    WrongModel(
        "elementwise-inverse",
        lambda p: replace(p, relative_precision=p.s**2 / p.S0),
        f"Your prior precision {ELEMENTWISE}"),
)

# What is used as the variances of the noise and of the prior, all through a formula.
VARIANCES = (
    WrongModel(
        "sds-for-variances",
        lambda p: p.with_variances(p.sigma, p.s),
        "has σ and s in place of σ² and s²: you used sds where variances belong."),
    WrongModel(
        "noise-sd-for-variance",
        lambda p: p.with_variances(p.sigma, p.s**2),
        "has σ in place of σ²: you used the noise's sd where its variance belongs."),
    WrongModel(
        "scales-swapped",
        lambda p: p.with_variances(p.s**2, p.sigma**2),
        "has σ and s swapped: the noise's scale stands where the prior's belongs, and the "
        "reverse."),
    WrongModel(
        "variances-squared",
        lambda p: p.with_variances(p.sigma**4, p.s**4),
        "has σ⁴ and s⁴ in place of σ² and s²: you squared what were variances already."),
    WrongModel(
        "noise-variance-squared",
        lambda p: p.with_variances(p.sigma**4, p.s**2),
        "has σ⁴ in place of σ²: you squared what was a variance already."),
    WrongModel(
        "precisions-for-variances",
        lambda p: p.with_variances(p.sigma**-2, p.s**-2),
        "has the precisions 1/σ² and 1/s² where variances belong, or the reverse."),
    WrongModel(
        "noise-precision-for-variance",
        lambda p: p.with_variances(p.sigma**-2, p.s**2),
        "has the noise's precision 1/σ² where its variance belongs, or the reverse."),
    WrongModel(
        "unit-noise",
        lambda p: p.with_variances(1.0, p.s**2),
        "is right only when σ = 1, as some texts assume: the noise variance σ² is forgotten."),
)

PENALTIES = (
    WrongPenalty(
        "penalty-times-n", "nσ²/s²", lambda sigma, s, n: n * sigma**2 / s**2,
        "you averaged the loss over the rows, where the log likelihood sums it",
        "‖y − Xw‖²/n + λ‖w‖²"),
    WrongPenalty(
        "penalty-times-2n", "2nσ²/s²", lambda sigma, s, n: 2 * n * sigma**2 / s**2,
        "you averaged and halved the loss, and left the penalty as it was",
        "‖y − Xw‖²/2n + λ‖w‖²"),
    WrongPenalty(
        "penalty-over-n", "σ²/(ns²)", lambda sigma, s, n: sigma**2 / s**2 / n,
        "dividing by n suits a loss averaged over the rows, and this one is a sum",
        "‖y − Xw‖² + λ‖w‖²/n"),
    WrongPenalty(
        "penalty-doubled", "2σ²/s²", lambda sigma, s, n: 2 * sigma**2 / s**2,
        "the likelihood has its ½ and the prior has none, but both carry one and they cancel",
        "‖y − Xw‖²/2 + λ‖w‖²"),
    WrongPenalty(
        "penalty-halved", "σ²/(2s²)", lambda sigma, s, n: sigma**2 / s**2 / 2,
        "the prior has its ½ and the likelihood has none, but both carry one and they cancel",
        "‖y − Xw‖² + λ‖w‖²/2"),
    WrongPenalty(
        "unit-prior", "σ²", lambda sigma, s, n: sigma**2,
        "the prior variance s² is forgotten, as if the prior were the unit normal N(0, I)"),
    WrongPenalty(
        "unit-noise", "1/s²", lambda sigma, s, n: 1 / s**2,
        "the noise variance σ² is forgotten, so yours is right only when σ = 1"),
    WrongPenalty(
        "prior-term-alone", "1/(2s²)", lambda sigma, s, n: 1 / (2 * s**2),
        "you read off the prior's coefficient without dividing by the likelihood's, 1/(2σ²)"),
    WrongPenalty(
        "prior-variance-squared", "σ²/s⁴", lambda sigma, s, n: sigma**2 / s**4,
        "the prior's variance was taken for an sd, and squared again"),
    WrongPenalty(
        "noise-variance-twice", "σ⁴/s²", lambda sigma, s, n: sigma**4 / s**2,
        "σ² is counted twice, as when λI stands beside XᵀX/σ² in place of I/s²"),
    WrongPenalty(
        "prior-sd-for-variance", "σ²/s", lambda sigma, s, n: sigma**2 / s,
        "you used the prior's sd where its variance belongs"),
    WrongPenalty(
        "noise-sd-for-variance", "σ/s²", lambda sigma, s, n: sigma / s**2,
        "you used the noise's sd where its variance belongs"),
    WrongPenalty(
        "sds-for-variances", "σ/s", lambda sigma, s, n: sigma / s,
        "you used sds where variances belong"),
    WrongPenalty(
        "penalty-squared", "σ⁴/s⁴", lambda sigma, s, n: sigma**4 / s**4,
        "the penalty is squared once too often (rows stacked under X take √λ, not λ)"),
    WrongPenalty(
        "penalty-inverted", "s²/σ²", lambda sigma, s, n: s**2 / sigma**2,
        "the ratio is upside down, and more noise should shrink the weights more, not less"),
    WrongPenalty(
        "precision-for-variance", "σ²s²", lambda sigma, s, n: sigma**2 * s**2,
        "the prior's variance s² stands where its precision 1/s² belongs"),
    WrongPenalty(
        "noise-precision-for-variance", "1/(σ²s²)", lambda sigma, s, n: 1 / (sigma * s) ** 2,
        "the noise's variance σ² and its precision 1/σ² have changed places"),
    WrongPenalty(
        "penalty-negative", "−σ²/s²", lambda sigma, s, n: -(sigma**2) / s**2,
        "the sign is wrong, so large weights are rewarded instead of penalised"),
    WrongPenalty(
        "no-penalty", "0", lambda sigma, s, n: 0.0,
        "with no penalty the prior is lost, and what remains is maximum likelihood"),
)
# fmt: on

# For each known mistake, where to look, with no right formula or value.
HINTS = {
    "Check how strong your penalty is: derive it again from the log posterior.": """
        penalty-times-n penalty-times-2n penalty-over-n penalty-doubled penalty-halved
        prior-term-alone penalty-inverted penalty-squared scales-swapped other-penalty""",
    "Check which of your scales are sds, which are variances and which are precisions.": """
        prior-variance-squared prior-sd-for-variance noise-sd-for-variance sds-for-variances
        precision-for-variance precisions-for-variances noise-precision-for-variance
        variances-squared noise-variance-squared noise-sd-in-front noise-sd-added
        noise-precision-added sds-added root-taken rate-inverted""",
    "Check where the size of the noise enters, and how often.": """
        unit-noise noise-variance-twice noise-precision-lost noise-precision-doubled forms-mixed
        noise-variance-lost noise-variance-divides noise-left-out one-for-noise""",
    "Check what part the prior plays.": """
        unit-prior no-penalty ridge-for-ml prior-mean-ignored prior-mean-unweighted
        prior-mean-added prior-mean-times-covariance prior-mean-not-restored prior-not-inverted
        prior-diagonal-only prior-left-out prior-term-dropped null-space-lost other-prior
        lasso""",
    "Check which of your operations act entry by entry, and which on whole matrices.": """
        elementwise-inverse elementwise-product penalty-on-every-entry y-broadcast""",
    "Your formula holds for orthogonal columns only.": """
        one-column-at-a-time uniform-shrinkage diagonal-only""",
    "You compute a related quantity. Check what the question asks for.": """
        fitted-values precision inverse-forgotten sampling-covariance noise-alone prior-predictive
        whole-matrix log-forgotten likelihood-at-the-mean training-error generalised summed
        errors-not-averaged weights-returned noise-added root-of-error mode-for-mean""",
    "Check your signs.": "penalty-negative determinant-sign negated sign-reversed",
    "Check the constant factors, and whether any term is missing.": """
        determinant-dropped determinant-not-halved determinant-halved-twice d-for-n not-halved
        constants-dropped exponent-alone d-counted""",
    "Check how you correct for each row's influence on its own fitted value.": """
        leverage-not-squared leverage-multiplied leverage-of-ml""",
    "Check how you treat the intercept, and whether you centre, scale or weight anything.": """
        unpenalised-intercept added-intercept no-intercept centred-y centred-columns standardised
        intercept-prior unweighted""",
}

BY_QUANTITY = {
    "ml": ML,
    "mean": MEAN,
    "covariance": COVARIANCE,
    "predictive_mean": PREDICTIVE_MEAN,
    "predictive_variance": PREDICTIVE_VARIANCE,
    "log_evidence": LOG_EVIDENCE,
    "leave_one_out": LEAVE_ONE_OUT,
    "shape": SHAPE,
    "scale": SCALE,
}
UNDER_GENERAL_PRIOR = BY_QUANTITY | {"mean": GENERAL_MEAN, "covariance": GENERAL_COVARIANCE}


def mistakes_in(quantity: str, p: Problem) -> Iterator[Mistake]:
    """Yield the mistakes in the form of one quantity's formula, under a prior like that of p."""
    if not p.has_general_prior:
        yield from BY_QUANTITY[quantity]
        return
    yield from UNDER_GENERAL_PRIOR[quantity]

    def after(change: Change) -> Formula:
        return lambda p: getattr(change(p), quantity)

    for wrong in PRIORS:
        if p.relative_precision is not None or wrong.name == "prior-mean-ignored":
            yield Mistake(wrong.name, after(wrong.change), wrong.message)


def hint(mistake: str) -> str:
    """Say where to look for a mistake, without giving the answer away."""
    return next(text for text, names in HINTS.items() if mistake in names.split())
