"""The posterior of one variable at a time: its moments, density, cdf and quantiles."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayes_linreg.data.validation import EPS, Array, fraction
from bayes_linreg.errors import InputError

BLOCK = 2**16  # nodes × values that a mixture evaluates at once, to stay in the processor's cache
ROOT_2PI = np.sqrt(2 * np.pi)


class Moments(NamedTuple):
    """The mean and the sd of each entry of a variable."""

    mean: Array
    sd: Array


class Marginal(ABC):
    """The marginal distribution of each entry of a variable.

    Arguments broadcast against the variable's shape, so that chain × draw × entries works. A
    scalar variable gives floats. An infinite sd is `inf`, and a mean that does not exist `nan`.
    """

    def __init__(self, mean: Any, sd: Any) -> None:
        self.mean: Any = np.asarray(mean, dtype=float)[()]
        self.sd: Any = np.asarray(sd, dtype=float)[()]
        self.shape: tuple[int, ...] = self.mean.shape

    def pdf(self, value: Any) -> Any:
        """The probability density."""
        return self._apply(self._pdf, value, "value")

    def cdf(self, value: Any) -> Any:
        """P(variable ≤ value)."""
        return self._apply(lambda v, entry: self._tail(v, entry, 1).clip(0, 1), value, "value")

    def sf(self, value: Any) -> Any:
        """P(variable > value), which keeps its digits where the cdf rounds to 1."""
        return self._apply(lambda v, entry: self._tail(v, entry, -1).clip(0, 1), value, "value")

    def quantile(self, q: Any) -> Any:
        """The value at which the cdf reaches q."""

        def checked(levels: Array, entry: Any) -> Array:
            if not np.all((levels > 0) & (levels < 1)):
                raise InputError(f"q must lie between 0 and 1, not {q!r:.40}.")
            return self._quantile(levels, entry)

        return self._apply(checked, q, "q")

    def interval(self, probability: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper ends of the central credible interval."""
        outside = (1 - fraction(probability, "probability")) / 2
        ends = np.reshape([outside, min(1 - outside, 1 - EPS / 2)], (2,) + (1,) * len(self.shape))
        lower, upper = self.quantile(ends)
        return lower, upper

    def __getitem__(self, index: Any) -> Marginal:
        """The marginals of some entries. An array of indices gives its shape to the result."""
        return self._take(self._entries[index])

    def __repr__(self) -> str:
        mean, sd = (
            np.array2string(np.asarray(x), formatter={"all": "{:.6g}".format}, threshold=12)
            for x in (self.mean, self.sd)
        )
        return f"Marginal(mean={mean}, sd={sd})"

    @property
    def _entries(self) -> Any:
        return np.arange(self.mean.size).reshape(self.shape)

    def _apply(self, function: Callable[[Array, Any], Array], given: Any, name: str) -> Any:
        """Call `function` on flat arrays: the arguments, and the entry that each belongs to."""
        try:
            values, entry = np.broadcast_arrays(np.asarray(given, dtype=float), self._entries)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{name} must be numbers that broadcast against the variable's shape, {self.shape}."
            ) from error
        if np.isnan(values).any():
            raise InputError(f"{name} must be numbers, but has NaN or None.")
        with np.errstate(all="ignore"):
            return function(values.ravel(), entry.ravel()).reshape(values.shape)[()]

    @abstractmethod
    def _pdf(self, values: Array, entry: Any) -> Array: ...

    @abstractmethod
    def _tail(self, values: Array, entry: Any, side: int) -> Array:
        """The probability below each value if `side` is 1, and above it if -1."""

    @abstractmethod
    def _quantile(self, q: Array, entry: Any) -> Array: ...

    @abstractmethod
    def _take(self, entry: Any) -> Marginal: ...


class NormalMixture(Marginal):
    """Σₖ pₖ N(meansₖ, sdsₖ²), with `means` and `sds` of shape nodes × the variable's shape.

    An sd of 0 is a point mass. Finitely many nodes always have moments, so pass `mean` and `sd`
    where the distribution that they stand for has none.
    """

    def __init__(
        self, probabilities: Any, means: Any, sds: Any, *, mean: Any = None, sd: Any = None
    ) -> None:
        p = np.asarray(probabilities, dtype=float)
        means, sds = np.broadcast_arrays(np.asarray(means, float), np.asarray(sds, float))
        if mean is None or sd is None:
            moments = mixture_moments(p, means, sds)
            mean, sd = moments[0] if mean is None else mean, moments[1] if sd is None else sd
        super().__init__(mean, sd)
        kept = p > EPS / len(p)  # the rest can matter to a moment, but not to a probability
        self._p = p[kept]
        self._means, self._sds = (
            np.ascontiguousarray(x.reshape(len(p), -1)[kept].T) for x in (means, sds)
        )

    def _blocks(self, function: Callable[..., Array], values: Array, entry: Any) -> Array:
        """`function(values, means, sds)`, a block of values at a time."""
        result, size = np.empty(len(values)), max(1, BLOCK // len(self._p))
        for start in range(0, len(values), size):
            part = slice(start, start + size)
            result[part] = function(values[part], self._means[entry[part]], self._sds[entry[part]])
        return result

    def _pdf(self, values: Array, entry: Any) -> Array:
        def density(v: Array, means: Array, sds: Array) -> Array:
            heights = np.exp(-(((v[:, None] - means) / sds) ** 2) / 2) / sds
            if not sds.all():
                heights = np.where(sds > 0, heights, np.where(v[:, None] == means, np.inf, 0))
            return heights @ self._p / ROOT_2PI

        return self._blocks(density, values, entry)

    def _tail(self, values: Array, entry: Any, side: int) -> Array:
        def tail(v: Array, means: Array, sds: Array) -> Array:
            return special.ndtr(side * _scores(v, means, sds)) @ self._p

        count = self.mean.size
        if len(self._p) < 30 or len(values) < 1000 * count or not self._sds.all():
            return self._blocks(tail, values, entry)
        result = np.empty(len(values))
        for j, chosen in enumerate(np.argsort(entry, kind="stable").reshape(count, -1)):
            result[chosen] = _interpolated(
                lambda v, j=j: self._blocks(tail, v, np.full(len(v), j)),  # type: ignore[misc]
                values[chosen],
            )
        return result

    def _quantile(self, q: Array, entry: Any) -> Array:
        if len(self._p) == 1:
            return self._means[entry, 0] + self._sds[entry, 0] * special.ndtri(q)
        return self._blocks(self._solve, q, entry)

    def _solve(self, q: Array, means: Array, sds: Array) -> Array:
        """Newton's method on Φ⁻¹(cdf), which is nearly linear, with bisection as a safeguard."""
        side = np.where(q > 0.5, -1.0, 1.0)  # mirror the upper tail, to keep its digits
        means, target = side[:, None] * means, special.ndtri(np.minimum(q, 1 - q))
        each = means + sds * target[:, None]
        low, high = each.min(axis=1), each.max(axis=1)  # the nodes' quantiles bracket the answer
        start = each[:, self._p.argmax()]
        unit = np.maximum(sds[:, self._p.argmax()], EPS * np.abs(start) + 1e-300)
        x, todo = start.copy(), np.flatnonzero(low < high)
        for step in range(200):
            if not len(todo):
                break
            z = _scores(x[todo], means[todo], sds[todo])
            score = special.ndtri((special.ndtr(z) @ self._p).clip(0, 1))
            slope = (np.exp(-z * z / 2) / sds[todo]) @ self._p * np.exp(score**2 / 2)
            gap = score - target[todo]
            low[todo], high[todo] = np.where(gap < 0, (x[todo], high[todo]), (low[todo], x[todo]))
            newton = x[todo] - gap / slope
            # Heavy tails spread the bracket over many orders of magnitude, so bisect in asinh.
            ends = np.arcsinh((np.array([low[todo], high[todo]]) - start[todo]) / unit[todo])
            middle = start[todo] + unit[todo] * np.sinh(ends.mean(axis=0))
            inside = (low[todo] <= newton) & (newton <= high[todo]) & (step < 8 or step % 2 == 0)
            moved = np.where(inside, newton, middle)
            done = (inside & (np.abs(gap) < 1e-7)) | (moved == x[todo])
            x[todo] = moved
            todo = todo[~done]
        return side * x

    def _take(self, entry: Any) -> Marginal:
        means, sds = (np.moveaxis(x[entry], -1, 0) for x in (self._means, self._sds))
        mean, sd = np.ravel(self.mean)[entry], np.ravel(self.sd)[entry]
        return NormalMixture(self._p, means, sds, mean=mean, sd=sd)


def normal(mean: Any, sd: Any) -> NormalMixture:
    """N(mean, sd²): the mixture with one node."""
    mean, sd = np.broadcast_arrays(mean, sd)
    return NormalMixture([1.0], mean[None], sd[None], mean=mean, sd=sd)


def mixture_moments(p: Array, means: Array, sds: Any = 0.0) -> tuple[Array, Array]:
    """The mean and sd of a mixture along the first axis, by the law of total variance."""
    centre = means[p.argmax()]
    mean = centre + np.tensordot(p, means - centre, 1)
    root = np.sqrt(p).reshape((-1,) + (1,) * (means.ndim - 1))
    between, within = root * np.abs(means - mean), root * sds
    unit = np.maximum(between, within).max(axis=0) + 1e-300  # so that no square overflows
    return mean, unit * np.sqrt(np.sum((between / unit) ** 2 + (within / unit) ** 2, axis=0))


def _interpolated(tail: Callable[[Array], Array], values: Array) -> Array:
    """`tail(values)`, by a spline through Φ⁻¹ of it wherever a test between knots allows that."""
    from scipy.interpolate import make_interp_spline

    tried = np.unique(np.sort(values)[:: len(values) // 200])
    scores = special.ndtri(tail(tried))
    tried, scores = tried[np.abs(scores) < 5], scores[np.abs(scores) < 5]
    if len(tried) < 20:
        return tail(values)
    spline = make_interp_spline((tried[::2] - tried[0]) / np.ptp(tried), scores[::2], k=5)
    gaps = np.abs(spline((tried[1:-1:2] - tried[0]) / np.ptp(tried)) - scores[1:-1:2])
    # A stretch between knots is trusted if it and its neighbours pass. The two ends never are.
    passed = np.pad(gaps < 1e-10, 2)
    trusted = (passed[:-2] & passed[1:-1] & passed[2:])[np.searchsorted(tried[::2], values)]
    result = special.ndtr(spline((values - tried[0]) / np.ptp(tried)))
    result[~trusted] = tail(values[~trusted])
    return result


def _scores(values: Array, means: Array, sds: Array) -> Array:
    z = (values[:, None] - means) / sds
    return z if sds.all() else np.where(np.isnan(z), np.inf, z)  # a cdf includes a point mass


class StudentT(Marginal):
    """location + scale × t, where t has `dof` degrees of freedom."""

    def __init__(self, location: Any, scale: Any, dof: float) -> None:
        location, scale = np.broadcast_arrays(np.asarray(location, float), np.asarray(scale, float))
        mean = np.where((dof > 1) | (scale == 0), location, np.nan)
        sd = scale * np.sqrt(dof / (dof - 2)) if dof > 2 else np.where(scale == 0, 0, np.inf)
        super().__init__(mean, sd)
        self._location, self._scale, self.dof = location.ravel(), scale.ravel(), float(dof)

    def _standardised(self, values: Array, entry: Any) -> Array:
        return _scores(values, self._location[entry, None], self._scale[entry, None])[:, 0]

    def _pdf(self, values: Array, entry: Any) -> Array:
        t, dof, scale = self._standardised(values, entry), self.dof, self._scale[entry]
        peak = special.poch(dof / 2, 0.5) / np.sqrt(np.pi * dof)
        density = peak * np.exp(-(dof + 1) / 2 * np.log1p(t * t / dof)) / scale
        return np.where(scale > 0, density, np.where(values == self._location[entry], np.inf, 0))

    def _tail(self, values: Array, entry: Any, side: int) -> Array:
        return special.stdtr(self.dof, side * self._standardised(values, entry))

    def _quantile(self, q: Array, entry: Any) -> Array:
        levels, which = np.unique(q, return_inverse=True)
        return self._location[entry] + self._scale[entry] * special.stdtrit(self.dof, levels)[which]

    def _take(self, entry: Any) -> Marginal:
        return StudentT(self._location[entry], self._scale[entry], self.dof)


class GammaPower(Marginal):
    """scale × G^power, where G ~ Gamma(shape, 1).

    If σ² ~ InverseGamma(a, b), then σ is `GammaPower(a, √b, -1/2)`.
    """

    def __init__(self, shape: float, scale: float, power: float) -> None:
        self._a, self._scale, self._power = shape, scale, power
        first, second = (
            special.poch(shape, k * power) if shape + k * power > 0 else np.inf for k in (1, 2)
        )
        spread = np.sqrt(second - first**2) if np.isfinite(second) else np.inf
        super().__init__(scale * first, scale * spread)

    def _gamma(self, values: Array) -> Array:
        return (values.clip(0) / self._scale) ** (1 / self._power)

    def _pdf(self, values: Array, entry: Any) -> Array:
        g = self._gamma(values)
        density = np.exp(self._a * np.log(g) - g - special.gammaln(self._a)) / values
        return np.where((g > 0) & (g < np.inf), density / abs(self._power), 0)

    def _tail(self, values: Array, entry: Any, side: int) -> Array:
        tail = special.gammainc if side * self._power > 0 else special.gammaincc
        return tail(self._a, self._gamma(values))

    def _quantile(self, q: Array, entry: Any) -> Array:
        inverse = special.gammaincinv if self._power > 0 else special.gammainccinv
        return self._scale * inverse(self._a, q) ** self._power

    def _take(self, entry: Any) -> Marginal:
        return self


Piece = tuple[Array, Array, Array]  # ascending values; the mass up to each; the density at each


class Tabulated(Marginal):
    """A distribution from quadrature: for each entry, a sum of finely tabulated pieces.

    `tabulate(entry)` is called when that entry's density, cdf or quantiles are first wanted.
    """

    def __init__(self, mean: Any, sd: Any, tabulate: Callable[[int], Sequence[Piece]]) -> None:
        super().__init__(mean, sd)
        self._tabulate = tabulate

    @cached_property
    def _tables(self) -> dict[int, Sequence[Piece]]:
        return {}

    def _each(self, function: Callable[..., Array], values: Array, entry: Any) -> Array:
        result = np.empty(len(values))
        for j in np.unique(entry):
            if j not in self._tables:
                self._tables[j] = self._tabulate(j)
            result[entry == j] = function(values[entry == j], self._tables[j])
        return result

    def _pdf(self, values: Array, entry: Any) -> Array:
        def density(v: Array, pieces: Sequence[Piece]) -> Any:
            return sum(np.interp(v, knots, heights, 0, 0) for knots, _, heights in pieces)

        return self._each(density, values, entry)

    def _tail(self, values: Array, entry: Any, side: int) -> Array:
        below = self._each(_mass_below, values, entry)
        return below if side == 1 else 1 - below

    def _quantile(self, q: Array, entry: Any) -> Array:
        def invert(levels: Array, pieces: Sequence[Piece]) -> Array:
            """The cdf is linear between knots, so bisect among them and interpolate."""
            knots = np.sort(np.concatenate([piece[0] for piece in pieces]))
            low, high = np.zeros(len(levels), int), np.full(len(levels), len(knots) - 1)
            while np.any(high - low > 1):
                middle = (low + high) // 2
                short = _mass_below(knots[middle], pieces) < levels
                low, high = np.where(short, (middle, high), (low, middle))
            start, end = _mass_below(knots[low], pieces), _mass_below(knots[high], pieces)
            share = np.nan_to_num((levels - start) / (end - start)).clip(0, 1)
            return knots[low] + share * (knots[high] - knots[low])

        return self._each(invert, q, entry)

    def _take(self, entry: Any) -> Marginal:
        mean, sd = np.ravel(self.mean)[entry], np.ravel(self.sd)[entry]
        return Tabulated(mean, sd, lambda j: self._tabulate(np.ravel(entry)[j]))


def _mass_below(values: Array, pieces: Sequence[Piece]) -> Any:
    return sum(np.interp(values, knots, mass, 0) for knots, mass, _ in pieces)
