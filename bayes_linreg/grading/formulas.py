"""`check_formula`: is this formula right, and if not, what did its author do?

The function is tried under each binding of its parameters (`parameters.py`), on small problems
(`problems.py`), and its answers are compared with those of known mistakes (`diagnosis.py`).
"""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.data.validation import Array, flag
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.grading.attempts import Attempt, attempt, has_shape, pick
from bayes_linreg.grading.diagnosis import diagnose, unwritten
from bayes_linreg.grading.parameters import (
    MATRICES,
    MEANINGS,
    ParameterBinding,
    bindings,
    how_to_place,
    in_words,
    other_readings,
    why_unbound,
)
from bayes_linreg.grading.problems import (
    LINES,
    PROBES,
    QUANTITIES,
    SLOPE_FIRST,
    TOLERANCE,
    Problem,
    Quantity,
    relative_error,
    with_prior,
)
from bayes_linreg.grading.verdict import FormulaCheck, sentences

Layout = dict[str, Callable]  # what to do to the argument with each meaning
AS_COLUMNS: Layout = dict.fromkeys(["y", "prior_mean", "posterior_mean"], np.vstack)
TRANSPOSED: Layout = dict.fromkeys(["X", "X_new"], np.transpose)
RANDOM_NAMES = {"random", "default_rng", "rvs"}  # as in np.random and scipy.stats


def check_formula(
    f: Callable[..., Any],
    quantity: str,
    *,
    meanings: Mapping[str, str] | None = None,
    hints: bool = False,
) -> FormulaCheck:
    """Test a function that computes a regression formula, and say what is wrong with it.

    The function is called on 16 small, fixed problems. Its answers are compared with the right
    ones, from ``textbook``, and with those of known mistakes. The model is y ~ N(Xw, σ²I), where
    X is n×d and is the whole design. The prior is w ~ N(0, s²I), or N(m₀, S₀) if the function
    takes a prior mean or matrix.

    Parameters
    ----------
    f : callable
        The function to test. The names of its parameters say what it takes, in any order: for
        example ``Phi, t, alpha, beta``, or ``X, y, lam``. Unknown names are tried by position, as
        ``X, y, noise_sd, prior_sd, X_new``. It may return its answer as a column, or as one
        entry of a tuple.
    quantity : str
        What ``f`` should return:

        - ``"ml"``: the d weights that maximise the likelihood.
        - ``"mean"``: the posterior mean, m = (XᵀX + λI)⁻¹Xᵀy with λ = σ²/s².
        - ``"covariance"``: the posterior covariance, S = σ²(XᵀX + λI)⁻¹.
        - ``"posterior"``: the pair ``(m, S)``. With five unknown names, the order is
          ``X, y, noise_sd, prior_mean, prior_cov``.
        - ``"predictive_mean"``: xᵀm for each row x of ``X_new``.
        - ``"predictive_variance"``: xᵀSx + σ² for each row x of ``X_new``.
        - ``"log_evidence"``: log N(y | 0, σ²I + s²XXᵀ).
        - ``"leave_one_out"``: the mean squared leave-one-out error, from ``X, y, penalty``.
        - ``"normal_inverse_gamma"``: the update ``(m, V, a, b)``, from ``X, y, m0, V0, a0, b0``.
          A function that takes a precision matrix may return V⁻¹ in place of V.
    meanings : dict, optional
        What some parameters stand for, whatever their names suggest, as in
        ``{"alpha": "prior_variance"}``. The meanings are:

        - data: ``X``, ``y``, ``X_new``, ``n_rows``, ``n_columns`` and ``identity`` (d×d);
        - noise: ``noise_sd``, ``noise_variance`` and ``noise_precision``;
        - prior: ``prior_sd``, ``prior_variance``, ``prior_precision``, ``prior_mean``,
          ``prior_cov``, ``prior_precision_matrix``, ``a0`` and ``b0``;
        - prior relative to the noise: ``penalty`` (λ), ``penalty_matrix`` (σ²S₀⁻¹) and
          ``relative_prior_cov`` (S₀/σ²);
        - posterior: ``posterior_mean`` and ``posterior_cov``.
    hints : bool, default False
        If True, the message says where to look and does not give the right answer.

    Returns
    -------
    FormulaCheck
        The mark, with ``correct``, ``outcome``, ``mistake`` and ``message``. An exception in
        ``f`` is reported there, and is not raised.

    Raises
    ------
    InputError
        If ``f`` is not callable, or a quantity, a meaning or a name in ``meanings`` is unknown.

    See Also
    --------
    check_weights : Test the weights that were found for one data set.

    Notes
    -----
    A pass shows that the algebra is right. It does not show numerical stability, because the
    problems are well conditioned.

    Examples
    --------
    >>> import numpy as np
    >>> import bayes_linreg as blr
    >>> def mean(X, y, noise_sd, prior_sd):
    ...     penalty = noise_sd / prior_sd
    ...     return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)
    >>> result = blr.check_formula(mean, "mean")
    >>> result.correct, result.mistake
    (False, 'sds-for-variances')

    The same code is right if its two scales are variances:

    >>> meanings = {"noise_sd": "noise_variance", "prior_sd": "prior_variance"}
    >>> blr.check_formula(mean, "mean", meanings=meanings)
    Your mean is correct.
    """
    if not callable(f):
        advice = _wrapper(f) or "Pass it without calling it."
        raise InputError(f"f must be a function, not {f!r:.40}. {advice}")
    if not isinstance(quantity, str) or quantity not in QUANTITIES:
        raise unknown("quantity", quantity, list(QUANTITIES))
    if not isinstance(meanings, Mapping | None):
        raise InputError("meanings must be a dict, such as {'v': 'noise_variance'}.")
    q = QUANTITIES[quantity]
    hints = flag(hints, "hints")

    # Wrong formulas divide by zero and invert singular matrices, ours as much as theirs.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        result = _mark(f, q, meanings or {}, hints)
    if result.outcome == "error" and _wrapper(f) not in result.message:
        return _extend(result, _wrapper(f))
    return result


class _Failure(NamedTuple):
    result: FormulaCheck
    trial: Trial


def _mark(f: Callable, q: Quantity, stated: Mapping[str, str], hints: bool) -> FormulaCheck:
    """Pass f if it is right under any usual binding, and otherwise explain the most usual one."""
    failures = []
    for binding in bindings(f, q, stated):
        trial = Trial(f, q, binding, hints)
        result = _in_any_layout(trial)
        if result.correct:
            return _mention_binding(result, binding)
        failures.append(_Failure(result, trial))
    if not failures and _wrapper(f):
        return _unmarked(q, f"it is not a plain function of the data. {_wrapper(f)}")
    if not failures:
        return _unmarked(q, why_unbound(f, q, stated))

    ran = [failure for failure in failures if failure.result.outcome != "error"]
    first, *others = ran or failures
    doubt = _doubt(first.result, first.trial)
    if doubt is not None:
        return doubt
    rivals = [other for other in others if other.result.mistake not in (None, first.result.mistake)]
    if rivals:
        cases = [f"With {case.trial.binding}: {case.result.message}" for case in [first, *rivals]]
        start = "It is not right under any usual reading, and the cause depends on which."
        return FormulaCheck(q.name, "wrong", sentences(start, *cases))

    result = _mention_binding(first.result, first.trial.binding)
    ignored = first.trial.ignored_parameters() if result.outcome == "wrong" else []
    if ignored:
        text = f"Changing {in_words(ignored, 'or')} has no effect on your result, but it should."
        return replace(result, message=sentences(text, result.message))
    return result


def _doubt(result: FormulaCheck, trial: Trial) -> FormulaCheck | None:
    """Return another mark if the failure may come from our assumptions, and not from the code."""
    q = trial.q
    binding = trial.binding
    if result.outcome in ("mistake", "wrong"):
        for other in other_readings(binding, q):
            if _is_right(replace(trial, binding=other)):
                return _depends_on_reading(result, binding, other)
    if result.outcome in ("mistake", "wrong", "error") and trial.has_unclear_tuple():
        reason = f"it returns several values that could be the {q.noun}. Return that alone."
        if result.mistake:
            reason += f" This applies to one of them: {result.message}"
        return _unmarked(q, reason)
    if result.outcome == "wrong" and trial.is_random():
        reason = (
            "it is random, or remembers earlier calls, and only an exact formula can be compared "
            "with ours. To test a sampler, give its draws to check_draws."
        )
        return _unmarked(q, reason)
    if result.outcome == "wrong" and binding.unknown_scales:
        return _unmarked(q, how_to_place(binding.unknown_scales, q))
    return None


def _is_right(trial: Trial) -> bool:
    """Say whether the function passes. One problem is usually enough to show that it does not."""
    for part in trial.q.parts or [trial.q]:
        right = part.right(trial.sample)
        value = trial.run(part, trial.sample).value
        if TOLERANCE < relative_error(value, right) < np.inf:
            return False
    return _in_any_layout(trial).correct


def _depends_on_reading(
    result: FormulaCheck, usual: ParameterBinding, other: ParameterBinding
) -> FormulaCheck:
    """Give both marks of a function that is right only if its names have unusual meanings."""
    stated = {name: other.meanings[name] for name in other.open_scales}
    message = (
        f"It is right with {other}. If you mean that, rename the parameters or pass "
        f"meanings={stated}. If you mean {usual}: {result.message}"
    )
    return replace(result, outcome="convention", message=message)


def _unmarked(q: Quantity, reason: str) -> FormulaCheck:
    return FormulaCheck(q.name, "error", f"Your {q.noun} could not be marked: {reason}")


def _wrapper(f: object) -> str:
    """Show how to test a class, or an object with a `fit` method. Give "" for anything else."""
    owner = f.__self__ if inspect.ismethod(f) else f
    if not (inspect.isclass(owner) or hasattr(owner, "fit")):
        return ""
    name = owner.__name__ if inspect.isclass(owner) else type(owner).__name__
    return (
        "Wrap the class in a function that builds it, fits it and returns the result, such as "
        f"`lambda X, y, penalty: {name}(penalty).fit(X, y).coef_`."
    )


def _extend(result: FormulaCheck, text: str) -> FormulaCheck:
    return replace(result, message=f"{result.message} {text}")


def _mention_binding(result: FormulaCheck, binding: ParameterBinding) -> FormulaCheck:
    """Say how the parameters were understood, where their names leave room for doubt."""
    doubtful = [name for name in binding.unnamed if MEANINGS[binding.meanings[name]].words]
    if result.outcome == "error":  # which may also come of taking y for X
        doubtful = list(binding.unnamed)
    if doubtful and result.outcome not in ("correct", "unwritten"):
        text = (
            f"This takes {binding.describe(doubtful)}, by position. For another meaning, use "
            "another name or pass meanings=."
        )
        return _extend(result, text)
    if binding.in_doubt and result.outcome != "unwritten":
        return _extend(result, f"This takes {binding}.")
    return result


@dataclass(frozen=True, eq=False)
class Trial:
    """A function under one binding of its parameters, and one layout of their values."""

    f: Callable
    q: Quantity
    binding: ParameterBinding
    hints: bool
    problems: tuple[Problem, ...] = PROBES
    layout: Layout = field(default_factory=dict)
    row_by_row: bool = False  # whether it is called once for each row of X_new
    attempts: dict[Problem, Attempt] = field(default_factory=dict, init=False)

    @property
    def probes(self) -> list[Problem]:
        """The problems, each with as general a prior as the function takes."""
        takes = self.binding.takes
        return [
            with_prior(p, takes("prior_mean"), takes(*MATRICES), takes("a0")) for p in self.problems
        ]

    @property
    def sample(self) -> Problem:
        """One ordinary problem, for tests that need no more."""
        return self.probes[0]

    def judge(self) -> FormulaCheck:
        """Mark the function on all the problems."""
        probes = self.probes
        if self.q.parts:
            result = self._judge_parts(probes)
        else:
            result = diagnose(self.q, probes, self.run, self.binding, self.hints)

        altered = next((a.altered for a in self.attempts.values() if a.altered), None)
        if not altered:
            return result
        fault = (
            f"your function changes {' and '.join(altered)} in place, which spoils the caller's "
            "data. Work on a copy."
        )
        if result.correct:
            return FormulaCheck(self.q.name, "error", f"Your values are right, but {fault}")
        return _extend(result, f"Also, {fault}")

    def run(self, part: Quantity, p: Problem) -> Attempt:
        """Return one part of the function's answer to a problem, calling it only once for all."""
        if p not in self.attempts:
            values = {m: MEANINGS[m].value(p) for m in self.binding.meanings.values()}
            for meaning in self.layout.keys() & values.keys():
                values[meaning] = self.layout[meaning](values[meaning])
            self.attempts[p] = attempt(self._call, values)
        return pick(self.attempts[p], part, part.right(p))

    def has_unclear_tuple(self) -> bool:
        """Say whether the function returns several values, of which more than one could be q."""
        if self.q.parts:
            return False
        made = self.run(self.q, self.sample)
        return made.unclear and relative_error(made.value, self.q.right(self.sample)) > TOLERANCE

    def is_random(self) -> bool:
        """Say whether the answer changes between calls, or would if it had no fixed seed."""
        code = getattr(inspect.unwrap(self.f), "__code__", None)
        if code and not RANDOM_NAMES.isdisjoint(code.co_names):
            return True
        return self._differs_from(replace(self))

    def ignored_parameters(self) -> list[str]:
        """List the parameters that the right answer depends on, and the function's does not."""
        ignored = []
        for name in self.binding.essential(self.q):
            doubled = {self.binding.meanings[name]: lambda value: 2 * value}
            if not self._differs_from(replace(self, layout=doubled)):
                ignored.append(name)
        return ignored if self._answers() else []

    def _answers(self) -> list[Array]:
        values = [self.run(part, self.sample).value for part in self.q.parts or [self.q]]
        return [value for value in values if value is not None]

    def _differs_from(self, other: Trial) -> bool:
        pairs = zip_longest(self._answers(), other._answers())
        return not all(np.array_equal(ours, theirs) for ours, theirs in pairs)

    def _call(self, values: dict[str, Any]) -> Any:
        if not self.row_by_row:
            return self.binding.call(self.f, values)
        rows = [self.binding.call(self.f, values | {"X_new": x}) for x in values["X_new"]]
        if isinstance(rows[0], tuple):
            return tuple(zip(*rows, strict=True))
        return np.ravel(rows)

    def _judge_parts(self, probes: list[Problem]) -> FormulaCheck:
        """Mark each part of a result such as (mean, covariance), and join the marks."""
        q = self.q
        results = [diagnose(part, probes, self.run, self.binding, self.hints) for part in q.parts]
        if self.binding.takes("prior_precision_matrix"):  # then a precision may come back too
            results = [result for result in results if result.mistake != "precision"]
        failed = {result.quantity: result for result in results if not result.correct}
        if not failed:
            caveat = results[0].caveat
            message = sentences(f"Your {q.noun} is correct.", caveat)
            return FormulaCheck(q.name, "correct", message, caveat=caveat)
        first, *later = failed.values()
        if first.outcome == "unwritten":
            return unwritten(q, self.attempts[probes[0]])

        # Later parts are computed from the first, so only a new, known mistake in them is news.
        shown = [first]
        for result in later:
            if result.mistake and all(result.mistake != other.mistake for other in shown):
                shown.append(result)
        texts = [result.message for result in shown]
        if first.outcome == "error":
            texts.append(f"The whole result should be {q.form}.")
        else:
            for part in q.parts:
                if part.name not in failed:
                    texts.append(f"Your {part.noun} is right.")
                elif failed[part.name] not in shown:
                    texts.append(f"Your {part.noun} is wrong too.")
        return replace(first, quantity=q.name, message=sentences(*texts))


def _in_any_layout(trial: Trial) -> FormulaCheck:
    """Mark the function on n×d arrays or, if it cannot take those, on a layout that it can."""
    result = trial.judge()
    if result.outcome in ("error", "wrong"):
        on_columns = replace(trial, layout=AS_COLUMNS).judge()
        if on_columns.correct or on_columns.mistake not in (None, "y-broadcast"):
            return _extend(on_columns, "It was given its vectors as columns.")

    # A function of a lower-case x that adds the ones itself may be meant for straight lines.
    builds_line = trial.binding.meanings.get("x") == "X" and result.mistake == "added-intercept"
    if result.outcome != "error" and not builds_line:
        return result

    transposed = replace(trial, layout=TRANSPOSED)
    other = _in_other_shape(
        transposed, "transposed", "observations as columns (X is d×n)", "X is n×d"
    )
    if other is None and trial.binding.takes("X_new"):
        by_row = replace(trial, row_by_row=True)
        other = _in_other_shape(
            by_row, "one-row", "one new x at a time", "X_new has a row for each x"
        )
    if other is not None:
        return other

    on_lines = _on_lines(trial)
    if on_lines.correct:
        return on_lines
    # A function that runs on some matrices X has a bug, whatever it makes of a vector.
    if on_lines.outcome == "error" or _ran_on_a_matrix(trial):
        return result
    return on_lines


def _in_other_shape(trial: Trial, name: str, theirs: str, ours: str) -> FormulaCheck | None:
    """Mark a function that expects another shape of X. Return None if that explains nothing."""
    result = trial.judge()
    if result.correct:
        message = f"Your {trial.q.noun} is right with {theirs}. Here {ours}."
        return FormulaCheck(trial.q.name, "convention", message, name)
    if result.mistake:
        message = f"Your function expects {theirs}, but here {ours}. There is more."
        return FormulaCheck(trial.q.name, "wrong", f"{message} {result.message}")
    return None


def _ran_on_a_matrix(trial: Trial) -> bool:
    part = (trial.q.parts or [trial.q])[0]
    return any(has_shape(trial.run(part, p).value, part.right(p).shape) for p in trial.attempts)


def _on_lines(trial: Trial) -> FormulaCheck:
    """Mark a function that takes a vector x, and builds the columns 1 and x itself."""
    results = []
    for words, problems, column in [("(1, x)", LINES, 1), ("(x, 1)", SLOPE_FIRST, 0)]:
        note = f"It was judged on straight lines, with the columns {words} built from x."
        as_vector = _only(column)
        as_column = _only([column])
        for layout in as_vector, as_column, as_column | AS_COLUMNS:
            result = _extend(replace(trial, problems=problems, layout=layout).judge(), note)
            if result.correct:
                return result
            # A broken function of a matrix may happen to run on one column.
            if layout is as_vector or "x" in trial.binding.meanings:
                results.append(result)
    return max(results, key=lambda result: (bool(result.mistake), result.outcome != "error"))


def _only(columns: int | list[int]) -> Layout:
    return dict.fromkeys(["X", "X_new"], lambda X: X[:, columns])
