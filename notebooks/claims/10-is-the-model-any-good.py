"""What the text of notebook 10 claims about its results."""

from numpy.testing import assert_allclose

# After: _, axes = plt.subplots(1, 3, figsize=(11, 3.9))
assert np.abs(simulated[200]).max() > 300 and 3 < np.abs(simulated[2]).max() < 20
assert (
    abs(np.corrcoef(simulated[0.02][:, 1:].ravel(), simulated[0.02][:, :-1].ravel())[0, 1]) < 0.15
)

# After: def roughness(y):
assert share[1] < 0.005 and 0.1 < share[3] < 0.9
with polynomial_model(1, s=2) as line:
    again = pm.sample_posterior_predictive(
        blr.solve(line).to_datatree(250), var_names=["y"], random_seed=0, progressbar=False
    )
assert 0.2 < np.mean(again.posterior_predictive["y"].values.std(axis=-1) <= y.std()) < 0.8

# After: def polynomial_fit(degree, s):
assert scores.log_evidence.argmax() == scores.loo.argmax() == 2
assert np.all(scores.loo[2] - scores.loo[:2] > 4 * scores.loo_standard_errors[:2])
assert np.all(scores.loo[2] - scores.loo[3:] < 2 * scores.loo_standard_errors[3:])
assert np.all(np.diff(scores.log_evidence[2:]) < 0)

# After: widths = np.geomspace(1, 1e6, 13)
assert by_evidence[0] > 0 > by_evidence[-1] and by_loo.min() > 20 and np.ptp(by_loo[2:]) < 0.1
assert_allclose(by_evidence[-3] - by_evidence[-1], 2 * np.log(10), rtol=1e-3)

# After: with polynomial_model(3, s=2) as model:
import arviz_base as azb
import arviz_stats as azs

estimate = azs.loo(azb.convert_to_datatree(draws))
assert abs(estimate.elpd - scores.loo[2]) < 0.3 and 3.5 < estimate.p < 5.5

# After: x_new = np.linspace(-2, 2, 200)
truth = np.sin(3 * x_new)
assert np.abs(cubic.mean - truth)[np.abs(x_new) < 0.9].max() < 0.3
assert np.all(((truth < low) | (truth > high))[np.abs(x_new) > 1.3])

# After: def iris_study():
from sklearn.datasets import load_iris

from bayes_linreg.course import answers

alone, with_species, gain = answers.iris_study().values()
assert (round(alone, 2), round(with_species, 2), round(gain)) == (-0.06, 0.34, 60)
flowers = load_iris()
length, width = flowers.data.T[:2]
setosa = flowers.target == 0
assert length[setosa].mean() < length[~setosa].mean() and width[setosa].mean() > width.mean()
designs = {"alone": length, "both": np.column_stack([length, np.eye(3)[flowers.target, 1:]])}
fits = {
    name: blr.fit(blr.Dataset(X, width, intercept=True), priors.HalfNormal(1), 1)
    for name, X in designs.items()
}
assert gain > 6 * blr.compare(fits).loo_standard_errors[0]
