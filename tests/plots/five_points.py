"""The exact fractions of the five points, at σ = 3 and s = 2."""

import numpy as np

G = np.array([[5, 11], [11, 39]])  # XᵀX
B = np.array([18, 57])  # Xᵀy
ML = np.array([75 / 74, 87 / 74])
MEAN = np.array([24 / 37, 492 / 407])
S = np.array([[540 / 259, -144 / 259], [-144 / 259, 1044 / 2849]])
SD = np.sqrt(np.diag(S))
