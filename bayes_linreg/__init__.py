"""Ridge regression is the MAP estimate of a Bayesian linear model: see it, and check it.

The model is y ~ N(Xw, σ²I), with the prior w ~ N(0, s²I). In the code σ is ``noise_sd``, s is
``prior_sd``, and ridge's λ = σ²/s² is ``penalty``. Begin with a `Dataset` and `fit`. Each name
below has its own help, with an example.

Data
    `Dataset` holds X and y, `read_table` reads them from a file or a DataFrame, and `example`
    has some to try. `polynomial_basis` and `gaussian_basis` make the columns for a curve.
Estimates of the weights
    `maximum_likelihood`, `ridge` and `lasso`. `fit` sets ML beside the MAP and the posterior, as
    a `Fit`, and estimates any scale that you leave out.
The exact posterior
    `posterior` for a Dataset, `solve` for your own PyMC or Bambi model, and `prior` before any
    data. Each gives a `Posterior`. `priors` has the distributions for an unknown σ or s.
Choosing a penalty or a model
    `cross_validate`, `maximize_evidence` and `compare`. `risk` shows why shrinking helps, and
    `convert_penalty` translates a penalty for scikit-learn, statsmodels or R.
Checking PyMC and other samplers
    `check` compares PyMC with the closed form, as a `Report`, and `build_model` gives the model
    that it uses. `check_model` samples your model, and `check_draws` judges any sampler's draws.
Checking your own work
    `check_formula` names the mistake in a function, and `check_weights` in a vector of weights.
    `exercise` and `Answers` mark exercises of your own.
Plots of the weights
    `plot_pair`, `plot_posterior`, `plot_forest`, `plot_scales`, `plot_updates`, `plot_path`,
    `plot_constraints` and `plot_sparsity`.
Plots of predictions
    `plot_fit`, `plot_predictive`, `plot_predictive_check`, `plot_refits` and
    `plot_bias_variance`.
Plots of choices and of draws
    `plot_validation`, `plot_evidence`, `plot_risk`, `plot_diagnostics` and `plot_draws`.
For teaching
    `explore` makes an interactive page. `textbook` has each formula as a few lines of NumPy.

Results are read-only, and print as a `Table`. Their vectors follow ``data.names``, so an
intercept comes first. Whatever is random takes a ``seed``. Bad input raises `InputError`.

Examples
--------
>>> import bayes_linreg as blr
>>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True)
>>> blr.posterior(data, noise_sd=3, prior_sd=2).mean.round(3).tolist()
[1.355, 1.021]
>>> blr.ridge(data, penalty=3**2 / 2**2).round(3).tolist()
[1.355, 1.021]
"""

import lazy_loader

from bayes_linreg.libraries import naming_versions

# The public names stand in __init__.pyi. Each loads on first use, since PyMC takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = naming_versions()(__getattr__)
