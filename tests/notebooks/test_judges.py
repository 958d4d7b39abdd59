"""A right model is correct in any style, and a wrong one is told what differs."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

from bayes_linreg.course import data_file, mark

pytestmark = pytest.mark.pymc


def centred(mean, sd):
    return pm.Normal("w", mean, sd, shape=3)


def non_centred(mean, sd):
    return pm.Deterministic("w", mean + sd * pm.Normal("z", 0, 1, shape=3))


def unnamed(mean, sd):
    return mean + sd * pm.Normal("z", 0, 1, shape=3)


def with_dims(mean, sd):
    pm.modelcontext(None).add_coord("column", ["a", "b", "c"])
    return pm.Normal("beta", mean, tau=1 / sd**2, dims="column")


def one_by_one(mean, sd):
    means = np.broadcast_to(mean, 3)
    return pm.math.stack([pm.Normal(f"b{j}", means[j], sd) for j in (2, 1, 0)][::-1])


def multivariate(mean, sd):
    return pm.MvNormal("coefficients", mean * np.ones(3), cov=sd**2 * np.eye(3))


STYLES = [centred, non_centred, unnamed, with_dims, one_by_one, multivariate]


def same(value):
    return value


def square(value):
    return value**2


def around(weights=centred, sd=same, noise=same, mean=same, observed=same, likelihood=pm.Normal):
    def model_around(X, y, noise_sd, prior_sd, w0):
        with pm.Model() as model:
            mu = pm.Deterministic("mu", pm.Data("X", X) @ weights(mean(w0), sd(prior_sd)))
            likelihood("obs", mu, noise(noise_sd), observed=observed(y))
        return model

    return model_around


def laplace(mean, b):
    return pm.Laplace("beta", mean, b, shape=3)


def scaled_laplace(mean, b):
    return b * pm.Laplace("z", mean, 1, shape=3)


def named_laplace(mean, b):
    return pm.Deterministic("w", scaled_laplace(mean, b))


def potential_laplace(mean, b):
    w = pm.Flat("w", shape=3)
    pm.Potential("penalty", -abs(w).sum() / b)
    return w


def lasso(weights=laplace, scale=same):
    def lasso_model(X, y, noise_sd, tau):
        with pm.Model() as model:
            pm.Normal("y", X @ weights(0, scale(2 * noise_sd**2 / tau)), noise_sd, observed=y)
        return model

    return lasso_model


def potential_normal(mean, sd):
    w = pm.Flat("w", shape=3)
    pm.Potential("prior", pm.logp(pm.Normal.dist(mean, sd), w))
    return w


def intercept(weights=centred, declare=pm.Flat):
    def model_with_intercept(X, y, noise_sd, prior_sd):
        with pm.Model() as model:
            pm.Normal("y", declare("intercept") + X @ weights(0, prior_sd), noise_sd, observed=y)
        return model

    return model_with_intercept


def variance_prior(a0, b0):
    return pm.math.sqrt(pm.InverseGamma("v", a0, b0))


def precision_prior(a0, b0):
    return pm.Deterministic("sigma", pm.Gamma("precision", a0, b0) ** -0.5)


def conjugate(weights=centred, noise=variance_prior, root=np.sqrt):
    def conjugate_model(X, y, penalty, a0, b0):
        with pm.Model() as model:
            sigma = noise(a0, b0)
            pm.Normal("y", X @ weights(0, sigma / root(penalty)), sigma, observed=y)
        return model

    return conjugate_model


def hierarchical(weights=centred, hyperprior=pm.HalfNormal, sd=same):
    def hierarchical_model(X, y, noise_scale, prior_scale):
        with pm.Model() as model:
            s = hyperprior("spread", prior_scale)
            noise = pm.HalfNormal("noise", noise_scale)
            pm.Normal("y", X @ weights(0, sd(s)), noise, observed=y)
        return model

    return hierarchical_model


def vector_of_sds(scale):
    return pm.HalfNormal("sigma", scale, shape=2)


def separate_sds(scale):
    second = pm.HalfNormal("second", scale)
    return pm.math.stack([pm.HalfNormal("first", scale), second])


def two_noises(weights=centred, sds=vector_of_sds, prior_sd=2, scale=5, rows=same):
    def two_noise_model(X, y, group):
        with pm.Model() as model:
            pm.Normal("y", X @ weights(0, prior_sd), sds(scale)[rows(group)], observed=y)
        return model

    return two_noise_model


def schools(mean_sd=5, hyperprior=pm.HalfCauchy, noise=same):
    def non_centred_schools(effects, errors):
        with pm.Model() as model:
            offsets = pm.Normal("eta", 0, 1, shape=len(effects))
            theta = offsets * hyperprior("spread", 5) + pm.Normal("average", 0, mean_sd)
            pm.Normal("y", theta, noise(errors), observed=effects)
        return model

    return non_centred_schools


def slopes(spread=same):
    def varying_slopes_model(x, y, group, noise_sd):
        with pm.Model() as model:
            offsets = spread(pm.HalfNormal("spread", 2)) * pm.Normal("raw", shape=len(set(group)))
            pm.Normal("y", (pm.Normal("average", 0, 4) - offsets)[group] * x, noise_sd, observed=y)
        return model

    return varying_slopes_model


def brains(mean=-2, sd=1, slope_sd=1, noise_mean=1, log=np.log10):
    def brain_model():
        mammals = pd.read_csv(data_file("msleep.csv")).dropna(subset="brainwt")
        body, brain = log(mammals[["bodywt", "brainwt"]].to_numpy().T)
        with pm.Model() as model:
            line = pm.Normal("a", mean, sd) + pm.Normal("b", 0, slope_sd) * body
            pm.Normal("y", line, pm.Exponential("noise", 1 / noise_mean), observed=brain)
        return model

    return brain_model


RIGHT = {
    **{f"around, {style.__name__}": around(style) for style in STYLES},
    **{f"hierarchical, {style.__name__}": hierarchical(style) for style in STYLES[1:4]},
    "around, as a Potential": around(potential_normal),
    "lasso, another name": lasso(),
    "lasso, scaled": lasso(scaled_laplace),
    "lasso, scaled and named": lasso(named_laplace),
    "lasso, as a Potential": lasso(potential_laplace),
    "intercept, unnamed": intercept(unnamed),
    "intercept, as a Potential": intercept(potential_normal),
    "intercept, rescaled": intercept(declare=lambda name: pm.Deterministic(name, 9 * pm.Flat("u"))),
    "conjugate, non-centred": conjugate(non_centred),
    "conjugate, by the precision": conjugate(noise=precision_prior),
    "two noises, non-centred": two_noises(non_centred, separate_sds),
    "schools, other names": schools(),
    "slopes, other names and sign": slopes(),
    "brains, other priors": brains(),
}

SLIPS = {
    "a variance for s": (around(sd=square), "prior has sd 4 where 2 was meant: that is its square"),
    "the same, non-centred": (around(non_centred, sd=square), "prior has sd 4 where 2"),
    "the same, unnamed": (around(unnamed, sd=square), "prior has sd 4 where 2"),
    "a variance for σ": (around(noise=square), "likelihood has sd 9 where 3 was meant"),
    "no prior mean": (around(mean=np.zeros_like), "has mean 0 where 2 was meant"),
    "no prior": (around(lambda mean, sd: pm.Flat("w", shape=3)), "prior on w is flat"),
    "a Laplace prior": (around(laplace), "prior on w is not Gaussian"),
    "a Laplace likelihood": (around(likelihood=pm.Laplace), "likelihood is not Gaussian"),
    "two weights": (around(lambda mean, sd: pm.Normal("w", 0, sd, shape=2)[[0, 1, 1]]), "hold 2"),
    "y centred": (around(observed=lambda y: y - y.mean()), "sees other data"),
    "half of b": (lasso(scale=lambda b: b / 2), "scale b = 1.8 where"),
    "half of b, scaled": (lasso(scaled_laplace, lambda b: b / 2), "scale b = 1.8 where"),
    "a Gaussian for the lasso": (lasso(centred), "not Laplace but Gaussian"),
    "a penalised intercept": (intercept(declare=pm.Normal), "intercept has a prior of its own"),
    "a positive intercept": (intercept(declare=pm.HalfFlat), "rules out some values"),
    "a wide intercept": (intercept(declare=lambda name: pm.Normal(name, 0, 1e4)), "of its own"),
    "inverse gamma on σ": (
        conjugate(noise=lambda a0, b0: pm.InverseGamma("sigma", a0, b0)),
        "is on the sd",
    ),
    "λ for its root": (conjugate(root=same), "your prior has sd"),
    "another hyperprior": (hierarchical(hyperprior=pm.HalfCauchy), "is not HalfNormal(1.5)"),
    "s squared": (hierarchical(non_centred, sd=square), "prior"),
    "the wrong prior sd": (two_noises(prior_sd=4), "prior has sd 4 where 2 was meant"),
    "the wrong noise prior": (two_noises(scale=2), "prior on 'sigma' is not HalfNormal(5)"),
    "one noise sd": (
        two_noises(sds=lambda scale: pm.HalfNormal("sigma", scale) * np.ones(2)),
        "unknown sds in your model is 1, and not 2",
    ),
    "the group ignored": (two_noises(rows=np.zeros_like), "`sigma[group]`"),
    "a variance for μ": (schools(mean_sd=25), "prior on 'μ' has sd 25 where 5 was meant"),
    "a half-normal τ": (schools(hyperprior=pm.HalfNormal), "'spread' is not HalfCauchy(5)"),
    "errors squared": (schools(noise=square), "row weights"),
    "τ squared": (slopes(square), "The mean, the noise or the data of your likelihood"),
    "vague priors": (brains(sd=100), "too wide"),
    "priors in the wrong place": (
        brains(mean=0, sd=0.1, slope_sd=0.01, noise_mean=0.1),
        "too narrow",
    ),
    "a slope held at zero": (brains(slope_sd=0.001), "does not follow the data"),
    "natural logarithms": (brains(log=np.log), "log10"),
}

# Words that would blame a part of the model that is right.
NOT_SAID = {
    "the wrong noise prior": "We held",
    "the wrong prior sd": "is not HalfNormal",
    "the same, unnamed": "likelihood",
    "τ squared": "sees other data",
}


@pytest.mark.parametrize("style", RIGHT)
def test_a_right_model_is_correct_in_any_style(style):
    result = mark(RIGHT[style])
    assert result.correct, result


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_named(slip):
    answer, words = SLIPS[slip]
    result = mark(answer)
    assert result.outcome == "wrong" and words in result.message, result
    assert NOT_SAID.keys() <= SLIPS.keys()
    if slip in NOT_SAID:
        assert NOT_SAID[slip] not in result.message
