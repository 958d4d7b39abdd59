"""The marks that `check_formula`, `check_weights` and the exercises return."""

from dataclasses import dataclass
from typing import Any, Literal

from bayes_linreg.display import paragraph

Outcome = Literal["correct", "convention", "mistake", "wrong", "error", "unwritten"]


class Mark:
    """A mark is true if the work is correct, and is shown as its message."""

    correct: Any  # a bool, which one subclass stores and the other derives
    message: str

    def assert_correct(self) -> None:
        """Fail a test unless the work is correct, as pytest, nbgrader and Otter expect.

        Raises
        ------
        AssertionError
            With the mark's message, if the work is not correct.

        Examples
        --------
        >>> import numpy as np
        >>> import bayes_linreg as blr
        >>> blr.check_formula(lambda X, y: np.linalg.pinv(X) @ y, "ml").assert_correct()
        """
        if not self.correct:
            raise AssertionError(self.message)

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        return paragraph(self.message)


@dataclass(frozen=True, repr=False)
class FormulaCheck(Mark):
    """The mark for one formula or exercise, from ``check_formula`` or ``Answers.mark``.

    It is true if the work is correct, and it prints as its message.

    Attributes
    ----------
    quantity : str
        The formula or exercise that was marked.
    outcome : str
        One of these:

        - ``"correct"``: within 1e-6 of the answer's largest entry, or the exercise's tolerance.
          A method that breaks down or declines when d > n, or on duplicate columns, passes with
          a caveat. A bug in a branch for those cases does not.
        - ``"convention"``: right for another set-up, such as observations as columns, σ = 1, an
          averaged loss, an unpenalised intercept or standardised columns. Or right only if
          names such as ``alpha`` and ``beta`` have an unusual meaning.
        - ``"mistake"``: one known mistake explains every answer, and no other does.
        - ``"wrong"``: no known mistake does, or several do.
        - ``"error"``: it could not be marked. It raises an exception, returns NaN or a wrong
          shape, changes its arguments or is random, or its parameters or results are unclear.
        - ``"unwritten"``: it returns None or ``...``, or raises ``NotImplementedError``.
    message : str
        What is right or wrong, for the author of the work to read.
    mistake : str or None
        The short name of a recognised mistake or convention. If the mark depends on what the
        names mean, it is the mistake under their usual meanings.
    caveat : str
        The part of the message that the author of a correct answer should still read.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> result = blr.check_formula(lambda X, y: ..., "ml")
    >>> result.outcome, bool(result)
    ('unwritten', False)
    """

    quantity: str
    outcome: Outcome
    message: str
    mistake: str | None = None
    caveat: str = ""

    @property
    def correct(self) -> bool:
        """Whether the outcome is ``"correct"``."""
        return self.outcome == "correct"


@dataclass(frozen=True, repr=False)
class WeightsCheck(Mark):
    """The mark for a vector of weights, from ``check_weights``.

    It is true if the weights are correct, and it prints as its message.

    Attributes
    ----------
    correct : bool
        Whether the weights are the posterior mean, or the lasso under a Laplace prior.
    message : str
        What the weights are, with up to three causes that would explain wrong ones.
    implied_penalty : float or None
        The λ that gives these weights. It is None if no λ does, if a wide range of λ gives the
        same digits, or if two causes imply different ones.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([[1, 0], [1, 1], [1, 2], [1, 3], [1, 5]], [1, 3, 2, 5, 7])
    >>> result = blr.check_weights([0.6486, 1.209], data, noise_sd=3, prior_sd=2)
    >>> result.correct, float(result.implied_penalty)
    (True, 2.25)
    """

    correct: bool
    message: str
    implied_penalty: float | None = None


def sentences(*texts: str) -> str:
    """Join the texts that are not empty into one message."""
    return " ".join(text for text in texts if text)
