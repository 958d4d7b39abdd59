"""ArviZ and matplotlib figures, in one style."""
