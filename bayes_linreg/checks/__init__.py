"""Compare the two routes, and name mistakes."""
