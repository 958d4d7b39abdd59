"""Judge a mode, a log density and draws against an exact posterior, and name mistakes."""
