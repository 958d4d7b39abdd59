"""What the text of notebook 3 claims about its results."""

from numpy.testing import assert_allclose

# After: def posterior(X, y, sigma, s):
assert_allclose(np.average(grid, axis=0, weights=p), m)
assert_allclose(np.cov(grid.T, aweights=p, ddof=0), S)

# After: shortcut = blr.posterior(blr.Dataset(X, y, names=["constant", "x"]), sigma, s)
assert_allclose(shortcut.cov, S)

# After: w = pm.Normal("w", mu=0, sigma=s, dims="weight")
assert result.posterior["w"].shape == (4, 1000, 2)

# After: _, axes = plt.subplots(1, 3, figsize=(11, 3.9))
inside = np.sum((draws - m) @ np.linalg.inv(S) * (draws - m), axis=1) < radius**2
assert abs(inside.mean() - 0.95) < 0.025 and S[0, 1] < 0

# After: az.summary(result)
assert az.rhat(result)["w"].max() < 1.01 and az.ess(result)["w"].min() > 400
assert az.ess(result, method="tail")["w"].min() > 400

# After: result.sample_stats["diverging"].sum().item()
assert not result.sample_stats["diverging"].any()

# After: ess = az.ess(result, method="mean")["w"].values
assert np.abs(gap).max() < 4 and ess.min() > 400

# After: w_ml = np.linalg.solve(X.T @ X, X.T @ y)
assert np.all(np.abs(w_ml - m) < 0.3 * sd)

# After: report = blr.check(blr.example("diabetes").standardized(), noise_sd=54, prior_sd=14)
assert report.verdict == "pass"
assert [name for name, sds in zip(report.names, report.ml_distance, strict=True) if sds > 1] == [
    "s1",
    "s2",
    "s3",
    "s5",
]
assert np.corrcoef(report.data.X.T)[4, 5] > 0.89  # s1 and s2

# After: t = np.linspace(-1.5, 4, 400)
assert_allclose(m_c, m)
assert_allclose(S_c, c**2 * S)
below_zero = stats.norm.cdf(0, m[1], np.array([0.5, 2]) * sd[1])
assert below_zero[0] < 1e-4 and 0.15 < below_zero[1] < 0.17

# After: m_now, precision = np.zeros(2), np.eye(2) / s**2  # the prior
assert_allclose(m_now, m)
assert_allclose(np.linalg.inv(precision), S)
assert_allclose(blr.prior(2, sigma, s).update(blr.Dataset(X, y)).mean, m)  # the shortcut

# After: x_new = np.array([1.0, 4.0])
assert_allclose(simulated, exact, rtol=0.08)
assert_allclose(shortcut.predict([x_new]).sd, exact[1])
