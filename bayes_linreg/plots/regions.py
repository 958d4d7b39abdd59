"""The likelihood and the posterior as regions in the plane of two weights.

An outline is an array of points, one a row. A view is the array [[left, right], [bottom, top]].
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType
from scipy.linalg import svd

from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.row_space import rounding_level
from bayes_linreg.plots.labels import percent
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import padded
from bayes_linreg.plots.page import open_page, set_up, theme
from bayes_linreg.plots.variables import Variable, is_solved, values_at

NOT_GAUSSIAN = (
    "With unknown scales the posterior is not Gaussian: its ellipses are fitted to draws."
)
ENDLESS = 1e3  # widths of the view: an ellipse this long looks like the strip that it stands for
MOST_NUMBERS = 4_000_000  # in the draws of all the weights, to which an ellipse is fitted

_ANGLES = np.linspace(0, 2 * np.pi, 361)
CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
DIAMOND = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1], [1, 0]])
SQUARE = np.array([[1.0, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])


def masses() -> Array:
    """Return the probabilities within the inner and the outer outline of a region."""
    outer = open_page().probability
    inner = 0.5 if outer > 0.6 else outer / 2
    return np.array([inner, outer])


def masses_in_words() -> str:
    return " and ".join(percent(mass) for mass in masses())


class Ellipse(NamedTuple):
    """A Gaussian in the plane. The rows of `axes` reach one sd from the centre."""

    centre: Array
    axes: Array

    def outline(self, radius: float) -> Array:
        return self.centre + radius * CIRCLE @ self.axes

    def outlines(self) -> list[Array]:
        radii = np.sqrt(-2 * np.log1p(-masses()))  # of the circles that hold so much of N(0, I)
        return [self.outline(radius) for radius in radii]


class Region(NamedTuple):
    """The posterior of two variables in the plane."""

    outlines: list[Array]
    draws: Array | None  # the exact draws to which they are fitted, if it is not Gaussian


def posterior_region(pair: Sequence[Variable]) -> Region:
    """Return ellipses that hold the `masses` of a Gaussian posterior, or else of exact draws."""
    posterior = pair[0].result.posterior
    if posterior is None:
        return Region([], None)
    weights = [variable.weight for variable in pair if variable.weight is not None]
    if not posterior.scales and len(weights) == 2:
        ellipse = _ellipse(posterior.mean[weights], posterior.cov_root(weights))
        return Region(ellipse.outlines(), None)
    count = int(np.clip(MOST_NUMBERS // max(1, len(posterior.names)), 1000, 20_000))
    if is_solved(pair[0].result):  # each of its draws costs a factorisation
        count = min(count, 4000)
    draws = values_at(pair, posterior.draw(count, np.random.default_rng(0)))
    if any(variable.is_scale for variable in pair):  # an ellipse would cross the scale's bound
        return Region([], draws)
    if len(weights) < 2 and _lie_on_a_line(draws):  # as a weight and a multiple of it do
        return Region([], draws)
    inner = draws
    for _ in range(3):  # the tails may have no variance, so take the shape from the inner 90%
        centre = inner.mean(axis=0)
        ellipse = _ellipse(centre, (inner - centre).T)
        radii = norms(np.linalg.solve(ellipse.axes.T, (draws - centre).T))
        inner = draws[radii <= np.quantile(radii, 0.9)]
    return Region([ellipse.outline(radius) for radius in np.quantile(radii, masses())], draws)


def _lie_on_a_line(points: Array) -> bool:
    if not np.ptp(points, axis=0).all():
        return True
    return bool(np.abs(np.corrcoef(points.T)).min() > 1 - 1e-12)


def _ellipse(centre: Array, root: Array) -> Ellipse:
    """Work from a root of the covariance, since the covariance itself would lose a thin ellipse."""
    sd = norms(root, axis=1)
    U, lengths, _ = svd(root / sd[:, None], full_matrices=False)
    return Ellipse(centre, (U * lengths).T * sd)


def profile(factor: Factor, chosen: list[int]) -> Array:
    """Return the square matrix M that gives the profile likelihood of the chosen weights.

    Moving them from ML by v, and refitting the rest, adds ‖Mv‖² to the residual sum of squares.
    """
    lengths = norms(factor.design)
    lengths[lengths == 0] = 1.0
    A = factor.design / lengths
    rounding = 4 * rounding_level(factor)  # two SVDs and a projection add to the factor's own

    # Remove from the chosen columns whatever the others can explain.
    U, singular, _ = svd(np.delete(A, chosen, axis=1), full_matrices=False)
    others = U[:, singular > rounding]
    unexplained = A[:, chosen] - others @ (others.T @ A[:, chosen])

    _, singular, Vt = svd(unexplained, full_matrices=False)
    singular[singular <= rounding] = 0.0
    M = np.zeros((len(chosen), len(chosen)))
    M[: len(Vt)] = singular[:, None] * Vt
    return M * lengths[chosen]


def likelihood(M: Array, ml: Array, noise_sd: float, view: Array) -> Ellipse:
    """Return exp(−‖M(w − ml)‖²/2σ²) as an ellipse, which is endless along M's null space."""
    spans = np.ptp(view, axis=1)
    _, steepness, directions = svd(M * (spans / noise_sd))
    steepness = np.maximum(steepness, 1 / ENDLESS)
    return Ellipse(ml, directions / steepness[:, None] * spans)


def shade(
    ax: Axes,
    outlines: Sequence[Array],
    colour: ColorType,
    label: str,
    alpha: float,
    ls: str = "-",
    zorder: float = 2,
) -> None:
    """Draw nested regions, which are darker where they overlap."""
    for outline in outlines:
        if alpha:
            ax.fill(*outline.T, color=colour, alpha=alpha, lw=0, zorder=zorder)
        ax.plot(*outline.T, color=colour, lw=1.7, ls=ls, label=label, zorder=zorder + 0.5)


def shade_posterior(ax: Axes, outlines: Sequence[Array], label: str, alpha: float) -> None:
    """Draw the posterior's regions over the others, which are paled so that no colours mix."""
    if alpha and outlines:
        ax.fill(*outlines[-1].T, color=theme().paper, alpha=0.7, lw=0, zorder=3)
    shade(ax, outlines, theme().posterior, label, alpha, zorder=3)


def view_of(points: Sequence[Array], equal: bool, margin: float = 0.08) -> Array:
    """Return a view around the points. `equal` asks for x and y on the same scale."""
    view = np.array([padded(values, margin) for values in np.vstack(points).T])
    spans = np.ptp(view, axis=1)
    if equal and spans.max() < 6 * spans.min():  # or else the picture would be a sliver
        view += np.outer(spans.max() - spans, [-0.5, 0.5])
    return view


def make_square(ax: Axes) -> None:
    """Make a panel square, unless the caller has given it a shape."""
    if ax.get_box_aspect() is None and ax.get_aspect() == "auto":
        ax.set_box_aspect(1)


def square_panel(ax: Axes, view: Array, x_label: str, y_label: str) -> Array:
    """Set up a square panel with a cross through the origin, and return the view that it has."""
    set_up(ax, xlim=view[0], ylim=view[1], xlabel=x_label, ylabel=y_label)
    make_square(ax)
    ax.spines[:].set_visible(True)
    limit_ticks(ax, x=5, y=5)
    ax.axhline(0, **theme().guide_line)
    ax.axvline(0, **theme().guide_line)
    return np.array([ax.get_xlim(), ax.get_ylim()])
