"""What the posterior says about new rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayes_linreg.data.validation import Array, fraction
from bayes_linreg.display import Result, Table


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """For each new row x: the mean xᵀm, and the sd √(xᵀSx) of the function's value there."""

    mean: Array
    function_sd: Array
    noise_sd: float

    @property
    def sd(self) -> Array:
        """The sd of a new observation, √(xᵀSx + σ²)."""
        return np.hypot(self.function_sd, self.noise_sd)

    def interval(self, probability: float = 0.95, *, noise: bool = True) -> tuple[Array, Array]:
        """Lower and upper ends for a new observation or, with `noise=False`, for the function."""
        return normal_interval(self.mean, self.sd if noise else self.function_sd, probability)

    def table(self) -> Table:
        return Table({"mean": self.mean, "function sd": self.function_sd, "sd with noise": self.sd})


def normal_interval(mean: Array, sd: Array, probability: float) -> tuple[Array, Array]:
    reach = sd * ndtri((1 + fraction(probability, "probability")) / 2)
    return mean - reach, mean + reach
