"""What the text of notebook 13 claims about its results."""

from numpy.testing import assert_allclose

# After: table.isna().sum()
assert len(table) == 344 and table.iloc[3].isna().sum() == 5
assert table["body_mass_g"].isna().sum() == 2 and table.isna().any(axis=1).sum() == 11

# After: birds = table.dropna().copy()
assert (len(train), len(test)) == (216, 117)
assert train.groupby("species")["mass"].mean().idxmax() == "Gentoo"
assert [round(train["flipper"].min() + 20), round(train["flipper"].max() + 20)] == [17, 23]

# After: impossible = {}
assert impossible[0.5] < 0.01 and impossible[10] > 0.5

# After: simple = blr.solve(penguin_model(["flipper"]))
assert abs(simple.marginal("w[flipper]").mean - 0.5) < 0.02

# After: def show_residuals(solved, columns):
heavy = simple_means[simple_means > 0]
assert heavy.index.tolist() == [("Adelie", "male"), ("Gentoo", "male")]
assert_allclose(heavy, 0.3, atol=0.06)

# After: additive = blr.solve(penguin_model(columns))
assert additive_means.drop("Chinstrap").abs().max() < 0.1
assert additive_means["Chinstrap", "male"] < -0.15 and additive_means["Chinstrap", "female"] > 0.15

# After: scores = blr.compare(
assert scores.loo.argmax() == scores.log_evidence.argmax() == 2
male = final.marginal("w[male]").mean
assert 0 < male + final.marginal("w[Chinstrap_male]").mean < male / 2
first, second = np.diff(scores.loo)
assert first > 50 and round(second) == 7 and second < 2 * scores.loo_standard_errors[1]

# After: final_means = show_residuals(final, columns)
assert final_means.abs().max() < 0.06
fitted = final.predict({"X": train[columns].to_numpy()}).mean
light, heavy = (train["mass"] - fitted).groupby(fitted > np.median(fitted)).std()
assert abs(heavy / light - 1) < 0.2

# After: wider = blr.solve(penguin_model(columns, prior_sd=2))
assert abs(final.marginal("w[flipper]").mean - 0.25) < 0.02
assert np.abs(final.mean - wider.mean).max() < 0.05

# After: bird = final.predict(
assert_allclose([bird.mean[0], one.lower[0], one.upper[0]], [5.4, 4.9, 6.0], atol=0.05)
assert average.upper - average.lower < (one.upper - one.lower) / 5

# After: inside = test["mass"].between(low, high)
typical = np.sqrt(np.mean(errors**2))
assert abs(inside.mean() - 0.95) < 0.025 and round(typical, 1) == 0.3
assert abs(typical / final.marginal("sigma").mean - 1) < 0.1

# After: def brain_study():
from bayes_linreg.course import answers

assert_allclose(list(answers.brain_study().values()), [0.76, 0.30, 6.7], rtol=0.02)
solved = blr.solve(answers.brain_model())
assert_allclose(solved.marginal("slope").interval(0.95), [0.71, 0.82], atol=0.005)
everything = pd.read_csv(data_file("msleep.csv"))
mammals = everything.dropna(subset="brainwt").set_index("name")
intercept, slope = solved.mean
residuals = np.log10(mammals["brainwt"]) - intercept - slope * np.log10(mammals["bodywt"])
assert (len(everything), len(mammals), residuals.idxmax()) == (83, 56, "Human")
assert round(residuals.max() / solved.marginal("sigma").mean, 1) == 2.8
assert residuals[mammals["order"] == "Primates"].min() > 0
