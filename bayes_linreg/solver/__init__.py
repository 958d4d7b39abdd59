"""`solve`: read a PyMC or Bambi model as a Gaussian linear model, and integrate it exactly."""
