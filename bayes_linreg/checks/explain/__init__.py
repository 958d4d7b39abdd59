"""Why a user's model failed: read σ, s and the data back out of its own log density.

Nothing is claimed unless it accounts for the density at every point tried.
"""
