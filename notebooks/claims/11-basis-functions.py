"""What the text of notebook 11 claims about its results."""

from numpy.testing import assert_allclose

# After: def gaussians(x, centres, width):
assert_allclose(bases["Gaussian"], blr.gaussian_basis(t, centres, 0.12))
assert_allclose(bases["polynomial"], blr.polynomial_basis(t, 8))

# After: def phi(x):
first = blr.posterior(blr.Dataset(X[:1], y[:1]), sigma, s)
assert first.predict(X[:1]).function_sd < sigma < first.predict(phi(t)).function_sd.max() / 3
assert fit.posterior.predict(phi(t)).function_sd.max() < sigma

# After: bias_squared, variance, simulated = [], [], []
assert_allclose(simulated, total, rtol=0.02)
assert np.all(np.diff(bias_squared) > 0) and np.all(np.diff(variance) < 0)
assert bias_squared[0] < variance[0] / 100 and bias_squared[2] > 10 * variance[2]
assert total.argmin() == 1 and sigma**2 > total[1] / 2

# After: def show_kernel(at=0.5, penalty=0.1):
S = fit.posterior.cov
assert_allclose(h(t, sigma**2 / s**2), phi(t) @ S @ X.T / sigma**2, atol=1e-12)
assert_allclose(np.trace(h(x, sigma**2 / s**2)), fit.posterior.effective_dof)
shares = h([0.5], 0.1)[0]
assert abs(shares.sum() - 1) < 0.03 and shares.min() < 0
assert abs(x[shares.argmax()] - 0.5) < 0.06
assert np.abs(shares[np.abs(x - 0.5) > 0.3]).max() < shares.max() / 5
heavy = h([0.5], 10)[0]
assert heavy.sum() < 0.7 and np.sum(heavy > heavy.max() / 4) > np.sum(shares > shares.max() / 4)

# After: def with_basis(count):
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

assert np.all(np.diff(gaps) < 0) and gaps[-1] < 1e-9
process = GaussianProcessRegressor(RBF(np.sqrt(2) * width), alpha=sigma**2, optimizer=None)
mean, sd = process.fit(x[:, None], y).predict(x_new[:, None], return_std=True)
assert_allclose(by_kernel, mean, atol=1e-9)
assert_allclose(with_basis(50).function_sd, sd, atol=1e-6)

# After: "the Gaussian process": with_basis(50),
nine, process = curves.values()
inside = (x_new > 0.05) & (x_new < 0.95)
assert np.abs(nine.mean - process.mean)[inside].max() < 0.1
assert nine.function_sd[[0, -1]].max() < 0.001
assert_allclose(process.function_sd[[0, -1]], 1, atol=0.001)
assert np.all((np.abs(process.mean - truth(x_new)) < 1.96 * process.function_sd)[~inside])

# After: def lake_study():
from bayes_linreg.course import answers

gain, sd_1973, sd_2000 = answers.lake_study().values()
assert gain > 20 and sd_1973 > sd_2000 and abs(sd_2000 - 0.5) < 0.05
lake = pd.read_csv(data_file("huron.csv"))
assert lake["year"].tolist() == list(range(1875, 1973)) and round(lake["level"].std(), 1) == 1.3
