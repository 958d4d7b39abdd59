"""What the text of notebook 12 claims about its results."""

from numpy.testing import assert_allclose

# After: mammals = pd.read_csv(data_file("msleep.csv"))
assert (len(sleep), len(orders), counts.max(), np.sum(counts == 1)) == (83, 19, 22, 5)
assert orders[counts.argmax()] == "Rodentia"

# After: penalty = 2.6**2 / 4.8**2
from bayes_linreg.course import answers

assert_allclose(common + offsets, by_formula)
assert_allclose(answers.population_mean(means, counts, 2.6, 4.8), common)
assert 0.2 < penalty / (1 + penalty) < 0.3 and penalty / (22 + penalty) < 0.02
weak, strong = blr.ridge(blr.Dataset(Z, sleep, intercept=True), [1e-9, 1e9])
assert_allclose(weak[0] + weak[1:], means, rtol=1e-6)
assert_allclose(strong[0] + strong[1:], sleep.mean(), rtol=1e-6)

# After: def sleep_model(pooling):
medians = [solved["partial"].marginal(name).quantile(0.5) for name in ("sigma", "tau")]
assert_allclose(medians, [2.6, 4.8], atol=0.05)

# After: scores = blr.compare(solved)
none, complete, partial = scores.loo
assert scores.loo.argmax() == scores.log_evidence.argmax() == 2
assert partial - complete > 3 * scores.loo_standard_errors[1]
gain = scores.loo_pointwise[2] - scores.loo_pointwise[0]
assert gain[counts[order] == 1].sum() > 0.8 * (partial - none)

# After: except ImportError:
if not isinstance(by_bambi, str):
    ours = solved["partial"].to_frame(["mu", "tau", "sigma"])
    assert np.all(np.abs(by_bambi["mean"].values - ours["mean"].values) < 0.3 * ours["sd"].values)

# After: varying = blr.solve(lines)
slopes = varying.marginal("b").mean
assert (len(cars), len(makers)) == (234, 15) and np.all((slopes > -5) & (slopes < -2))
assert cars.groupby("model").size().min() > 1

# After: own_slopes = {}
slopes = dict(zip(makers, varying.marginal("b").mean, strict=True))
assert abs(slopes["toyota"] / own_slopes["toyota"] - 1) < 0.15
assert slopes["honda"] < 0 < own_slopes["honda"] and "lincoln" not in own_slopes
assert slopes["honda"] < varying.marginal("mu_b").mean
assert varying.marginal("a[honda]").mean > varying.marginal("mu_a").mean
assert abs(slopes["lincoln"] - varying.marginal("mu_b").mean) < 0.2

# After: effects = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
assert divergences[0] > 5 and divergences[1] <= 2 and sizes[0] < 400 < sizes[1]
assert missed[0] > 0.03 and missed[1] < 0.01
assert_allclose(exact.marginal("tau").mean, 3.59770548, rtol=1e-6)
cured = runs["non-centred"]
assert abs(cured.posterior["tau"].mean() - 3.59770548) < 4 * az.mcse(cured)["tau"]

# After: posteriors["exact draws"] = exact.to_datatree(400).posterior
tau, z = draws["tau"].values, draws["z"].values[..., 0]
assert abs(z[tau < 1].std() - 1) < 0.2 and abs(z[tau > 5].std() - 1) < 0.25
centred = runs["centred"]
diverged = centred.sample_stats["diverging"].values
assert np.median(centred.posterior["tau"].values[diverged]) < np.median(centred.posterior["tau"])

# After: def rem_study():
from bayes_linreg.course import answers

assert_allclose(list(answers.rem_study().values()), [0.8, 1.4, 5.2], atol=0.05)
rem = mammals.groupby("order")["sleep_rem"].agg(["mean", "count"])
assert rem["mean"].idxmax() == "Didelphimorphia" and tuple(rem.loc["Didelphimorphia"]) == (5.75, 2)
assert round(mammals["sleep_rem"].mean(), 1) == 1.9 and mammals["sleep_rem"].min() < 0.8 / 4
