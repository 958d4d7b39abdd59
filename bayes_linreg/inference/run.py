"""Run a PyMC model: find its mode, evaluate its log density at scattered points, and sample it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from arviz_base import convert_to_datatree
from pymc.step_methods.hmc import quadpotential
from pytensor.compile.mode import Mode
from pytensor.graph.replace import vectorize_graph

from bayes_linreg.data.validation import Array, whole
from bayes_linreg.errors import InputError
from bayes_linreg.inference.candidate import Candidate, Draws, FoundMode
from bayes_linreg.inference.density import LogDensity, Point
from bayes_linreg.inference.mode import Approximation, climb, find_mode, given_scales, inverse_root
from bayes_linreg.inference.variables import ModelVariables, evaluator, size_of

# In posterior sds. Where many rows outweigh the prior, its errors show only far out.
DISTANCES = np.repeat([1, 3, 30], 4)
LARGEST_KEPT = 1000  # values a draw: a larger Deterministic, such as every row's mean, is left out
UNCORRELATED = 1e-4  # correlations this small make no difference to the sampler's speed

ModeFinder = Callable[[LogDensity], tuple[FoundMode, Approximation]]
Progress = Callable[[str], None]


class Settings(NamedTuple):
    """How long NUTS runs, and from which seed."""

    draws: int
    tune: int
    chains: int
    seed: int

    @classmethod
    def of(cls, draws: object, tune: object, chains: object, seed: object) -> Settings:
        """The settings from a user's arguments, which are validated here."""
        return cls(
            draws=whole(draws, "draws", least=1),
            tune=whole(tune, "tune", least=0),
            chains=whole(chains, "chains", least=1),
            seed=whole(seed, "seed", least=0),
        )

    @property
    def iterations(self) -> int:
        """The number of iterations in all the chains, with their tuning."""
        return self.chains * (self.tune + self.draws)


def silent(stage: str) -> None:
    """Report no progress."""


def run(
    variables: ModelVariables,
    settings: Settings | None,
    mode_finder: ModeFinder | None = find_mode,
    *,
    whitened: bool = False,
    compiled: Mode | None = None,
    progress: Progress = silent,
) -> Candidate:
    """A model's mode, log density and draws. Call it in `running_pymc`, which yields `compiled`.

    Without `settings` there are no draws, and without `mode_finder` no mode. `whitened` says
    that the model's transforms make its posterior close to Gaussian even if it has no mode.
    """
    progress("Finding the MAP")
    density = LogDensity(variables)
    if mode_finder:
        mode, near = mode_finder(density)
    else:
        mode = None
        near = given_scales(density)

    target = density
    at_peak = mode is not None
    if variables.scales and (mode or whitened):
        # NUTS sees the transforms' Jacobians too, and they move the peak.
        target = LogDensity(variables, jacobian=True)
        peak, at_peak = climb(target, near.centre)
        if at_peak:
            root, _ = inverse_root(target.curvature(peak))
            near = Approximation(peak, root)

    values = density.at(_scattered(density, near, settings.seed if settings else 0))
    if settings is None:
        return Candidate(mode, values)
    tuning = _fixed_tuning(near, variables) if at_peak else _adaptive_tuning(near)
    draws = _sample(target, near, tuning, settings, compiled, progress)
    return Candidate(mode, values, draws)


def _scattered(density: LogDensity, near: Approximation, seed: int) -> Array:
    """The centre, points at each distance from it, the origin, and twice the centre."""
    centre = near.centre
    z = np.random.default_rng(seed).normal(size=(len(DISTANCES), len(centre)))
    steps = np.vstack([0 * centre, z @ near.root * DISTANCES[:, None], -centre, centre])
    # A scale's entry is usually its logarithm, so a step of at most 2 already goes far.
    is_scale = density.is_scale()
    steps[:, is_scale] = 2 * np.tanh(steps[:, is_scale] / 2)
    return centre + steps


def _sample(
    density: LogDensity,
    near: Approximation,
    tuning: dict[str, Any],
    settings: Settings,
    compiled: Mode | None,
    progress: Progress,
) -> Draws:
    """Draw by PyMC's own NUTS. The starts and the tuning cannot change what it converges to."""
    model = density.model
    rng = np.random.default_rng(settings.seed)
    starts = [_start(density, near, rng) for _ in range(settings.chains)]
    untransformed = evaluator(model, model.free_RVs)
    initvals = [dict(zip(model.free_RVs, untransformed(start), strict=True)) for start in starts]
    shapes = density.variables.shapes
    small = [named for named in model.deterministics if size_of(shapes, [named]) <= LARGEST_KEPT]
    stored = [*model.free_RVs, *small]

    def tell(trace: object, draw: pm.sampling.parallel.Draw) -> None:
        if draw.draw_idx % 100 == 0:
            of_chain = draw.draw_idx / (settings.tune + settings.draws)
            done = (draw.chain + of_chain) / settings.chains
            progress(f"Sampling chain {draw.chain + 1} of {settings.chains}: {done:.0%}")

    progress("Compiling the gradient")
    step = pm.NUTS(
        model=model, initial_point=starts[0], compile_kwargs={"mode": compiled}, **tuning
    )
    try:
        result = pm.sample(
            settings.draws,
            tune=settings.tune,
            chains=settings.chains,
            cores=1,  # the chains are too short to repay new processes, and none is left behind
            step=step,
            nuts_sampler="pymc",
            initvals=initvals,
            var_names=[variable.name for variable in stored],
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
    sizes = tree["posterior"].sizes
    if sizes["chain"] != settings.chains or sizes["draw"] != settings.draws:
        raise KeyboardInterrupt  # PyMC caught one, and kept what it had
    return _draws_in(tree, density.variables, stored)


def _fixed_tuning(near: Approximation, variables: ModelVariables) -> dict[str, Any]:
    """Options for NUTS that trust the approximation's shape, and tune only the step size."""
    cov = near.root.T @ near.root
    sd = np.sqrt(np.diag(cov))
    if np.allclose(cov / sd / sd[:, None], np.eye(len(sd)), atol=UNCORRELATED):
        potential = quadpotential.QuadPotentialDiag(sd**2)  # cheaper to apply
    else:
        potential = quadpotential.QuadPotentialFull(cov)
    return {
        "potential": potential,
        "step_scale": 1.0,
        # The posterior narrows where a scale is small, which takes shorter steps.
        "target_accept": 0.95 if variables.scales else 0.8,
        # A round posterior needs a depth of 3 or 4. The limit keeps a hopeless run short.
        "max_treedepth": 6,
        "early_max_treedepth": 6,
    }


def _adaptive_tuning(near: Approximation) -> dict[str, Any]:
    """Options for NUTS to tune a diagonal mass matrix, as `pm.sample` would."""
    sd = np.sqrt(np.diag(near.root.T @ near.root))
    potential = quadpotential.QuadPotentialDiagAdapt(len(sd), near.centre, sd**2, initial_weight=10)
    return {"potential": potential}


def _start(density: LogDensity, near: Approximation, rng: np.random.Generator) -> Point:
    """A point twice as far out as a draw, so that R-hat can tell if the chains fail to meet."""
    z = 2 * rng.normal(size=len(near.centre))
    step = z @ near.root
    # A Gaussian's log density falls by z·z/2. A far greater fall means that the step has left the
    # posterior altogether, so it is shortened.
    lowest = density.logp(near.centre) - 100 - 10 * z @ z
    for _ in range(100):
        if density.logp(near.centre + step) >= lowest:
            break
        step = step / 16
    return density.point(near.centre + step)


def _draws_in(
    tree: xr.DataTree, variables: ModelVariables, stored: list[pt.TensorVariable]
) -> Draws:
    """The draws of the weights and the scales, from those of the model's own variables."""
    drawn = {variable: pt.constant(tree["posterior"][variable.name].values) for variable in stored}
    outputs = vectorize_graph([variables.weights, *variables.scales.values()], drawn)
    weights, *scales = pytensor.function([], outputs)()
    if weights.ndim == 1:  # the model has no Gaussian weights at all
        weights = np.empty((*scales[0].shape, 0))
    return Draws(
        weights=weights,
        scales=dict(zip(variables.scales, scales, strict=True)),
        divergences=int(tree["sample_stats"]["diverging"].sum()),
        tree=tree,
    )
