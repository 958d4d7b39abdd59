"""What the text of notebook 8 claims about its results."""

from numpy.testing import assert_allclose

# After: X = np.column_stack([np.ones(5), [0, 1, 2, 3, 5]])
assert stats.kstest(slopes, student.cdf).statistic < 0.005
assert stats.kstest(slopes, gaussian.cdf).statistic > 0.01
assert_allclose(m, [24 / 37, 492 / 407])
from scipy.integrate import quad

# The derivation: the integral over σ², and the power that it gives, are both Student's density.
for value in -1, 1, 2.5:
    B = b + (value - m[1]) ** 2 / (2 * V[1, 1])
    assert_allclose((B / b) ** -(a + 0.5), student.pdf(value) / student.pdf(m[1]))


def integrand(v):
    return stats.norm.pdf(2.5, m[1], np.sqrt(v * V[1, 1])) * stats.invgamma.pdf(v, a, scale=b)


assert_allclose(quad(integrand, 0, np.inf)[0], student.pdf(2.5), rtol=1e-6)

# After: five = blr.Dataset(X, y, names=["constant", "x"])
assert_allclose(conjugate.mean, m)
assert_allclose(conjugate.marginal("x").interval(0.95), student.interval(0.95))

# After: s, hyperprior = 2.0, stats.halfnorm(scale=2)
assert 0.7 < sigmas[p.argmax()] < 1.1 and p[sigmas > 2].sum() > 0.1

# After: with pm.Model():
assert_allclose([p @ means, p @ sigmas], [1.19498805, 1.28307831], rtol=1e-5)
assert_allclose([exact.mean[1], exact.scales["noise_sd"].mean], [1.19498805, 1.28307831], rtol=1e-7)
assert_allclose(mixture, exact.marginal("x").pdf(t), rtol=1e-4)
assert abs(drawn["w"][1] - exact.mean[1]) < 4 * mcse["w"][1]
assert abs(drawn["sigma"] - p @ sigmas) < 4 * mcse["sigma"]

# After: diabetes = blr.example("diabetes")
assert_allclose(by_grid, full.posterior.mean, atol=0.05)
assert 60 < few.y.std() < 80
low, high = full.posterior.scales["penalty"].interval(0.95)
assert 1 < low < 1.4 and 45 < high < 52 and full.exact_map is None

# After: plugged = blr.maximize_evidence(few)
assert ratio.min() > 1 and 1.4 < ratio.max() < 1.5 and few.names[ratio.argmax()] == "s5"
assert np.all(np.abs(full.posterior.mean - plugged.mean) < 0.3 * full.posterior.sd)
assert np.abs(plugged.mean[1:]).argmax() + 1 == ratio.argmax()
whole = diabetes.standardized()
averaged = blr.posterior(whole, priors.HalfNormal(100), priors.HalfNormal(30))
assert np.median(averaged.sd / blr.maximize_evidence(whole).sd) < 1.02

# After: true_sigma = hyperprior.rvs((5000, 1), random_state=rng)
(plugged_in, averaged), (_, expected), (_, surprising) = coverages.values()
assert 0.85 < plugged_in < 0.89 and abs(averaged - 0.95) < 4 * np.sqrt(0.95 * 0.05 / 5000)
assert expected > 0.96 and 0.86 < surprising < 0.9

# After: def waist_study():
from sklearn.datasets import load_linnerud

from bayes_linreg.course import answers

assert_allclose(list(answers.waist_study().values()), [0.70, -1.68, 0.87], atol=0.006)
men = load_linnerud(as_frame=True)
data = blr.Dataset(men.data, men.target["Waist"], intercept=True).standardized()
situps = blr.posterior(data, priors.HalfNormal(5), priors.HalfNormal(2)).marginal("Situps")
low, high = situps.interval(0.95)
assert round(float(low), 1) == -3.4 and -0.1 < high < 0
