"""Ridge regression is the MAP estimate of a Bayesian linear model: see it, and check it."""

import lazy_loader

# The public names stand in __init__.pyi. Each loads on first use, since PyMC takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
