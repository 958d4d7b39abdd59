"""What the text of notebook 9 claims about its results."""

from numpy.testing import assert_allclose

# After: report = blr.check_model(regression, draws=500, tune=300)
assert report.verdict == "pass"

# After: X = np.column_stack([np.ones(5), [0, 1, 2, 3, 5]])
assert max(r_hats) < 1.01 and min(sizes) > 1000

# After: first = blr.check_draws(faulty, conjugate)
assert 7 * faulty["sigma"].mean() < conjugate.scales["noise_sd"].mean
status = {row.name: row.status for row in first.checks}
assert first.verdict == "fail" and "rate" in " ".join(first.diagnosis)
assert status["R-hat"] == status["effective draws"] == status["draws: means"] == "pass"

# After: corrected = blr.check_draws(gibbs(lambda rng, a, b: 1 / rng.gamma(a, 1 / b)), conjugate)
assert corrected.verdict == "pass"

# After: mu, sds = np.zeros(2), 1 / np.sqrt(np.diag(A))
assert_allclose(mu, known.mean)
assert axes[0].get_title() == "exact: sds 1.44 and 0.61"
assert_allclose(sds, [1.11417, 0.46710], rtol=1e-4)
assert np.all((sds / known.sd > 0.75) & (sds / known.sd < 0.8))
assert judged.verdict == "fail" and "mean-field" in " ".join(judged.diagnosis)

# After: def mean_field_study():
from bayes_linreg.course import answers

assert_allclose(list(answers.mean_field_study().values()), [2.5, 2.8, 9.0], atol=0.05)
data = blr.example("diabetes").standardized()
exact = blr.posterior(data, 54, 14)
assert np.ptp(np.diag(np.linalg.inv(exact.cov))[1:]) < 1e-10
assert 1.96 * 2.53 < abs(exact.marginal("s1").mean) < 1.96 * exact.marginal("s1").sd
assert np.abs(np.corrcoef(data.X.T)[0, 1:]).max() < 0.35
