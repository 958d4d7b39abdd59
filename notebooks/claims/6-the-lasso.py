"""What the text of notebook 6 claims about its results."""

from numpy.testing import assert_allclose

# After: def shrink(z, threshold):
likelihood = stats.norm.pdf(z[:, None], t)  # a row for each z, a column for each w
joint = likelihood * laplace.pdf(t)
assert_allclose(laplace.std(), gaussian.std())
assert_allclose(t[joint.argmax(axis=1)], shrink(z, 1 / b), atol=0.002)  # τ/2 = σ²/b
assert_allclose(t[(likelihood * gaussian.pdf(t)).argmax(axis=1)], z / 2, atol=0.002)

# After: def coordinate_descent(X, y, tau, sweeps=100):
assert mode[0] == 0 and mode[1] > 0 and ridge.all()
assert_allclose(blr.lasso(two, tau), mode)  # the shortcut

# After: with pm.Model():
assert np.all(np.abs(draws.mean(axis=0) - mean) < 4 * mcse)
assert_allclose(grid[np.unravel_index(p.argmax(), p.shape)], mode, atol=0.01)
assert np.count_nonzero(draws == 0) == 0 and mean[0] > 0.15

# After: left.plot(*draws.T, ".", color=style.DRAWS, ms=2, zorder=1)
assert 0.68 < np.mean(draws[:, 0] > 0) < 0.8

# After: diabetes = blr.example("diabetes").standardized()
assert report.verdict == "pass"
assert np.array(diabetes.names)[report.map == 0].tolist() == ["age", "s2", "s4"]
by_hand = coordinate_descent(diabetes.X, diabetes.y, 2 * 54**2 / (4 / np.sqrt(2)))
assert_allclose(report.map[1:], by_hand, atol=1e-5)

# After: blr.plot_sparsity(report)
assert np.count_nonzero(report.samples == 0) == 0
low, high = np.quantile(report.samples[..., diabetes.names.index("s4")], [0.025, 0.975])
assert low < 0 and high > 4

# After: def selection_study():
from sklearn.datasets import load_wine

from bayes_linreg.course import answers

assert answers.selection_study() == {"even": 5, "odd": 6, "both": 3}
wines = load_wine(as_frame=True).data
ranked = []
for half in wines[0::2], wines[1::2]:
    data = blr.Dataset(half.drop(columns="alcohol"), half["alcohol"], intercept=True).standardized()
    w = coordinate_descent(data.X, data.y, 10, sweeps=500)
    ranked.append([data.names[1 + j] for j in np.argsort(-np.abs(w)) if w[j]])
even, odd = ranked
assert (len(even), len(odd)) == (5, 6)
assert set(even[:2]) == set(odd[:2]) == {"color_intensity", "proline"}
assert odd[2] == "malic_acid" and "malic_acid" not in even
