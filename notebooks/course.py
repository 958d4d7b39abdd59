"""What the notebooks share: their look, and the marking of exercises. Spoilers below."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import bayes_linreg as blr
from bayes_linreg.display import paragraph
from bayes_linreg.plots import style


def setup() -> None:
    """Draw in the package's style, and hide three notices that say nothing about a model."""
    plt.rcParams.update(style.RC)
    plt.rcParams.update({"figure.figsize": (11, 4.6), "figure.constrained_layout.use": True})
    warnings.filterwarnings("ignore", "`find_MAP` will", FutureWarning)
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
    warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")


@dataclass(frozen=True, repr=False)
class Mark:
    correct: bool
    message: str

    def __repr__(self) -> str:
        return paragraph(self.message)


def mark(f: Callable[..., Any]) -> Mark:
    """Try the exercise that `f` is named after, and explain a wrong answer."""
    if f.__name__ not in EXERCISES:
        raise blr.InputError(
            f"No exercise is called {f.__name__}. Keep the name that it came with."
        )
    arguments, judge = EXERCISES[f.__name__]
    answer = f(*(a.copy() if isinstance(a, np.ndarray) else a for a in arguments))
    if answer is None or answer is ...:
        return Mark(False, f"Your {f.__name__} is not written yet: the function returns no value.")
    try:
        return judge(answer)
    except blr.InputError as error:
        return Mark(False, str(error))


def equals(right: Any, hint: str, *mistakes: tuple[Any, str]) -> Callable[[Any], Mark]:
    def judge(answer: Any) -> Mark:
        if np.asarray(answer).dtype.kind not in "fiuc":
            return Mark(False, f"Not yet. You return {answer!r:.40}. Return numbers.")
        if np.shape(answer) != np.shape(right):
            wanted = f"shape {np.shape(right)}" if np.ndim(right) else "one number"
            return Mark(False, f"Not yet. You return shape {np.shape(answer)}. Return {wanted}.")
        if np.allclose(answer, right, rtol=1e-6):
            return Mark(True, "Correct.")
        known = (why for wrong, why in mistakes if np.allclose(answer, wrong, rtol=1e-6))
        return Mark(False, f"Not yet. {next(known, hint)}")

    return judge


def _weights(w: Any) -> Mark:
    result = blr.check_weights(w, DATA, SIGMA, S)
    return Mark(result.correct, result.message)


def _model(model: Any) -> Mark:
    report = blr.check(blr.Dataset(X, Y, intercept=True), SIGMA, S, model=model)
    return Mark(report.verdict == "pass", report.finding)


# One small problem on which no two mistakes coincide, as they would at σ = s = 1.
X = np.array([[1.0, 0, 2], [2, 1, -1], [0, 3, 1], [-1, 1, 4], [3, 2, 0], [1, -2, 1], [2, 4, 3]])
Y, W = np.array([1.0, -3, 2, -5, -7, 4, -6]), np.array([1.5, -0.5, 2])
DATA, SIGMA, S, LAM, Z = blr.Dataset(X, Y), 3.0, 2.0, 2.25, np.array([-4, -1.5, -0.5, 0, 1, 2, 3])
E, RISK = np.linalg.eigvalsh(X.T @ X), blr.risk(DATA, W, SIGMA, [LAM])
RIDGE, RSS = blr.ridge(DATA, LAM), np.sum((Y - X @ blr.ridge(DATA, 0)) ** 2)

# fmt: off
EXERCISES: dict[str, tuple[tuple, Callable[[Any], Mark]]] = {
    "noise_variance": ((X, Y), equals(
        RSS / 7, "Set the derivative of the log likelihood with respect to σ² to zero.",
        (RSS / 4, "Dividing by n − d gives the unbiased estimate. The likelihood peaks elsewhere."),
        (np.sqrt(RSS / 7), "That is σ. Return the variance, σ²."),
        (RSS, "That is the sum of squares. The term −(n/2) log σ² brings in an n."))),
    "worst_variance": ((X, SIGMA), equals(
        SIGMA**2 / E[0], "The variance along v is σ² vᵀ(XᵀX)⁻¹v. Try the eigenvectors for v.",
        (SIGMA**2 / E[-1], "That is the best direction: a large eigenvalue is much information."),
        (SIGMA**2 / E[0]**0.5, "You divide by a singular value of X. Square it for an eigenvalue."),
        (SIGMA / E[0]**0.5, "That is the sd. Return the variance."),
        (RISK.ml, "That is the sum over all directions. Return the largest alone."))),
    "prior_sd_for": ((5.0, SIGMA), equals(
        SIGMA / 5**0.5, "Solve λ = σ²/s² for s.",
        (SIGMA**2 / 5, "That is the prior's variance, s². Take its root."),
        (1 / 5**0.5, "That holds only when σ = 1. The noise is part of λ."),
        (SIGMA / 5, "λ is a ratio of variances, not of sds."),
        (SIGMA * 5**0.5, "A larger penalty means a narrower prior, and yours grows wider."))),
    "map_around": ((X, Y, LAM, W), equals(
        W + blr.ridge(blr.Dataset(X, Y - X @ W), LAM), "Minimise ‖y − Xw‖² + λ‖w − w₀‖².",
        (RIDGE, "That shrinks towards 0. The penalty is now λ‖w − w₀‖²."),
        (RIDGE + W, "Adding w₀ is half of it: w − w₀ has only y − Xw₀ left to explain."),
        (blr.ridge(blr.Dataset(X, Y - X @ W), LAM), "That is w − w₀. Add w₀ back."))),
    "draws_needed": ((3.0, 0.05, 0.4), equals(
        9000, "Solve error = sd / √(efficiency · draws) for draws.",
        (3600, "That many independent draws would do. A chain's are worth less each."),
        (1440, "A less efficient chain needs more draws, not fewer."),
        (150, "The error falls with the square root of the number of draws."))),
    "ridge_variance": ((X, SIGMA, LAM), equals(
        RISK.variance[0], "Each direction has ML's variance times its shrinkage factor squared.",
        (RISK.covariance_trace[0], "That is tr S. Scaling by c scales a variance by c², not by c."),
        (RISK.variance[0] / SIGMA**2, "The noise variance σ² is missing."),
        (RISK.ml, "That is ML's variance: λ has had no effect."))),
    "ridge_bias_squared": ((X, W, LAM), equals(
        RISK.bias_squared[0], "Fit ridge to the noiseless y = Xw, and see how far off it is.",
        (RISK.bias_squared[0]**0.5, "That is the length of the bias. Square it."),
        (RISK.bias_squared[0] / LAM, "λ is squared too, along with the rest of the bias."),
        (np.sum((LAM * W / (E + LAM))**2),
         "You pair eigenvalues with the entries of w. Turn w to the eigenvectors first: Vᵀw."))),
    "best_penalty": ((W, SIGMA), equals(
        3 * SIGMA**2 / (W @ W), "The risk is (dσ² + λ²‖w‖²)/(1 + λ)². Differentiate it.",
        (2 * SIGMA**2 / (W @ W), "That is the theorem's bound, which does not locate the best λ."),
        (SIGMA**2 / (W @ W), "Each of the d directions adds its own variance."))),
    "leave_one_out": ((X, Y, LAM), equals(
        (LOO := blr.cross_validate(DATA, [LAM], "loo").errors[0]),
        "Divide each residual by 1 − Hᵢᵢ, with H = X(XᵀX + λI)⁻¹Xᵀ, and then square it.",
        (np.mean((Y - X @ RIDGE)**2), "That is the training error: each row saw its own y."),
        (blr.cross_validate(DATA, [LAM], "gcv").errors[0],
         "That is generalised cross-validation, which gives every row the average Hᵢᵢ."),
        (7 * LOO, "That is the sum over the rows. Return the mean."))),
    "rescaled_penalty": ((LAM, 10.0, 3.0), equals(
        LAM * 100, "Work out the new σ and the new s. The weights are in units of y per x.",
        (LAM * 900, "σ grows with y, but so do the weights and s, so y's unit cancels."),
        (LAM * 100 / 9, "s grows with y, but so does σ, so y's unit cancels."),
        (LAM * 10, "λ is added to XᵀX, which holds X twice."),
        (LAM / 100, "Larger columns mean smaller weights: a narrower prior, a larger penalty."),
        (LAM, "XᵀX has grown, so the old λ would now count for less."))),
    "soft_threshold": ((Z, LAM), equals(
        blr.lasso(blr.Dataset(np.eye(7), Z), LAM), "Treat w > 0, w < 0 and w = 0 in turn.",
        (blr.lasso(blr.Dataset(np.eye(7), Z), 2 * LAM), "The square's derivative brings a 2."),
        (Z * (abs(Z) > LAM / 2), "That is hard thresholding. The survivors must shrink too."),
        (Z - np.sign(Z) * LAM / 2, "Small values overshoot. They must stop at zero."),
        (Z / (1 + LAM), "That is ridge, which scales. The lasso subtracts."))),
    "lasso_penalty": ((SIGMA, S), equals(
        blr.fit(DATA, SIGMA, S, prior="laplace").l1_penalty, "Find b from s, and then τ from b.",
        (2 * SIGMA**2 / S, "You take b = s, but the Laplace prior's variance is 2b²."),
        (2**0.5 * SIGMA**2 / S, "That suits ½‖y − Xw‖². Our squared error has no half."),
        (LAM, "That is ridge's penalty. Here s enters to the first power."))),
    "all_zero_from": ((X, Y), equals(
        2 * abs(X.T @ Y).max(), "At w = 0 the residual is y. When does no column move?",
        (abs(X.T @ Y).max(), "The threshold on each column is τ/2, not τ."),
        (2 * (X.T @ Y).max(), "A column can pull either way: take absolute values."),
        (abs(X.T @ Y).max() / 7, "That is scikit-learn's alpha, which is τ/2n."))),
    "elastic_net_weights": ((X, Y, SIGMA, S), _weights),
    "model_with_intercept": ((X, Y, SIGMA, S), _model),
}
# fmt: on
