"""PyMC models for which `samplers` has a sampler of its own."""

import numpy as np
import pymc as pm


def student_line():
    """The model of `samplers.student_line`, whose a and b have a correlation of −0.96."""
    x = np.arange(10.0, 31)
    y = 0.5 * x + np.random.default_rng(0).normal(size=len(x))
    with pm.Model() as model:
        a = pm.StudentT("a", nu=3, sigma=10)
        b = pm.StudentT("b", nu=3, sigma=10)
        pm.Normal("y", a + b * x, pm.HalfNormal("s", 5), observed=y)
    return model, x, y


def crossed_effects(*sizes, rows):
    """The model of `samplers.multilevel_gibbs` with a = 3 and b = 2, for up to three factors."""
    rng = np.random.default_rng(0)
    groups = [rng.permutation(rows) % size for size in sizes]
    designs = [np.eye(size)[group] for size, group in zip(sizes, groups, strict=True)]
    y = sum(Z @ rng.normal(size=Z.shape[1]) for Z in designs) + rng.normal(size=rows)
    with pm.Model() as model:
        mean = 0
        for name, size, group in zip("uvw", sizes, groups, strict=False):
            variance = pm.InverseGamma(f"{name}_variance", 3, 2)
            mean += pm.Normal(name, 0, variance**0.5, shape=size)[group]
        pm.Normal("y", mean, pm.InverseGamma("variance", 3, 2) ** 0.5, observed=y)
    return model, designs, y
