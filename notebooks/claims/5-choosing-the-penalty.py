"""What the text of notebook 5 claims about its results."""

from numpy.testing import assert_allclose

# After: blr.plot_path(data)
ml, small, huge = blr.ridge(data, [0, 3, 1e6])[:, 1:]
bmi, bp, s1, s2, s3, s4, s5 = range(2, 9)
change = np.abs(small) - np.abs(ml)
assert set(np.argsort(-np.abs(ml))[:4]) == {s1, s3, s4, s5} and ml[s1] < 0 < ml[s5]
assert np.all(change[[s1, s3, s4, s5]] < -8) and np.all(np.abs(change[[bmi, bp]]) < 1)
assert change[s2] > 10 and np.abs(huge).max() < 0.01

# After: training_error = [
assert np.all(np.diff(training_error) > 0)

# After: def held_out_error(folds, penalty):
for method in splits:
    options = {"folds": place % 5} if method == "kfold" else {}
    assert_allclose(blr.cross_validate(data, grid, method, **options).errors, errors[method])

# After: H = 1 / n + X @ np.linalg.solve(X.T @ X + 10 * np.eye(10), X.T)
assert_allclose(one_fit, held_out_error(splits["loo"], 10))

# After: e = np.linalg.eigvalsh(X.T @ X)
assert_allclose(dof[2], np.trace(H))
assert_allclose(dof[2], blr.posterior(data, 54, penalty=10).effective_dof)
assert dof[0] == 11 and 7.5 < dof[2] < 8.5 and dof[-1] < 1.1

# After: Q = linalg.null_space(np.ones((1, n)))
assert_allclose([sigma, s], [chosen.noise_sd, chosen.prior_sd], rtol=1e-3)

# After: steps.append([step, gamma
from sklearn.linear_model import BayesianRidge

assert_allclose(steps[-1][2:], [sigma, s, chosen.penalty], rtol=5e-4)
assert_allclose(gamma + 1, chosen.effective_dof, rtol=1e-3)
theirs = BayesianRidge(tol=1e-10).fit(X, y)
assert 0.95 * chosen.penalty < theirs.lambda_ / theirs.alpha_ < 0.995 * chosen.penalty


def second_form(alpha, beta):
    m = np.linalg.solve(X.T @ X + alpha / beta * np.eye(10), X.T @ y)
    squares = beta * np.sum((y - y.mean() - X @ m) ** 2) + alpha * m @ m
    logs = 10 * np.log(alpha) + (n - 1) * np.log(beta / (2 * np.pi))
    return (logs - squares - np.log(alpha + beta * e).sum()) / 2


assert_allclose(second_form(1 / 7**2, 1 / 40**2), evidence_at(40, 7))

# After: def show_choices(rows=60, seed=0):
assert all(6 < grid[curve.argmin()] < 20 for curve in errors.values()) and 6 < chosen.penalty < 20

# After: low, high = np.quantile(picks, [0.1, 0.9], axis=0)
assert (high / low).argmax() == 0 and (high / low).argmin() == 3
assert average[3] < average[1:3].min() and average[1:3].max() < average[0] < average[4]
assert np.ptp(average[1:4]) < 0.02 * average[3]

# After: raw, bmi = patients(np.arange(n)), 2
assert_allclose(after[[0, 2]], before[[0, 2]])
assert abs(after[1]) < abs(before[1]) / 1000

# After: with_ones = np.column_stack([np.ones(n), X])
assert_allclose(free, y.mean() + shifts)
assert_allclose(penalised, (y.mean() + shifts) * n / (n + 12))

# After: def wine_study():
from sklearn.datasets import load_wine

from bayes_linreg.course import answers

assert_allclose(list(answers.wine_study().values()), [41, 6.8, 0.178, 0.200], rtol=0.005)
alcohol = load_wine(as_frame=True).frame.query("target == 0")["alcohol"]
by_the_mean = alcohol.var(ddof=0) * (59 / 58) ** 2
assert len(alcohol) == 59 and round(by_the_mean, 3) == 0.217 and 0.8 * by_the_mean < 0.178
