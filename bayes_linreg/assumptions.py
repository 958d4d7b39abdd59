"""The noise and the prior, as one immutable value that the closed forms and PyMC both take."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cholesky, solve_triangular

from bayes_linreg.data.columns import Columns
from bayes_linreg.data.validation import Array, read_only, scales
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed
from bayes_linreg.priors import ScalePrior

Scale: TypeAlias = float | ScalePrior  # a known sd, or the prior of an unknown one


class Scales(NamedTuple):
    """The noise sd σ and the prior sd s. Each is a number, or an array with one for each point."""

    sigma: Any
    s: Any

    @property
    def penalty(self) -> Any:
        """λ = σ²/s²."""
        return (self.sigma / self.s) ** 2

    @property
    def l1_penalty(self) -> Any:
        """2√2·σ²/s: the lasso's penalty on ‖w‖₁, if the prior is Laplace with sd s."""
        return 2 * 2**0.5 * self.sigma * (self.sigma / self.s)


def is_proper(scale: Scale) -> bool:
    """Whether a scale is a finite number, or has a prior that integrates to 1."""
    if isinstance(scale, ScalePrior):
        return scale.proper
    return bool(np.isfinite(scale))


@dataclass(frozen=True, eq=False)
class Prior(ABC):
    """w = mean + s·Lz, where the entries of z are independent, with mean 0 and sd 1.

    The weights that `flat` marks have density 1 instead. s is `scale`, or `scale`·σ if the prior
    follows the noise, as it does when a penalty is given and σ is unknown.
    """

    scale: Scale
    flat: NDArray[np.bool_]  # this and `mean` have an entry for each of the data's names
    mean: Array
    follows_noise: bool = False
    nullity: int = 0  # the prior is flat along so many further combinations of the weights

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                read_only(value)

    @classmethod
    def of(cls, columns: Columns, scale: Scale) -> Self:
        """Independent weights with mean 0 and sd s, and a flat intercept."""
        flat = np.ones(len(columns.names), dtype=bool)
        flat[columns.penalised] = False
        return cls(scale, flat, np.zeros(len(flat)))

    @property
    @abstractmethod
    def family(self) -> str:
        """The value of `prior=` that gives this prior."""

    @abstractmethod
    def describe(self) -> str:
        """The prior in words and symbols, as a clause."""

    @abstractmethod
    def standard(self) -> Any:
        """The distribution of each entry of z, from `scipy.stats`."""

    @property
    def isotropic(self) -> bool:
        """Whether L is the identity."""
        return True

    def times_root(self, z: Array, transposed: bool = False) -> Array:
        """Lz or Lᵀz, for each row z. Both cover only the weights that are not flat."""
        return z

    @property
    def is_flat(self) -> bool:
        """Whether the prior is flat for every weight."""
        return self.scale == np.inf

    @property
    def n_flat(self) -> int:
        """The number of directions in which the prior is flat."""
        return int(self.flat.sum()) + self.nullity

    @property
    def has_one_sd(self) -> bool:
        """Whether one s, known or not, serves all the penalised weights."""
        return self.isotropic and not self.is_flat

    def is_plain(self, columns: Columns) -> bool:
        """Whether this is the prior of plain ridge, or of the plain lasso.

        That prior has mean 0 and one sd, and is flat for the intercept alone.
        """
        same_flat_weights = np.array_equal(self.flat, self.of(columns, 1.0).flat)
        return self.has_one_sd and same_flat_weights and not self.mean.any()

    def root(self, index: Sequence[int]) -> Array:
        """The rows of L for these weights. A flat weight has a row of zeros."""
        picks = np.equal.outer(index, np.flatnonzero(~self.flat)).astype(float)
        return self.times_root(picks, transposed=True)

    def draw(self, s: Array, rng: np.random.Generator) -> Array:
        """A row of weights for each value of s. Flat weights cannot be drawn, and are 0."""
        proper = ~self.flat
        z = self.standard().rvs(size=(len(s), proper.sum()), random_state=rng)
        weights = np.zeros((len(s), len(proper)))
        weights[:, proper] = self.mean[proper] + s[:, None] * self.times_root(z)
        return weights

    def notes(self, columns: Columns) -> list[str]:
        """Sentences that say where the prior is flat."""
        names = np.array(columns.names, dtype=object)
        flat = names[self.flat].tolist()
        notes = []
        if flat and not self.is_flat:
            only_intercept = columns.intercept and flat == ["intercept"]
            what = "the intercept" if only_intercept else listed(flat)
            notes.append(f"The prior is flat for {what}.")
        if self.nullity:
            notes.append(
                "The penalty is singular, to within rounding, so the prior is flat along "
                f"{counted(self.nullity, 'combination')} of the weights."
            )
        unused = names[self.flat & (self.mean != 0)].tolist()
        if unused:
            notes.append(f"A flat prior has no mean, so prior_mean is unused for {listed(unused)}.")
        return notes


@dataclass(frozen=True, eq=False)
class GaussianPrior(Prior):
    """w ~ N(mean, s²C). C is the identity, unless one of `sds`, `cov` and `precision` is set."""

    # These cover the weights that are not flat.
    sds: Array | None = None  # C = diag(sds²)
    cov: Array | None = None  # C
    precision: Array | None = None  # C⁻¹
    weak: bool = False  # whether the sds are those of prior="weak"

    @property
    def family(self) -> str:
        return "weak" if self.weak else "normal"

    def describe(self) -> str:
        mean = "m₀" if self.mean[~self.flat].any() else "0"
        if self.is_flat:
            return "each weight's prior is flat"
        if self.weak:
            return "each weight's prior is N(0, (2.5·sd(y)/sd(x))²), for its own column x"
        if self.isotropic:
            variance = "σ²/λ" if self.follows_noise else "s²"
            return f"each weight's prior is N({mean}, {variance})"
        if self.follows_noise or self.precision is not None:
            return f"the weights' prior is N({mean}, σ²Λ⁻¹), for the given penalty Λ"
        if self.sds is not None:
            return f"each weight's prior is Gaussian, with mean {mean} and an sd of its own"
        return f"the weights' prior is N({mean}, S₀), for the given covariance S₀"

    def standard(self) -> Any:
        from scipy import stats  # slow to import, and a fit does without it

        return stats.norm()

    @property
    def isotropic(self) -> bool:
        return self.sds is None and self.cov is None and self.precision is None

    def times_root(self, z: Array, transposed: bool = False) -> Array:
        if self.sds is not None:
            return z * self.sds
        if self.cov is not None:
            L = cholesky(self.cov, lower=True)
            return z @ L if transposed else z @ L.T
        if self.precision is not None:
            return solve_triangular(cholesky(self.precision), z.T, trans=int(transposed)).T
        return z


@dataclass(frozen=True, eq=False)
class LaplacePrior(Prior):
    """Independent weights with density exp(−|w|/b) / 2b. Their sd is s = √2·b."""

    @property
    def family(self) -> str:
        return "laplace"

    @property
    def b(self) -> float:
        assert isinstance(self.scale, float)
        return self.scale / 2**0.5

    def describe(self) -> str:
        return "each weight's prior is Laplace with sd s"

    def standard(self) -> Any:
        from scipy import stats  # slow to import, and a fit does without it

        return stats.laplace(scale=2**-0.5)


@dataclass(frozen=True, eq=False)
class Assumptions:
    """y | w ~ N(Xw, σ²I), or σ²/vᵢ in a row of weight vᵢ, and w ~ prior."""

    noise: Scale
    prior: Prior

    @classmethod
    def ridge(cls, columns: Columns, noise_sd: object, prior_sd: object) -> Assumptions:
        """A known σ, and N(0, s²I) with a known s."""
        sigma, s = scales(noise_sd, prior_sd)
        return cls(sigma, GaussianPrior.of(columns, s))

    @property
    def gaussian(self) -> GaussianPrior:
        """The prior, for code that handles no other kind."""
        assert isinstance(self.prior, GaussianPrior)
        return self.prior

    @property
    def laplace(self) -> bool:
        """Whether the prior is Laplace, so that the posterior has no closed form."""
        return isinstance(self.prior, LaplacePrior)

    @property
    def unknown(self) -> dict[str, ScalePrior]:
        """The priors of whichever of "noise_sd" and "prior_sd" have one."""
        both = {"noise_sd": self.noise, "prior_sd": self.prior.scale}
        return {name: scale for name, scale in both.items() if isinstance(scale, ScalePrior)}

    @property
    def scales(self) -> Scales:
        """σ and s, where both are known."""
        return self.scales_at({})

    def scales_at(self, values: Mapping[str, ArrayLike]) -> Scales:
        """σ and s, when the unknown scales take these values."""
        both: dict[str, Any] = {"noise_sd": self.noise, "prior_sd": self.prior.scale}
        for name in self.unknown:
            if name not in values:
                raise InputError(f"scales lacks {name!r}. Give a value for each unknown scale.")
            both[name] = np.asarray(values[name], dtype=float)[()]
        sigma = both["noise_sd"]
        if self.prior.is_flat:  # s has nothing to multiply
            return Scales(sigma, 1.0)
        if self.prior.follows_noise:
            return Scales(sigma, both["prior_sd"] * sigma)
        return Scales(sigma, both["prior_sd"])

    def given(self, values: Mapping[str, ArrayLike]) -> Assumptions:
        """The same assumptions, with the unknown scales fixed at these values."""
        if not self.unknown:
            return self
        sigma, s = self.scales_at(values)
        if self.prior.is_flat:
            s = np.inf
        return Assumptions(float(sigma), replace(self.prior, scale=float(s), follows_noise=False))

    def uncertain_scales(self, at: Scales) -> dict[str, Any]:
        """The values of whichever of σ, s and λ are not one known number, by name."""
        found = {}
        if self.noise_sd is None:
            found["noise_sd"] = at.sigma
        if self.prior.has_one_sd and self.prior_sd is None:
            found["prior_sd"] = at.s
        if self.prior.has_one_sd and self.penalty is None:
            found["penalty"] = at.penalty
        return found

    @property
    def noise_sd(self) -> float | None:
        """σ, or None if it is unknown."""
        return None if isinstance(self.noise, ScalePrior) else self.noise

    @property
    def prior_sd(self) -> float | None:
        """s, or None unless it is one known number."""
        s = self.prior.scale
        if isinstance(s, ScalePrior) or self.prior.follows_noise or not self.prior.has_one_sd:
            return None
        return s

    @property
    def penalty(self) -> float | None:
        """λ = σ²/s², or None unless it is one known number."""
        s = self.prior.scale
        if isinstance(s, ScalePrior) or not self.prior.isotropic:
            return None
        if self.prior.is_flat or self.prior.follows_noise:
            return s**-2
        if self.noise_sd is None:
            return None
        return self.scales.penalty

    @property
    def l1_penalty(self) -> float | None:
        """The lasso's penalty on ‖w‖₁, or None unless the prior is Laplace."""
        return self.scales.l1_penalty if self.laplace else None

    def describe(self, *, values: bool = True) -> str:
        """The model in words and symbols. `values` adds those of σ, s and λ."""
        stated = {
            "σ": self.noise,
            "s": self.unknown.get("prior_sd", self.prior_sd),
            "λ": self.penalty,
        }
        parts = []
        for symbol, scale in stated.items():
            if isinstance(scale, ScalePrior):
                variable = {"sd": symbol, "variance": f"{symbol}²", "precision": f"1/{symbol}²"}
                parts.append(f"{variable[scale.on]} ~ {scale.written}")
            elif scale and values:
                parts.append(f"{symbol} = {scale:.6g}")
        text = f"The noise is N(0, σ²), and {self.prior.describe()}"
        if parts:
            text += f", with {', '.join(parts)}"
        return f"{text}."
