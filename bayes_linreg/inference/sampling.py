"""Draws by PyMC's own NUTS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from arviz_base import convert_to_datatree
from pymc.step_methods.hmc.quadpotential import QuadPotentialFull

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
    starts = [
        surface.point(centre + 2 * z @ spread) for z in rng.normal(size=(chains, len(centre)))
    ]

    def tell(trace: Any, draw: Any) -> None:
        if draw.draw_idx % 100 == 0:
            done = (draw.chain + draw.draw_idx / (tune + draws)) / chains
            progress(f"Sampling chain {draw.chain + 1} of {chains}: {done:.0%}")

    progress("Compiling the gradient")
    step = pm.NUTS(
        model=surface.model,
        potential=QuadPotentialFull(spread.T @ spread),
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
    parts = [posterior[name].values for name in ("intercept", "w") if name in posterior]
    return tree, np.concatenate([part.reshape(chains, draws, -1) for part in parts], axis=-1)
