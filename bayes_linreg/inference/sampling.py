"""Draws by PyMC's own NUTS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from arviz_base import convert_to_datatree
from pymc.step_methods.hmc.quadpotential import QuadPotentialDiag, QuadPotentialFull

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.inference.surface import Surface


class Settings(NamedTuple):
    draws: int
    tune: int
    chains: int
    seed: int


def sample(
    surface: Surface,
    centre: Array,
    spread: Array,
    settings: Settings,
    compiled: Any,
    progress: Callable[[str], None],
) -> tuple[Any, Array]:
    """A DataTree, and the weights as chain × draw × weight.

    `centre` and `spread` come from the model itself. They start the chains and shape the steps,
    which leaves only the step size to tune, and cannot change what NUTS converges to.
    """
    draws, tune, chains, seed = settings
    rng = np.random.default_rng(seed)
    starts = [_start(surface, centre, spread, rng) for _ in range(chains)]

    def tell(trace: Any, draw: Any) -> None:
        if draw.draw_idx % 100 == 0:
            done = (draw.chain + draw.draw_idx / (tune + draws)) / chains
            progress(f"Sampling chain {draw.chain + 1} of {chains}: {done:.0%}")

    progress("Compiling the gradient")
    step = pm.NUTS(
        model=surface.model,
        potential=_metric(spread.T @ spread),
        step_scale=1.0,
        max_treedepth=6,  # a round posterior needs 3 or 4; deeper trees only delay bad news
        early_max_treedepth=6,
        initial_point=starts[0],
        compile_kwargs={"mode": compiled},
    )
    try:
        # In this process: chains are too short to repay spawning, and none can be left behind.
        result = pm.sample(
            draws,
            tune=tune,
            chains=chains,
            cores=1,
            step=step,
            nuts_sampler="pymc",
            initvals=starts,
            random_seed=rng,
            callback=tell,
            progressbar=False,
            compute_convergence_checks=False,
            model=surface.model,
        )
    except pm.exceptions.SamplingError as error:
        raise InputError(
            "NUTS cannot start, because the model's log density or gradient is not finite near "
            "its mode. See that noise_sd and prior_sd suit the units of the data."
        ) from error
    tree = convert_to_datatree(result)
    posterior = tree["posterior"]
    if (posterior.sizes["chain"], posterior.sizes["draw"]) != (chains, draws):
        raise KeyboardInterrupt  # PyMC caught one, and kept what it had
    parts = [np.asarray(posterior[name]) for name in ("intercept", "w") if name in posterior]
    return tree, np.concatenate([part.reshape(chains, draws, -1) for part in parts], axis=-1)


def _metric(cov: Array) -> Any:
    """The inverse mass matrix. A whitened model's is diagonal, which is cheaper to apply."""
    sd = np.sqrt(np.diag(cov))
    if np.allclose(cov / sd / sd[:, None], np.eye(len(sd)), atol=1e-4):
        return QuadPotentialDiag(sd**2)
    return QuadPotentialFull(cov)


def _start(
    surface: Surface, centre: Array, spread: Array, rng: np.random.Generator
) -> dict[str, Any]:
    """Twice as far out as a draw, so that R-hat can tell if the chains fail to meet."""
    z = 2 * rng.normal(size=len(centre))
    step, lowest = z @ spread, surface.logp(centre) - 100 - 10 * z @ z
    # If the model is far from Gaussian, its curvature can point over a cliff.
    for _ in range(100):
        if surface.logp(centre + step) >= lowest:
            break
        step = step / 16
    return surface.point(centre + step)
