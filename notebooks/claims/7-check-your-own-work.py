"""What the text of notebook 7 claims about its results."""

from numpy.testing import assert_allclose

# After: def my_mean(X, y, noise_sd, prior_sd):
assert_allclose(my_mean(X, y, 1, 1), blr.posterior(five, 1, 1).mean)

# After: def implied_penalty(X, y, w):
assert_allclose(implied, sigma / s)

# After: result = blr.check_formula(my_mean, "mean")
assert not result.correct and "σ/s" in result.message

# After: def from_a_book(X, y, noise_sd, prior_sd):
assert result.outcome == "convention"

# After: data = blr.example("diabetes").standardized()
assert_allclose(first, ours)
assert_allclose(implied_penalty(data.X, data.y, second), 442 * penalty)

# After: result = blr.check_weights(second, data, noise_sd=54, prior_sd=14)
assert_allclose(result.implied_penalty, 442 * penalty, rtol=1e-4)

# After: alpha = blr.convert_penalty(penalty, source="ridge", target="sklearn.ElasticNet", dat
assert result.correct

# After: with pm.Model() as careful:
assert_allclose(flat, exact.log_evidence, atol=1e-5)
assert np.ptp(bent) > 1

# After: report = blr.check(five, sigma, s, model=hasty)
assert report.verdict == "fail" and "not a variance" in report.finding
last = [(row.name, row.status) for row in report.checks[-3:]]
assert last == [("R-hat", "pass"), ("effective draws", "pass"), ("divergences", "pass")]
limits = {row.name: row.limit for row in report.checks}
assert (limits["R-hat"], limits["effective draws"], limits["divergences"]) == (1.05, 200, 0)
from bayes_linreg.checks.monte_carlo import FALSE_ALARMS

assert_allclose(FALSE_ALARMS, 1 / 30_000)

# After: report = blr.check(five, sigma, s, model=careful)
assert report.verdict == "pass"

# After: def library_study():
from sklearn.datasets import load_linnerud
from sklearn.linear_model import BayesianRidge

from bayes_linreg.course import answers

assert_allclose(list(answers.library_study().values()), [2.63, 2.86], atol=0.005)
men = load_linnerud(as_frame=True)
data = blr.Dataset(men.data, men.target["Waist"], intercept=True).standardized()
theirs = BayesianRidge().fit(data.X, data.y)
ours = blr.maximize_evidence(data)
assert np.ptp(implied_penalty(data.X, data.y, theirs.coef_)) < 1e-8
assert theirs.alpha_**-0.5 < ours.noise_sd
assert np.all(np.abs(theirs.coef_ - ours.mean[1:]) < 0.1 * ours.sd[1:])
# With no intercept, both count the 20 centred rows, and then they agree.
centred = blr.maximize_evidence(blr.Dataset(data.X, data.y - data.y.mean()))
assert_allclose(centred.penalty, theirs.lambda_ / theirs.alpha_, rtol=1e-3)
