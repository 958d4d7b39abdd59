"""An instructor's file of worked answers sets exercises and marks them."""

import numpy as np
import pandas as pd
import pytest

import bayes_linreg as blr

KEY = """
import numpy as np
from numpy.linalg import inv

import bayes_linreg as blr

def _gram(X, lam):
    return X.T @ X + lam * np.eye(X.shape[1])

def hat_matrix(X, lam):
    return X @ inv(_gram(X, lam)) @ X.T

def mean(X, y, noise_sd, prior_sd):
    return inv(_gram(X, noise_sd**2 / prior_sd**2)) @ X.T @ y

@blr.exercise(cases=[(3, 1), (5, 2)], hint="Subtract.", mistakes={"Order.": lambda n, d: d - n})
def dof(n, d):
    return n - d

@blr.exercise(tolerance=0.01, mistakes={"That is the sd.": 1.5})
def variance():
    return 2.25

def choices():
    return {"prior": "Laplace", "sparse": True, "ends": (1, [2, 3])}

def _is_small(value):
    assert value < 1.01, "Too large."

@blr.exercise(judge=_is_small)
def r_hat():
    return 1.0
"""


@pytest.fixture
def load(tmp_path):
    def load(source):
        (tmp_path / "key.py").write_text(source, encoding="utf-8")
        return blr.Answers(tmp_path / "key.py")

    return load


def test_public_functions_are_the_exercises_and_pass(load):
    exercises = load(KEY).exercises
    assert list(exercises) == ["hat_matrix", "mean", "dof", "variance", "choices", "r_hat"]
    assert all(exercise.mark(exercise.worked) for exercise in exercises.values())


def by_svd(X, lam):
    U, d, _ = np.linalg.svd(X, full_matrices=False)
    return U * (d**2 / (d**2 + lam)) @ U.T


def in_bishops_terms(Phi, t, alpha, beta):
    return np.linalg.solve(Phi.T @ Phi + alpha / beta * np.eye(len(Phi.T)), t @ Phi)


@pytest.mark.parametrize(
    ("name", "answer", "outcome", "words"),
    [
        ("hat_matrix", by_svd, "correct", "Correct"),
        ("hat_matrix", lambda lam, X: by_svd(X, lam), "correct", "Correct"),
        ("hat_matrix", lambda A, k: by_svd(A, k), "correct", "Correct"),
        ("hat_matrix", lambda X, lam: by_svd(X, 0), "wrong", "the right answer is"),
        ("hat_matrix", lambda X, lam: X, "error", "Return shape (5, 5)"),
        ("hat_matrix", lambda X, lam: X @ X, "error", "ValueError"),
        ("hat_matrix", lambda X, y, lam: X, "error", "the exercise passes (X, lam)"),
        ("dof", lambda cols, rows: rows - cols, "mistake", "the exercise passes (n, d)"),
        (
            "choices",
            pd.Series({"prior": "laplace", "sparse": True, "ends": (1, [2, 3])}),
            "correct",
            "",
        ),
        ("hat_matrix", 3, "error", "must be a function"),
        ("mean", in_bishops_terms, "correct", "precision"),
        ("dof", lambda n, d: d - n, "mistake", "Order."),
        ("dof", lambda n, d: 2, "wrong", "Subtract."),
        ("dof", lambda n, d: ..., "unwritten", "not written yet"),
        ("variance", 2.26, "correct", "Correct"),
        ("variance", lambda: 2.25, "correct", "Correct"),
        ("variance", 1.5, "mistake", "the sd"),
        ("variance", np.nan, "wrong", "Yours is nan"),
        ("variance", "2.25", "error", "numbers"),
        ("variance", ..., "unwritten", "not written yet"),
        ("choices", {"prior": "laplace ", "sparse": np.True_, "ends": [1, (2, 3)]}, "correct", ""),
        ("choices", {"prior": "laplace", "sparse": False, "ends": (1, [2, 3])}, "wrong", ""),
        ("choices", {"prior": "laplace"}, "wrong", ""),
        ("r_hat", 1.004, "correct", "Correct"),
        ("r_hat", 1.2, "wrong", "Too large."),
        ("r_hat", "good", "error", "TypeError"),
    ],
)
def test_marks(load, name, answer, outcome, words):
    result = load(KEY).mark(answer, name)
    assert (result.quantity, result.outcome) == (name, outcome) and words in result.message


def test_hints_keep_the_value_back(load):
    assert load(KEY).mark(7.0, "variance", hints=True).message == "Not yet."


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("x = 1", "defines no function"),
        ("def f(n): return n", "needs values"),
        ("def f(X): return X @ X", "worked answer f does not pass"),
        ("def f(): return object()", "give it a judge"),
        ("@blr.exercise(formula='ml')\ndef f(X, y): return y", "does not pass"),
        ("@blr.exercise(judge=lambda v: 'no')\ndef f(): return 1", "judge of f must"),
        ("@blr.exercise(cases=[1, 2])\ndef f(n): return n", "list of tuples"),
        ("@blr.exercise(cases=[(1, 2)])\ndef f(n): return n", "one argument for each"),
    ],
)
def test_a_fault_in_the_answers_is_the_instructors(load, source, words):
    with pytest.raises(blr.InputError, match=words):
        load(f"import bayes_linreg as blr\n{source}").exercises["f"].validate()


def message_for(load, source, answer):
    return load(f"import numpy as np\n{source}").mark(answer, "f").message


def test_a_long_array_is_described_at_one_entry(load):
    key = "def f(): return {'rows': 5, 'H': (1, np.eye(5))}"
    message = message_for(load, key, {"rows": 5, "H": (1, np.diag([1, 1, 0.5, 1, 0]))})
    assert message == (
        "Not yet. You differ in 2 of 25 entries: your entry ['H'][1][2, 2] is 0.5 and the right "
        "answer is 1."
    )


def test_a_case_is_written_whole_or_by_its_shape(load):
    key = (
        "import bayes_linreg as blr\n@blr.exercise(cases=[(np.ones((9, 2)), np.arange(2.0))])\n"
        "def f(X, w): return [w.sum(), np.float64(2 / 3)]"
    )
    assert message_for(load, key, lambda X, w: [np.float64(1), w[0]]) == (
        "Not yet. With X = an array of shape (9, 2), w = [0, 1], yours is [1, 0] and the right "
        "answer is [1, 0.6666667]."
    )


@pytest.mark.parametrize(
    ("value", "count"),
    [
        ("np.array([2, 0.004])", 1),
        ("{'w': [2, -0.004]}", 1),
        ("(2, 0.004)", 0),
        ("np.array([2, 0, 1e-17, 0.5])", 0),
    ],
)
def test_the_author_hears_of_an_entry_that_the_tolerance_leaves_untested(load, value, count):
    key = "import numpy as np, bayes_linreg as blr\n@blr.exercise(tolerance=0.01)\n"
    cautions = load(f"{key}def f(): return {value}").validate()
    assert len(cautions) == count and all("0.004" in text for text in cautions)


def test_the_author_hears_of_a_mistake_that_cannot_be_computed(load):
    key = "import bayes_linreg as blr\n@blr.exercise(mistakes={'Oops.': lambda: 1 / 0})\n"
    (caution,) = load(f"{key}def f(): return 1").validate()
    assert "'Oops.'" in caution and "ZeroDivisionError" in caution


NOTATION = """
import numpy as np
import bayes_linreg as blr

@blr.exercise(formula="mean", meanings={"alpha": "prior_variance", "beta": "noise_variance"})
def f(Phi, t, alpha, beta):
    return np.linalg.solve(Phi.T @ Phi + beta / alpha * np.eye(len(Phi.T)), t @ Phi)
"""


def test_a_teachers_notation_holds_for_those_who_keep_the_names(load):
    answers = load(NOTATION)
    assert answers.validate() == []
    assert answers.mark(in_bishops_terms, "f").outcome == "mistake"
    assert answers.mark(lambda X, y, lam: in_bishops_terms(X, y, lam, 1), "f").correct
    for typo in NOTATION.replace('"alpha"', '"alfa"'), NOTATION.replace("_variance", "_var"):
        with pytest.raises(blr.InputError, match="Did you mean"):
            load(typo)


DRAWS = """
import bayes_linreg as blr

EXACT = blr.posterior(blr.Dataset([[1, 0], [1, 1], [1, 2], [1, 4]], [1, 3, 2, 5]), 3, 2)

@blr.exercise(judge=lambda draws: blr.check_draws(draws, EXACT), seconds=60)
def f():
    return EXACT.sample(4000, seed=1)
"""


@pytest.mark.pymc
def test_a_judge_may_return_a_report(load):
    answers = load(DRAWS)
    draws = answers.exercises["f"].worked()
    assert answers.mark(draws, "f").correct
    shifted = answers.mark(draws + 1, "f")
    assert shifted.outcome == "wrong" and shifted.message.startswith("Fail.")
    assert answers.mark(draws[:30], "f").outcome == "error"  # too few to tell


def test_a_series_may_stand_for_a_tuple(load):
    key = "def f(): return 1.5, 2.5"
    assert message_for(load, key, pd.Series({"low": 1.5, "high": 2.5})) == "Correct."
    assert "entry [1] is 2.7" in message_for(load, key, [1.5, 2.7])
