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
        """Raise AssertionError with the message unless correct, as pytest or nbgrader expects."""
        if not self.correct:
            raise AssertionError(self.message)

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        return paragraph(self.message)


@dataclass(frozen=True, repr=False)
class FormulaCheck(Mark):
    """The mark for one formula or exercise.

    `mistake` names a recognised mistake or convention. `caveat` is the part of the message that
    the author of a correct answer should still read.
    """

    quantity: str
    outcome: Outcome
    message: str
    mistake: str | None = None
    caveat: str = ""

    @property
    def correct(self) -> bool:
        return self.outcome == "correct"


@dataclass(frozen=True, repr=False)
class WeightsCheck(Mark):
    """The mark for a vector of weights.

    `implied_penalty` is None if no λ gives the weights, or if they cannot tell which one does.
    """

    correct: bool
    message: str
    implied_penalty: float | None = None


def sentences(*texts: str) -> str:
    """Join the texts that are not empty into one message."""
    return " ".join(text for text in texts if text)
