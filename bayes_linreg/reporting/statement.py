"""A fit's model written out for a reader: as maths, and as plain PyMC with the same posterior."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bayes_linreg.assumptions import GaussianPrior, LaplacePrior, Prior, Scale
from bayes_linreg.data.validation import Array
from bayes_linreg.fitting.result import Fit
from bayes_linreg.priors import ScalePrior


class MathsLine(NamedTuple):
    formula: str
    meaning: str


@dataclass
class PymcScript:
    """The parts of a script, as lines of Python."""

    setup: list[str]  # before the model
    variables: list[str]  # inside `with pm.Model()`
    mean_terms: list[str] = field(default_factory=list)  # which sum to the mean of y


def as_maths(fit: Fit) -> list[MathsLine]:
    """Return each line of the model, and what it says in words."""
    data = fit.data
    prior = fit.assumptions.prior
    mean = "b + xᵢᵀw" if data.intercept else "xᵢᵀw"
    variance = "σ²"
    meaning = f"row i of {data.target} is a weighted sum, plus noise"
    if data.row_weights is not None:
        variance = "σ²/vᵢ"
        meaning += "; vᵢ is the row's weight"

    lines = [MathsLine(f"yᵢ ~ N({mean}, {variance})", meaning), _prior_line(prior, data.intercept)]
    if data.intercept and prior.flat[0]:
        lines.append(MathsLine("p(b) ∝ 1", "the intercept's prior is flat"))
    lines.append(MathsLine(_scale_formula("σ", fit.assumptions.noise), "the sd of the noise"))
    if fit.prior_sd or isinstance(prior.scale, ScalePrior):
        lines.append(MathsLine(_scale_formula("s", prior.scale), "the sd of the prior"))
    elif fit.penalty:
        lines.append(MathsLine(f"λ = {fit.penalty:.4g}", "the ridge penalty"))
    return lines


def _prior_line(prior: Prior, intercept: bool) -> MathsLine:
    if not isinstance(prior, GaussianPrior):
        return MathsLine("wⱼ ~ Laplace(0, s/√2)", "each weight is probably near 0, with sd s")
    if prior.flat.all():
        return MathsLine("p(w) ∝ 1", "the weights' prior is flat")
    if prior.weak:
        formula = "wⱼ ~ N(0, (2.5·sd(y)/sd(xⱼ))²)"
        return MathsLine(formula, "a wide prior that does not depend on units")
    variance = "σ²/λ" if prior.follows_noise else "s²"
    if prior.isotropic and not prior.mean.any():
        formula = f"wⱼ ~ N(0, {variance})"
        return MathsLine(formula, "the prior: each weight is probably near 0")

    if prior.isotropic:
        covariance = f"{variance}·I"
    elif prior.follows_noise or prior.precision is not None:
        covariance = "σ²Λ⁻¹"
    else:
        covariance = "S₀"
    weights = "(b, w)" if intercept and not prior.flat[0] else "w"
    formula = f"{weights} ~ N(m₀, {covariance})"
    return MathsLine(formula, "the prior that was given; its numbers are in the code below")


def _scale_formula(symbol: str, scale: Scale) -> str:
    if not isinstance(scale, ScalePrior):
        return f"{symbol} = {scale:.4g}"
    if scale.family == "Jeffreys":
        return f"p({symbol}) ∝ 1/{symbol}"
    variable = {"sd": symbol, "variance": f"{symbol}²", "precision": f"1/{symbol}²"}[scale.on]
    return f"{variable} ~ {scale.written}"


def as_pymc(fit: Fit, reading: str) -> str:
    """Return a script. `reading` is an expression for the Dataset, which supplies only X and y."""
    data = fit.data
    prior = fit.assumptions.prior
    script = PymcScript(["X, y = data.X, data.y"], _scale_code("sigma", fit.assumptions.noise))
    flat = prior.flat
    if data.intercept and flat[0]:
        script.variables.append('intercept = pm.Flat("intercept")')
        script.mean_terms.append("intercept")
        flat = flat[1:]
    elif data.intercept:
        script.setup.append("X = np.column_stack([np.ones(len(y)), X])  # w[0] is the intercept")

    if flat.any() and not flat.all():
        script.setup.append(f"flat = np.isin(range({len(flat)}), {np.flatnonzero(flat).tolist()})")
        script.variables.append(f'w_flat = pm.Flat("w_flat", shape={flat.sum()})')
        script.variables += _weights_code(prior)
        script.mean_terms += ["X[:, flat] @ w_flat", "X[:, ~flat] @ w"]
    elif len(flat):
        script.variables += _weights_code(prior)
        script.mean_terms.append("X @ w")
    mean = " + ".join(script.mean_terms)
    sd = "sigma" if data.row_weights is None else "sigma / np.sqrt(data.row_weights)"
    script.variables.append(f'pm.Normal("y", mu={mean}, sigma={sd}, observed=y)')

    lines = ["import pymc as pm", "import bayes_linreg as blr", "", f"data = {reading}"]
    if any("np." in line for line in script.setup + script.variables):
        lines.insert(0, "import numpy as np")
    lines += [*script.setup, "", "with pm.Model() as model:"]
    lines += [f"    {line}" for line in script.variables]
    lines += ["", "draws = pm.sample(model=model)"]
    return "\n".join(lines)


def _weights_code(prior: Prior) -> list[str]:
    """Return lines that declare w: the weights that are not flat, or all of them if all are."""
    if prior.flat.all():
        return ['w = pm.Flat("w", shape=X.shape[1])']
    if isinstance(prior, LaplacePrior):
        return [f'w = pm.Laplace("w", mu=0, b={prior.b:.8g}, shape=X.shape[1])']
    assert isinstance(prior, GaussianPrior)

    mean = prior.mean[~prior.flat]
    mu = _array(mean) if mean.any() else "0"
    shape = f"shape={len(mean)}"
    declare_s = _scale_code("s", prior.scale)
    if prior.follows_noise:
        declare_s = [f"s = {prior.scale:.8g} * sigma"]

    if prior.precision is not None and prior.nullity:
        values, vectors = np.linalg.eigh(prior.precision)
        root = (vectors * np.sqrt(values.clip(0))).T[prior.nullity :]
        return [
            *declare_s,
            f"P = {_array(root)}  # the prior says only that P(w - mean) is N(0, s²I)",
            f'w = pm.Flat("w", {shape})',
            f'pm.Normal("prior", mu=P @ (w - {mu}), sigma=s, observed=np.zeros(len(P)))',
        ]
    if prior.precision is not None:
        tau = f"{_array(prior.precision)} / s**2"
        return [*declare_s, f'w = pm.MvNormal("w", mu={_array(mean)}, tau={tau})']
    if prior.cov is not None:
        cov = f"s**2 * {_array(prior.cov)}"
        return [*declare_s, f'w = pm.MvNormal("w", mu={_array(mean)}, cov={cov})']
    if prior.sds is None:
        return [*declare_s, f'w = pm.Normal("w", mu={mu}, sigma=s, {shape})']
    sds = _array(np.array([float(f"{sd:.8g}") for sd in prior.sds]))
    if prior.scale == 1 and not prior.follows_noise:
        return [f'w = pm.Normal("w", mu={mu}, sigma={sds}, {shape})']
    return [*declare_s, f'w = pm.Normal("w", mu={mu}, sigma=s * {sds}, {shape})']


def _scale_code(name: str, scale: Scale) -> list[str]:
    """Return a line that declares an sd, as a number or as a variable with its prior."""
    if not isinstance(scale, ScalePrior):
        return [f"{name} = {scale:.8g}"]
    if scale.family == "Jeffreys":
        return [f'{name} = pm.Deterministic("{name}", pm.math.exp(pm.Flat("log_{name}")))']
    keywords = "".join(f", {key}={value:.8g}" for key, value in scale.parameters.items())
    if scale.on == "sd":
        return [f'{name} = pm.{scale.family}("{name}"{keywords})']
    variable = f'pm.{scale.family}("{name}_{scale.on}"{keywords})'
    return [f'{name} = pm.Deterministic("{name}", {variable} ** {1 / scale.power})']


def _array(values: Array) -> str:
    return f"np.array({values.tolist()})"
