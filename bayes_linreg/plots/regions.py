"""The likelihood and the posterior as regions in the plane of two weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.linalg import svd

from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.row_space import rounding_level
from bayes_linreg.plots.marks import padded
from bayes_linreg.plots.page import theme

MASSES = np.array([0.5, 0.95])
RADII = np.sqrt(-2 * np.log1p(-MASSES))  # of the circles that hold so much of N(0, I)
NOT_GAUSSIAN = (
    "With unknown scales the posterior is not Gaussian: its ellipses are fitted to draws."
)
ENDLESS = 1e3  # widths of the view: an ellipse this long looks like the strip that it stands for
_ANGLES = np.linspace(0, 2 * np.pi, 361)
CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
DIAMOND = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1], [1, 0]])


@dataclass(frozen=True, eq=False)
class Ellipse:
    """A Gaussian in the plane. The rows of `axes` reach one sd from the centre."""

    centre: Array
    axes: Array

    def outline(self, radius: float) -> Array:
        return self.centre + radius * CIRCLE @ self.axes

    def outlines(self) -> list[Array]:
        return [self.outline(radius) for radius in RADII]


def posterior_outlines(posterior: Posterior, pair: list[int]) -> list[Array]:
    """Ellipses that hold 50% and 95%: exactly for a Gaussian, and otherwise of exact draws."""
    if not posterior.scales:
        return _ellipse(posterior.mean[pair], posterior.cov_root(pair)).outlines()
    count = int(np.clip(4e6 // len(posterior.names), 1000, 20_000))
    draws = inner = posterior.sample(count)[:, pair]
    for _ in range(3):  # the tails may have no variance, so take the shape from the inner 90%
        centre = inner.mean(axis=0)
        ellipse = _ellipse(centre, (inner - centre).T)
        radii = norms(np.linalg.solve(ellipse.axes.T, (draws - centre).T))
        inner = draws[radii <= np.quantile(radii, 0.9)]
    return [ellipse.outline(radius) for radius in np.quantile(radii, MASSES)]


def _ellipse(centre: Array, root: Array) -> Ellipse:
    """From a root of the covariance, since the covariance itself would lose a thin ellipse."""
    sd = norms(root, axis=1)
    U, lengths, _ = svd(root / sd[:, None], full_matrices=False)
    return Ellipse(centre, (U * lengths).T * sd)


def profile(factor: Factor, chosen: Sequence[int]) -> Array:
    """M, such that moving these weights from ML by v, and refitting the rest, costs ‖Mv‖²."""
    A = factor.design
    lengths = np.where(norms(A) > 0, norms(A), 1.0)
    A, noise = A / lengths, 4 * rounding_level(factor)
    M, others = A[:, chosen], np.delete(A, chosen, axis=1)
    U, singular, _ = svd(others, full_matrices=False)
    explained = U[:, singular > noise]
    _, singular, Vt = svd(M - explained @ (explained.T @ M), full_matrices=False)
    M = np.zeros((len(chosen), len(chosen)))
    M[: len(Vt)] = np.where(singular > noise, singular, 0.0)[:, None] * Vt
    return M * lengths[list(chosen)]


def likelihood(M: Array, centre: Array, noise_sd: float, view: Array) -> Ellipse:
    """exp(−‖M(w − centre)‖²/2σ²), endless in any direction that the data cannot see."""
    spans = np.ptp(view, axis=1)
    _, steepness, directions = svd(M * (spans / noise_sd))
    return Ellipse(centre, directions / np.maximum(steepness, 1 / ENDLESS)[:, None] * spans)


def shade(
    ax: Axes, outlines: Sequence[Array], colour: str, label: str, alpha: float, ls: str = "-"
) -> None:
    """Nested regions, darker where they overlap. The posterior's cover the others."""
    on_top = colour == theme().posterior
    order = 3 if on_top else 2
    if alpha and on_top and outlines:  # blue over orange would be mud
        ax.fill(*outlines[-1].T, color=theme().paper, alpha=0.7, lw=0, zorder=order)
    for outline in outlines:
        if alpha:
            ax.fill(*outline.T, color=colour, alpha=alpha, lw=0, zorder=order)
        ax.plot(*outline.T, color=colour, lw=1.7, ls=ls, label=label, zorder=order + 0.5)


def view_of(points: Any, equal: bool, margin: float = 0.08) -> Array:
    """Limits for x and y around the points, with equal spans if that squeezes neither too much."""
    view = np.array([padded(values, margin) for values in np.vstack(points).T])
    spans = np.ptp(view, axis=1)
    if equal and spans.max() < 6 * spans.min():
        view += np.outer(spans.max() - spans, [-0.5, 0.5])
    return view


def frame(ax: Axes, view: Array, x_label: str, y_label: str) -> None:
    """A square panel on the view, with a cross through the origin."""
    ax.set(xlim=view[0], ylim=view[1], xlabel=x_label, ylabel=y_label, box_aspect=1)
    ax.spines[:].set_visible(True)
    ax.locator_params(nbins=5)
    ax.axhline(0, **theme().guide_line)
    ax.axvline(0, **theme().guide_line)
