"""The posterior of one variable at a time: its moments, density, cdf and quantiles."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from bayes_linreg.data.validation import EPS, Array, fraction
from bayes_linreg.errors import InputError

Entries: TypeAlias = NDArray[np.intp]  # positions in a flattened variable
Values: TypeAlias = Any  # a float for a scalar variable, and otherwise an array


class Moments(NamedTuple):
    """The mean and the sd of each entry of a variable."""

    mean: Values
    sd: Values


class Interval(NamedTuple):
    """The ends of an interval, for each entry of a variable."""

    lower: Values
    upper: Values


class Marginal(ABC):
    """The posterior of one variable, or of each entry of it, with all else integrated out.

    A posterior's ``marginal`` and ``scales`` return one. A scalar variable gives floats. For any
    other, arguments broadcast against its shape, and ``marginal[i]`` selects entries.

    Attributes
    ----------
    mean : float or ndarray
        The posterior mean, or ``nan`` if it does not exist.
    sd : float or ndarray
        The posterior sd, which may be ``inf``.
    shape : tuple of int
        The variable's shape.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
    >>> slope = post.marginal("x")
    >>> round(float(slope.sf(0)), 2)  # the probability that it is positive
    0.92
    >>> slope.quantile([0.25, 0.5, 0.75]).round(2).tolist()
    [0.53, 1.02, 1.51]
    """

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        self.mean: Values = np.asarray(mean, dtype=float)[()]
        self.sd: Values = np.asarray(sd, dtype=float)[()]
        self.shape: tuple[int, ...] = self.mean.shape

    def pdf(self, value: ArrayLike) -> Values:
        """Evaluate the probability density.

        Parameters
        ----------
        value : array_like
            Where to evaluate it.

        Returns
        -------
        float or ndarray
            The density at each value.
        """
        return self._apply(self._pdf, value, "value")

    def cdf(self, value: ArrayLike) -> Values:
        """Evaluate the cumulative distribution function.

        Parameters
        ----------
        value : array_like
            Where to evaluate it.

        Returns
        -------
        float or ndarray
            The probability that the variable is at most each value.
        """
        return self._apply(partial(self._tail, side=1), value, "value").clip(0, 1)

    def sf(self, value: ArrayLike) -> Values:
        """Evaluate one minus the cdf. It keeps its digits where the cdf rounds to 1.

        Parameters
        ----------
        value : array_like
            Where to evaluate it.

        Returns
        -------
        float or ndarray
            The probability that the variable exceeds each value.
        """
        return self._apply(partial(self._tail, side=-1), value, "value").clip(0, 1)

    def quantile(self, q: ArrayLike) -> Values:
        """Find the value at which the cdf reaches q.

        Parameters
        ----------
        q : array_like
            Probabilities strictly between 0 and 1. 0.5 gives the median.

        Returns
        -------
        float or ndarray
            The quantile for each probability.

        Raises
        ------
        InputError
            If a probability is out of that range.
        """

        def checked(levels: Array, entry: Entries) -> Array:
            if not np.all((levels > 0) & (levels < 1)):
                raise InputError(f"q must lie between 0 and 1, not {q!r:.40}.")
            return self._quantile(levels, entry)

        return self._apply(checked, q, "q")

    def interval(self, probability: float = 0.95) -> Interval:
        """Compute the central credible interval.

        Parameters
        ----------
        probability : float, default 0.95
            The probability that lies between the ends. The rest is split equally between the tails.

        Returns
        -------
        lower : float or ndarray
            The lower end for each entry.
        upper : float or ndarray
            The upper end for each entry.
        """
        outside = (1 - fraction(probability, "probability")) / 2
        levels = np.array([outside, min(1 - outside, 1 - EPS / 2)])
        return Interval(*self.quantile(levels.reshape(2, *[1] * len(self.shape))))

    def __getitem__(self, index: Any) -> Marginal:
        """The marginals of some entries. An array of indices gives its shape to the result."""
        return self._take(self._entries[index])

    def __repr__(self) -> str:
        show = partial(np.array2string, formatter={"all": "{:.6g}".format}, threshold=12)
        return f"Marginal(mean={show(np.asarray(self.mean))}, sd={show(np.asarray(self.sd))})"

    @property
    def _entries(self) -> Entries:
        return np.arange(self.mean.size).reshape(self.shape)

    def _moments_of(self, entry: Entries) -> Moments:
        return Moments(np.ravel(self.mean)[entry], np.ravel(self.sd)[entry])

    def _apply(
        self, function: Callable[[Array, Entries], Array], given: ArrayLike, name: str
    ) -> Values:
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
    def _pdf(self, values: Array, entry: Entries) -> Array: ...

    @abstractmethod
    def _tail(self, values: Array, entry: Entries, side: int) -> Array:
        """The probability below each value if `side` is 1, and above it if -1."""

    @abstractmethod
    def _quantile(self, q: Array, entry: Entries) -> Array: ...

    @abstractmethod
    def _take(self, entry: Entries) -> Marginal: ...


class Deferred(Marginal):
    """A marginal whose moments are known, and whose distribution is worked out only on demand.

    `build(entries)` gives the distribution of at most `count` entries, which bounds the memory.
    """

    def __init__(self, moments: Moments, build: Callable[[Entries], Marginal], count: int) -> None:
        super().__init__(*moments)
        self._build = build
        self._count = count
        self._latest: dict[int, Marginal] = {}

    def _part(self, number: int) -> Marginal:
        part = self._latest.get(number)
        if part is None:
            start = number * self._count
            part = self._build(np.arange(start, min(start + self._count, self.mean.size)))
            self._latest = {number: part}
        return part

    def _by_parts(self, method: str, values: Array, entry: Entries, *more: int) -> Array:
        result = np.empty(len(values))
        numbers, places = np.divmod(entry, self._count)
        for number in np.unique(numbers):
            chosen = numbers == number
            function = getattr(self._part(number), method)
            result[chosen] = function(values[chosen], places[chosen], *more)
        return result

    def _pdf(self, values: Array, entry: Entries) -> Array:
        return self._by_parts("_pdf", values, entry)

    def _tail(self, values: Array, entry: Entries, side: int) -> Array:
        return self._by_parts("_tail", values, entry, side)

    def _quantile(self, q: Array, entry: Entries) -> Array:
        return self._by_parts("_quantile", q, entry)

    def _take(self, entry: Entries) -> Marginal:
        chosen = np.ravel(entry)
        return Deferred(self._moments_of(entry), lambda j: self._build(chosen[j]), self._count)

    def __reduce__(self) -> Any:
        """`build` may hold a whole model, so pickle the finished distribution."""
        finished = self._build(self._entries.ravel())._take(self._entries)
        return copy, (finished,)


class NormalMixture(Marginal):
    """Σₖ pₖ N(meansₖ, sdsₖ²), with `means` and `sds` of shape nodes × the variable's shape.

    An sd of 0 is a point mass. Finitely many nodes always have moments, so pass `moments` where
    the distribution that they stand for may have none. Quantiles are found to `accuracy`, in sds.
    """

    BLOCK = 2**16  # nodes × values that are evaluated at once, to stay in the processor's cache

    def __init__(
        self,
        probabilities: ArrayLike,
        means: ArrayLike,
        sds: ArrayLike,
        moments: Moments | None = None,
        accuracy: float = 0.0,
    ) -> None:
        p = np.asarray(probabilities, dtype=float)
        means, sds = np.broadcast_arrays(np.asarray(means, float), np.asarray(sds, float))
        super().__init__(*(moments or mixture_moments(p, means, sds)))
        kept = p > EPS / len(p)  # the rest can matter to a moment, but not to a probability
        self._p = p[kept]
        self._accuracy = accuracy
        nodes = slice(None) if kept.all() else kept
        self._means = np.ascontiguousarray(means.reshape(len(p), -1).T[:, nodes])  # entry × node
        self._sds = np.ascontiguousarray(sds.reshape(len(p), -1).T[:, nodes])

    def _in_blocks(self, function: Callable[..., Array], values: Array, entry: Entries) -> Array:
        """`function(values, means, sds)`, a block of values at a time."""
        result = np.empty(len(values))
        size = max(1, self.BLOCK // len(self._p))
        for start in range(0, len(values), size):
            part = slice(start, start + size)
            result[part] = function(values[part], self._means[entry[part]], self._sds[entry[part]])
        return result

    def _pdf(self, values: Array, entry: Entries) -> Array:
        def density(x: Array, means: Array, sds: Array) -> Array:
            heights = np.exp(-(((x[:, None] - means) / sds) ** 2) / 2) / sds
            if not sds.all():
                heights = np.where(sds > 0, heights, np.where(x[:, None] == means, np.inf, 0))
            return heights @ self._p / np.sqrt(2 * np.pi)

        return self._in_blocks(density, values, entry)

    def _tail(self, values: Array, entry: Entries, side: int) -> Array:
        def tail(x: Array, means: Array, sds: Array) -> Array:
            return special.ndtr(side * _scores(x, means, sds)) @ self._p

        def tail_of(j: int, x: Array) -> Array:
            return self._in_blocks(tail, x, np.full(len(x), j))

        # Interpolation pays only for many values of each entry, and many nodes.
        count = self.mean.size
        if len(self._p) < 30 or len(values) < 1000 * count or not self._sds.all():
            return self._in_blocks(tail, values, entry)
        result = np.empty(len(values))
        for j, chosen in enumerate(np.argsort(entry, kind="stable").reshape(count, -1)):
            result[chosen] = _interpolated(partial(tail_of, j), values[chosen])
        return result

    def _quantile(self, q: Array, entry: Entries) -> Array:
        if len(self._p) == 1:
            return self._means[entry, 0] + self._sds[entry, 0] * special.ndtri(q)
        return self._in_blocks(self._solve, q, entry)

    def _solve(self, q: Array, means: Array, sds: Array) -> Array:
        """Newton's method on Φ⁻¹(cdf), which is nearly linear, with bisection as a safeguard."""
        side = np.where(q > 0.5, -1.0, 1.0)  # mirror the upper tail, to keep its digits
        means = side[:, None] * means
        target = special.ndtri(np.minimum(q, 1 - q))
        each = means + sds * target[:, None]
        low = each.min(axis=1)  # the nodes' own quantiles bracket the answer
        high = each.max(axis=1)
        start = each[:, self._p.argmax()]
        unit = np.maximum(sds[:, self._p.argmax()], EPS * np.abs(start) + 1e-300)
        x = start.copy()
        close = np.sqrt(max(self._accuracy, 1e-14))  # each of Newton's steps squares the gap
        todo = np.flatnonzero(low < high)
        for step in range(200):
            if not len(todo):
                break
            z = _scores(x[todo], means[todo], sds[todo])
            score = special.ndtri((special.ndtr(z) @ self._p).clip(0, 1))
            slope = (np.exp(-z * z / 2) / sds[todo]) @ self._p * np.exp(score**2 / 2)
            gap = score - target[todo]
            low[todo] = np.where(gap < 0, x[todo], low[todo])
            high[todo] = np.where(gap < 0, high[todo], x[todo])
            newton = x[todo] - gap / slope
            # Heavy tails spread the bracket over many orders of magnitude, so bisect in asinh.
            ends = np.arcsinh((np.array([low[todo], high[todo]]) - start[todo]) / unit[todo])
            middle = start[todo] + unit[todo] * np.sinh(ends.mean(axis=0))
            trusted = step < 8 or step % 2 == 0  # past a few steps, Newton may be going in circles
            inside = (low[todo] <= newton) & (newton <= high[todo]) & trusted
            moved = np.where(inside, newton, middle)
            done = (inside & (np.abs(gap) < close)) | (moved == x[todo])
            x[todo] = moved
            todo = todo[~done]
        return side * x

    def _take(self, entry: Entries) -> Marginal:
        means = np.moveaxis(self._means[entry], -1, 0)
        sds = np.moveaxis(self._sds[entry], -1, 0)
        return NormalMixture(self._p, means, sds, self._moments_of(entry), self._accuracy)


def normal(mean: ArrayLike, sd: ArrayLike) -> NormalMixture:
    """N(mean, sd²): the mixture with one node."""
    mean, sd = np.broadcast_arrays(mean, sd)
    return NormalMixture([1.0], mean[None], sd[None], Moments(mean, sd))


def mixture_moments(p: Array, means: Array, sds: Array | float = 0.0) -> Moments:
    """The mean and sd of a mixture along the first axis, by the law of total variance."""
    centre = means[p.argmax()]
    mean = centre + np.tensordot(p, means - centre, 1)
    root = np.sqrt(p).reshape(-1, *[1] * (means.ndim - 1))
    between = root * np.abs(means - mean)
    within = root * sds
    unit = np.maximum(between, within).max(axis=0) + 1e-300  # so that no square overflows
    variance = np.sum((between / unit) ** 2 + (within / unit) ** 2, axis=0)
    return Moments(mean, unit * np.sqrt(variance))


def _interpolated(tail: Callable[[Array], Array], values: Array) -> Array:
    """`tail(values)`, by a spline through Φ⁻¹ of it wherever a test between knots allows that."""
    from scipy.interpolate import make_interp_spline  # slow to import

    tried = np.unique(np.sort(values)[:: len(values) // 200])
    scores = special.ndtri(tail(tried))
    in_bulk = np.abs(scores) < 5  # further out, a score has too few digits for the test
    tried = tried[in_bulk]
    scores = scores[in_bulk]
    if len(tried) < 20:
        return tail(values)

    def scaled(x: Array) -> Array:
        return (x - tried[0]) / np.ptp(tried)

    knots = tried[::2]
    spline = make_interp_spline(scaled(knots), scores[::2], k=5)
    gaps = np.abs(spline(scaled(tried[1:-1:2])) - scores[1:-1:2])
    # A stretch between knots is trusted if it and its neighbours pass. The two ends never are.
    passed = np.pad(gaps < 1e-10, 2)
    trusted = (passed[:-2] & passed[1:-1] & passed[2:])[np.searchsorted(knots, values)]
    result = special.ndtr(spline(scaled(values)))
    result[~trusted] = tail(values[~trusted])
    return result


def _scores(values: Array, means: Array, sds: Array) -> Array:
    """(value − mean) / sd. At a point mass it is +inf, since a cdf includes that mass."""
    z = (values[:, None] - means) / sds
    return z if sds.all() else np.where(np.isnan(z), np.inf, z)


# SciPy's t and gamma distributions call these same special functions. Importing scipy.stats for
# them would add half a second to every fit.


class StudentT(Marginal):
    """location + scale × t, where t has `dof` degrees of freedom."""

    def __init__(self, location: ArrayLike, scale: ArrayLike, dof: float) -> None:
        location, scale = np.broadcast_arrays(np.asarray(location, float), np.asarray(scale, float))
        mean = np.where((dof > 1) | (scale == 0), location, np.nan)
        sd = scale * np.sqrt(dof / (dof - 2)) if dof > 2 else np.where(scale == 0, 0, np.inf)
        super().__init__(mean, sd)
        self._location = location.ravel()
        self._scale = scale.ravel()
        self.dof = float(dof)

    def _standardised(self, values: Array, entry: Entries) -> Array:
        return _scores(values, self._location[entry, None], self._scale[entry, None])[:, 0]

    def _pdf(self, values: Array, entry: Entries) -> Array:
        t = self._standardised(values, entry)
        scale = self._scale[entry]
        peak = special.poch(self.dof / 2, 0.5) / np.sqrt(np.pi * self.dof)
        density = peak * np.exp(-(self.dof + 1) / 2 * np.log1p(t * t / self.dof)) / scale
        return np.where(scale > 0, density, np.where(values == self._location[entry], np.inf, 0))

    def _tail(self, values: Array, entry: Entries, side: int) -> Array:
        return special.stdtr(self.dof, side * self._standardised(values, entry))

    def _quantile(self, q: Array, entry: Entries) -> Array:
        levels, which = np.unique(q, return_inverse=True)
        return self._location[entry] + self._scale[entry] * special.stdtrit(self.dof, levels)[which]

    def _take(self, entry: Entries) -> Marginal:
        return StudentT(self._location[entry], self._scale[entry], self.dof)


class GammaPower(Marginal):
    """scale × G^power, where G ~ Gamma(shape, 1).

    If σ² ~ InverseGamma(a, b), then σ is `GammaPower(a, √b, -1/2)`.
    """

    def __init__(self, shape: float, scale: float, power: float) -> None:
        self._a = shape
        self._scale = scale
        self._power = power
        first = self._moment(1)
        second = self._moment(2)
        sd = np.sqrt(second - first**2) if np.isfinite(second) else np.inf
        super().__init__(scale * first, scale * sd)

    def _moment(self, order: int) -> float:
        """E[G^(order × power)]."""
        exponent = order * self._power
        return special.poch(self._a, exponent) if self._a + exponent > 0 else np.inf

    def _gamma(self, values: Array) -> Array:
        return (values.clip(0) / self._scale) ** (1 / self._power)

    def _pdf(self, values: Array, entry: Entries) -> Array:
        g = self._gamma(values)
        density = np.exp(self._a * np.log(g) - g - special.gammaln(self._a)) / values
        return np.where((g > 0) & (g < np.inf), density / abs(self._power), 0)

    def _tail(self, values: Array, entry: Entries, side: int) -> Array:
        tail = special.gammainc if side * self._power > 0 else special.gammaincc
        return tail(self._a, self._gamma(values))

    def _quantile(self, q: Array, entry: Entries) -> Array:
        inverse = special.gammaincinv if self._power > 0 else special.gammainccinv
        return self._scale * inverse(self._a, q) ** self._power

    def _take(self, entry: Entries) -> Marginal:
        taken = copy(self)
        Marginal.__init__(taken, *self._moments_of(entry))
        return taken


class Piece(NamedTuple):
    """A part of a distribution, tabulated at ascending values."""

    values: Array
    mass_below: Array
    density: Array


class Tabulated(Marginal):
    """A distribution from quadrature: for each entry, a sum of finely tabulated pieces."""

    def __init__(self, moments: Moments, tables: Sequence[Sequence[Piece]]) -> None:
        super().__init__(*moments)
        self._tables = tables

    def _each(self, function: Callable[..., Array], values: Array, entry: Entries) -> Array:
        result = np.empty(len(values))
        for j in np.unique(entry):
            result[entry == j] = function(values[entry == j], self._tables[j])
        return result

    def _pdf(self, values: Array, entry: Entries) -> Array:
        return self._each(_density, values, entry)

    def _tail(self, values: Array, entry: Entries, side: int) -> Array:
        below = self._each(_mass_below, values, entry)
        return below if side == 1 else 1 - below

    def _quantile(self, q: Array, entry: Entries) -> Array:
        return self._each(_invert, q, entry)

    def _take(self, entry: Entries) -> Marginal:
        return Tabulated(
            self._moments_of(entry), [self._tables[j] for j in np.ravel(entry).tolist()]
        )


def _density(x: Array, pieces: Sequence[Piece]) -> Array:
    return np.sum([np.interp(x, piece.values, piece.density, 0, 0) for piece in pieces], axis=0)


def _mass_below(x: Array, pieces: Sequence[Piece]) -> Array:
    """The cdf, for a density that is a straight line between knots."""
    total = np.zeros(len(x))
    for values, below, density in pieces:
        place = np.interp(x, values, np.arange(len(values)))
        left = np.minimum(place.astype(int), len(values) - 2)
        share = place - left
        tilt = (density[left + 1] - density[left]) / (density[left + 1] + density[left])
        share += np.where(np.isfinite(tilt), tilt, 0.0) * share * (share - 1)
        total += below[left] + share * (below[left + 1] - below[left])
    return total


def _invert(q: Array, pieces: Sequence[Piece]) -> Array:
    """Bisect among the knots, and finish by Newton's method wherever that comes closer."""
    knots = np.sort(np.concatenate([piece.values for piece in pieces]))
    low = np.zeros(len(q), int)
    high = np.full(len(q), len(knots) - 1)
    while np.any(high - low > 1):
        middle = (low + high) // 2
        short = sum(np.interp(knots[middle], values, below) for values, below, _ in pieces) < q
        low = np.where(short, middle, low)
        high = np.where(short, high, middle)
    x = knots[high]
    gap = _mass_below(x, pieces) - q
    smooth = np.abs(gap) < 0.01  # a larger jump between knots is a point mass
    for _ in range(3):
        moved = np.nan_to_num(x - gap / _density(x, pieces)).clip(knots[0], knots[-1])
        new_gap = _mass_below(moved, pieces) - q
        closer = smooth & (np.abs(new_gap) < np.abs(gap))
        x = np.where(closer, moved, x)
        gap = np.where(closer, new_gap, gap)
    return x
