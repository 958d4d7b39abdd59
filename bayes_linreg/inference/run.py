"""Run a PyMC model: its mode, its log density at scattered points, and its draws."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from arviz_base import convert_to_datatree
from pymc.step_methods.hmc import quadpotential
from pytensor.graph.replace import vectorize_graph

from bayes_linreg.data.validation import Array, whole
from bayes_linreg.errors import InputError
from bayes_linreg.inference.candidate import Candidate, Draws, FoundMode
from bayes_linreg.inference.density import LogDensity
from bayes_linreg.inference.mode import Approximation, climb, find_mode, given_scales, inverse_root
from bayes_linreg.inference.variables import ModelVariables, evaluator, size_of

# In posterior sds. Where many rows outweigh the prior, its errors show only far out.
DISTANCES = np.repeat([1, 3, 30], 4)
ModeFinder = Callable[[LogDensity], tuple[FoundMode, Approximation]]


def run(
    unknowns: ModelVariables,
    settings: Settings | None,
    mode_finder: ModeFinder | None = find_mode,
    *,
    whitened: bool = False,
    compiled: Any = None,
    progress: Callable[[str], Any] = lambda stage: None,
) -> Candidate:
    """Call it inside `running_pymc`, which yields `compiled`.

    Without `settings` there are no draws, and without `mode_finder` no mode. `whitened` says
    that the model's transforms make its posterior close to Gaussian even if it has no mode.
    """
    progress("Finding the MAP")
    density = LogDensity(unknowns)
    mode, near = mode_finder(density) if mode_finder else (None, given_scales(density))
    target, adapt = density, mode is None
    if unknowns.scales and (mode or whitened):
        # NUTS sees the transforms' Jacobians too, and they move the peak.
        target = LogDensity(unknowns, jacobian=True)
        peak, reached = climb(target, near.centre)
        if reached:
            near = Approximation(peak, inverse_root(target.curvature(peak))[0])
        adapt = not reached
    values = density.at(_scattered(density, near, settings.seed if settings else 0))
    draws = sample(target, near, adapt, settings, compiled, progress) if settings else None
    return Candidate(mode, values, draws)


def _scattered(density: LogDensity, near: Approximation, seed: int) -> Array:
    centre, is_scale = near.centre, density.is_scale()
    steps = np.random.default_rng(seed).normal(size=(len(DISTANCES), len(centre))) @ near.root
    steps = np.vstack([0 * centre, steps * DISTANCES[:, None], -centre, centre])
    # A scale's entry is usually its logarithm, so a short step already goes far.
    steps[:, is_scale] = 2 * np.tanh(steps[:, is_scale] / 2)
    return centre + steps


# Draws by PyMC's own NUTS.

LARGEST_KEPT = 1000  # values a draw: a larger Deterministic, such as every row's mean, is left out


class Settings(NamedTuple):
    draws: int
    tune: int
    chains: int
    seed: int

    @classmethod
    def of(cls, draws: Any, tune: Any, chains: Any, seed: Any) -> Settings:
        return cls(*map(whole, (draws, tune, chains, seed), cls._fields, (1, 0, 1, 0)))


def sample(
    density: LogDensity,
    near: Approximation,
    adapt: bool,
    settings: Settings,
    compiled: Any,
    progress: Callable[[str], None],
) -> Draws:
    """`near` starts the chains and shapes the steps, which cannot change what NUTS converges to.

    With `adapt`, NUTS tunes a diagonal mass matrix as `pm.sample` would. Otherwise `near` is
    trusted, and only the step size is tuned.
    """
    draws, tune, chains, seed = settings
    model, rng = density.model, np.random.default_rng(seed)
    starts = [_start(density, near, rng) for _ in range(chains)]

    def tell(trace: Any, draw: Any) -> None:
        if draw.draw_idx % 100 == 0:
            done = (draw.chain + draw.draw_idx / (tune + draws)) / chains
            progress(f"Sampling chain {draw.chain + 1} of {chains}: {done:.0%}")

    progress("Compiling the gradient")
    step = pm.NUTS(
        model=model,
        initial_point=starts[0],
        compile_kwargs={"mode": compiled},
        **_tuning(near, adapt, bool(density.unknowns.scales)),
    )
    shapes, untransformed = density.unknowns.shapes, evaluator(model, model.free_RVs)
    kept = [named for named in model.deterministics if size_of(shapes, [named]) <= LARGEST_KEPT]
    try:
        # In this process: chains are too short to repay spawning, and none can be left behind.
        result = pm.sample(
            draws,
            tune=tune,
            chains=chains,
            cores=1,
            step=step,
            nuts_sampler="pymc",
            initvals=[
                dict(zip(model.free_RVs, untransformed(start), strict=True)) for start in starts
            ],
            var_names=[variable.name for variable in (*model.free_RVs, *kept)],
            random_seed=rng,
            callback=tell,
            progressbar=False,
            compute_convergence_checks=False,
            model=model,
        )
    except pm.exceptions.SamplingError as error:
        raise InputError(
            "NUTS cannot start, because the model's log density or gradient is not finite near "
            "its mode. See that noise_sd and prior_sd suit the units of the data."
        ) from error
    tree = convert_to_datatree(result)
    if (tree["posterior"].sizes["chain"], tree["posterior"].sizes["draw"]) != (chains, draws):
        raise KeyboardInterrupt  # PyMC caught one, and kept what it had
    divergences = int(tree["sample_stats"]["diverging"].sum())
    return Draws(*_read(density.unknowns, tree["posterior"], kept), divergences, tree)


def _tuning(near: Approximation, adapt: bool, has_scales: bool) -> dict[str, Any]:
    cov = near.root.T @ near.root
    sd = np.sqrt(np.diag(cov))
    if adapt:
        return {"potential": quadpotential.QuadPotentialDiagAdapt(len(sd), near.centre, sd**2, 10)}
    if np.allclose(cov / sd / sd[:, None], np.eye(len(sd)), atol=1e-4):  # cheaper to apply
        potential = quadpotential.QuadPotentialDiag(sd**2)
    else:
        potential = quadpotential.QuadPotentialFull(cov)
    return {
        "potential": potential,
        "step_scale": 1.0,
        # The posterior narrows where a scale is small, which takes shorter steps.
        "target_accept": 0.95 if has_scales else 0.8,
        # A round posterior needs a depth of 3 or 4. The limit keeps a hopeless run short.
        "max_treedepth": 6,
        "early_max_treedepth": 6,
    }


def _start(density: LogDensity, near: Approximation, rng: np.random.Generator) -> dict[str, Any]:
    """Twice as far out as a draw, so that R-hat can tell if the chains fail to meet."""
    z = 2 * rng.normal(size=len(near.centre))
    step, lowest = z @ near.root, density.logp(near.centre) - 100 - 10 * z @ z
    # If the model is far from Gaussian, such a step can leave the posterior altogether.
    for _ in range(100):
        if density.logp(near.centre + step) >= lowest:
            break
        step = step / 16
    return density.point(near.centre + step)


def _read(
    unknowns: ModelVariables, posterior: Any, kept: list[Any]
) -> tuple[Array, dict[str, Array]]:
    """The weights and the scales, from the draws of the model's own variables."""
    drawn = {v: pt.constant(posterior[v.name].values) for v in (*unknowns.model.free_RVs, *kept)}
    outputs = vectorize_graph([unknowns.weights, *unknowns.scales.values()], drawn)
    weights, *scales = pytensor.function([], outputs)()
    if weights.ndim == 1:  # a model may have no Gaussian weights at all
        weights = np.empty((*scales[0].shape, 0))
    return weights, dict(zip(unknowns.scales, scales, strict=True))
