"""The worked answers that the assignment's hidden tests use."""

from pathlib import Path

import bayes_linreg as blr

_DATA = blr.read_table(Path(__file__).parent / "source/ridge/stackloss.csv", "loss")


@blr.exercise(
    tolerance=0.001,
    hint="Centre the columns and the loss, and then use your posterior_mean.",
    mistakes={
        "That is the least-squares slope. The prior has had no effect.": (
            blr.maximum_likelihood(_DATA).weights[1]
        )
    },
)
def air_flow_slope():
    return blr.posterior(_DATA, noise_sd=3, prior_sd=0.2).mean[1]
