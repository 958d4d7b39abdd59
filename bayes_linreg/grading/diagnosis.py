"""Compare a function's answers with the right ones, and with those of each known mistake.

If no known mistake fits, look for a pattern: a factor, another penalty, or an offset.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.grading.attempts import Attempt
from bayes_linreg.grading.conventions import treatments
from bayes_linreg.grading.mistakes import (
    PENALTIES,
    VARIANCES,
    Mistake,
    WrongPenalty,
    hint,
    mistakes_in,
)
from bayes_linreg.grading.parameters import MEANINGS, ParameterBinding
from bayes_linreg.grading.problems import (
    ONES,
    QUANTITIES,
    TOLERANCE,
    WIDE,
    Change,
    Problem,
    Quantity,
    inverse,
    relative_error,
)
from bayes_linreg.grading.verdict import FormulaCheck, sentences

Run = Callable[[Quantity, Problem], Attempt]
Values = dict[Problem, Array]  # a function's answer to each probe, all of the right shape

LEAST_MATCHES = 3  # the probes on which a mistake must give the function's answer
SAME_NUMBER = 1e-5  # for factors and penalties, which are derived from values within TOLERANCE
CLOSE = 1e-3  # an error below this looks like rounding or an early stop, not like wrong algebra
# A stable method turns these relative changes in X into far less than UNSTABLE in its answer.
PERTURBATIONS = (1e-11, -3e-12)
UNSTABLE = 1e-7
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def diagnose(
    q: Quantity, probes: list[Problem], run: Run, binding: ParameterBinding, hints: bool
) -> FormulaCheck:
    """Mark one quantity: as right, as a known mistake, as an error, or else as wrong."""
    attempts = {p: run(q, p) for p in probes}
    first = attempts[probes[0]]
    if first.unwritten and all(a.value is None for a in attempts.values()):
        return unwritten(q, first)

    right = [p for p, a in attempts.items() if relative_error(a.value, q.right(p)) <= TOLERANCE]
    excused = {}
    for p in probes:
        if p.awkward and p not in right and _breaks_down(q, p, run):
            excused[p] = attempts.pop(p)
    if len(right) == len(attempts):
        return _correct(q, first, excused, hints)

    causes: dict[str, Mistake] = {}
    for known in _cached_catalogue(q, probes[0], binding.takes("penalty")):
        if known.name not in causes and _explains(q, known, attempts):
            causes[known.name] = known
    if causes:
        return _name_causes(q, list(causes.values()), hints)

    values = {}
    for p, a in attempts.items():
        if a.value is None:
            message = f"With {p}, your function {a.fault}."
            if {other.awkward for other in right} == {WIDE}:
                message += " It is right only when d > n."
            return FormulaCheck(q.name, "error", message)
        if a.value.shape != q.right(p).shape:
            message = (
                f"With {p}, your function returns shape {a.value.shape}. It should return "
                f"{q.form}, shape {q.right(p).shape}."
            )
            return FormulaCheck(q.name, "error", message)
        values[p] = a.value

    if hints:
        return FormulaCheck(q.name, "wrong", _extent(q, values))
    pattern = _factor(q, values) or _other_penalty(q, values) or _offset(q, values)
    message = pattern or f"{_extent(q, values)} {_smallest_failure(q, values, binding)}"
    return FormulaCheck(q.name, "wrong", message)


def unwritten(q: Quantity, blank: Attempt) -> FormulaCheck:
    message = f"Your {q.noun} is not written yet: the function {blank.fault}."
    return FormulaCheck(q.name, "unwritten", message)


def _breaks_down(q: Quantity, p: Problem, run: Run) -> bool:
    """Say whether the function refused an awkward problem, or answered with rounding error."""
    a = run(q, p)
    if a.value is None:
        return a.numerical or a.refused
    if q.name == "ml" and p.awkward != ONES:  # ML is not unique there
        return True
    nearby = (run(q, p.perturbed(size)) for size in PERTURBATIONS)
    return any(relative_error(other.value, a.value) > UNSTABLE for other in nearby)


def _correct(
    q: Quantity, first: Attempt, excused: dict[Problem, Attempt], hints: bool
) -> FormulaCheck:
    message = f"Your {q.noun} is correct."
    if first.is_part:
        message += f" Of the values that it returns, only the {q.noun} was checked."
    caveats = []
    if first.spare_axis:
        caveats.append("Note that it has a spare axis, which broadcasts against a flat y.")
    if excused:
        caveats.append(_limits(q, excused, hints))
    return FormulaCheck(q.name, "correct", sentences(message, *caveats), caveat=sentences(*caveats))


def _limits(q: Quantity, excused: dict[Problem, Attempt], hints: bool) -> str:
    """Say on which awkward problems a right method fails, and what would work there."""
    cases = " or when ".join(dict.fromkeys(p.awkward for p in excused))
    text = f"Note that it fails when {cases}"
    faults = [a.fault for a in excused.values() if a.fault and not a.numerical]
    if faults:
        text += f": it {faults[0]}"
    if hints or all(p.awkward == ONES for p in excused):
        return f"{text}."
    if q.name == "ml":
        return (
            f"{text}. There XᵀX has no inverse, and many weights fit equally well. The shortest "
            "come from the pseudo-inverse, np.linalg.pinv(X) @ y."
        )
    return (
        f"{text}. The posterior exists there too, although XᵀX is singular: solving with "
        "XᵀX + λI, or with σ²I + s²XXᵀ, always works."
    )


# Known mistakes


def catalogue(q: Quantity, p: Problem, takes_penalty: bool = False) -> Iterator[Mistake]:
    """Yield the mistakes and conventions that are possible for q under a prior like that of p."""
    yield from mistakes_in(q.name, p)
    if q.name in ("shape", "scale"):
        return
    has_matrix = p.relative_precision is not None
    if q.name != "ml" and not has_matrix:
        for penalty in PENALTIES:
            yield _wrong_penalty(q, penalty, takes_penalty)
    # The other quantities depend on the variances only through λ.
    if has_matrix or q.name in ("covariance", "predictive_variance", "log_evidence"):
        for name, change, text in VARIANCES:
            message = f"Your {q.noun} {text}"
            yield _changed(q, name, change, message, convention=name == "unit-noise")
    if not p.has_general_prior:
        yield from _other_treatments(q)
    if q.name == "predictive_mean":
        yield from (_inside_prediction(q, wrong) for wrong in mistakes_in("mean", p))
    if q.name == "predictive_variance":
        yield from (_inside_prediction(q, wrong) for wrong in mistakes_in("covariance", p))


def _changed(q: Quantity, name: str, change: Change, message: str, convention: bool) -> Mistake:
    """Make a mistake of the right formula on a changed problem."""
    return Mistake(name, lambda p: q.of(change(p)), message, convention)


def _wrong_penalty(q: Quantity, penalty: WrongPenalty, takes_penalty: bool) -> Mistake:
    if takes_penalty and penalty.objective:
        message = (
            f"Your {q.noun} is right for the objective {penalty.objective}. Here λ is the penalty "
            "in ‖y − Xw‖² + λ‖w‖²."
        )
        return _changed(q, penalty.name, penalty.apply, message, convention=True)
    message = f"{_right_but_with(q)} λ = {penalty.written}. It should be σ²/s²: {penalty.why}."
    convention = penalty.name == "unit-noise" and q.name == "mean"
    return _changed(q, penalty.name, penalty.apply, message, convention)


def _right_but_with(q: Quantity) -> str:
    """Start a sentence that goes on to give the λ that was used."""
    if q.is_weights:
        return f"Your {q.noun} is a ridge solution, but with"
    return f"Your {q.noun} has the right form, but with"


def _other_treatments(q: Quantity) -> Iterator[Mistake]:
    ours = "Here X is the whole design, as given"
    if q.name != "ml":
        ours += ", and every weight has the same prior"
    for way in treatments():
        if way.reporting and q.name != "mean":
            continue
        if way.name == "added-intercept" and q.name == "ml":  # ML has no penalty to put on it
            continue
        message = f"Your {q.noun} is right for a fit {way.description}. {ours}."
        yield _changed(q, way.name, way.apply, message, convention=True)


def _inside_prediction(q: Quantity, wrong: Mistake) -> Mistake:
    """Carry a mistake in the posterior through the right formula for a prediction."""
    is_mean = q.name == "predictive_mean"
    moment = QUANTITIES["mean" if is_mean else "covariance"]
    form = "xᵀm, but with another m" if is_mean else "xᵀSx + σ², but with another S"

    def formula(p: Problem) -> Array | float:
        value = np.asarray(wrong.formula(p))
        if value.shape != moment.right(p).shape:
            return np.nan
        if is_mean:
            return p.X_new @ value
        return p.xSx(value) + p.sigma**2

    return wrong._replace(formula=formula, message=f"Your {q.noun} is {form}. {wrong.message}")


# Every binding and layout of every function meets the same mistakes on the same probes.
@lru_cache(maxsize=128)
def _cached_catalogue(q: Quantity, p: Problem, takes_penalty: bool) -> list[Mistake]:
    return list(catalogue(q, p, takes_penalty))


@lru_cache(maxsize=8192)
def _wrong_answer(known: Mistake, p: Problem) -> Array:
    return np.asarray(known.formula(p))


def _explains(q: Quantity, known: Mistake, attempts: dict[Problem, Attempt]) -> bool:
    """Say whether a mistake gives the function's answer on every probe where it gives one."""
    matched = {}
    for p, a in attempts.items():
        expected = _wrong_answer(known, p)
        # Cholesky's method rightly refuses XᵀX − λI once that is no longer positive definite.
        indefinite = known.name == "penalty-negative" and np.linalg.eigvalsh(p.G)[0] < p.lam
        if not np.isfinite(expected).all() or (indefinite and a.numerical):
            continue
        if relative_error(a.value, expected) > q.match_tolerance:
            return False
        matched[p] = expected
    # A match means little unless the mistake is, somewhere, far from the right answer.
    errors = [relative_error(expected, q.right(p)) for p, expected in matched.items()]
    return len(matched) >= LEAST_MATCHES and max(errors) > 100 * q.match_tolerance


def _name_causes(q: Quantity, causes: list[Mistake], hints: bool) -> FormulaCheck:
    start = ""
    texts = [cause.message for cause in causes]
    if hints:
        start = f"Your {q.noun} is not right yet. "
        texts = [hint(cause.name) for cause in causes]
    if len(causes) > 1:
        message = f"{start}More than one cause fits. {' Or: '.join(dict.fromkeys(texts))}"
        return FormulaCheck(q.name, "wrong", message)
    (cause,) = causes
    if cause.convention:
        return FormulaCheck(q.name, "convention", start + texts[0], cause.name)
    return FormulaCheck(q.name, "mistake", start + texts[0], cause.name)


# Patterns in a wrong formula that is not in the catalogue. Each gives "" if it does not hold.


def _is_one_number(values: Values) -> bool:
    """A single number is always some multiple of the right one, and fits some penalty."""
    return all(value.ndim == 0 for value in values.values())


def _factor(q: Quantity, values: Values) -> str:
    ratios = {}
    for p, value in values.items():
        right = q.right(p)
        ratio = float(np.sum(value * right) / np.sum(right**2))
        if not ratio or relative_error(value, ratio * right) > TOLERANCE:
            return ""
        ratios[p] = ratio
    law = _power_law(ratios)
    if law and law != "1":
        return f"Your {q.noun} is the right one times {law}, on every problem tried."
    right_somewhere = np.isclose(list(ratios.values()), 1, rtol=10 * SAME_NUMBER).any()
    if _is_one_number(values) or right_somewhere:
        return ""
    return f"Your {q.noun} is the right one times a factor. {_trend(ratios)}"


def _other_penalty(q: Quantity, values: Values) -> str:
    general_prior = any(p.has_general_prior for p in values)
    if _is_one_number(values) or general_prior or q.name == "predictive_mean":
        return ""
    penalised = q
    should = "It should be σ²/s²"
    if q.name == "ml":
        penalised = QUANTITIES["mean"]
        should = "ML has no penalty"

    penalties = {}
    for p, value in values.items():
        penalties[p] = _implied_penalty(q, p, value)
        if relative_error(value, penalised.of(p.with_penalty(penalties[p]))) > TOLERANCE:
            return ""
    if all(_same_number(lam, p.lam) for p, lam in penalties.items()):
        return ""
    law = _power_law(penalties)
    if law:
        return f"{_right_but_with(q)} λ = {law}. {should}."
    return f"{_right_but_with(q)} another λ. {should}. {_trend(penalties)}"


def _implied_penalty(q: Quantity, p: Problem, value: Array) -> float:
    """Return the only λ that could have given this value."""
    if q.is_weights:  # Xᵀ(y − Xw) = λw
        return float(value @ p.X.T @ (p.y - p.X @ value) / (value @ value))
    if q.name == "covariance":  # σ²S⁻¹ = XᵀX + λI
        return float(np.trace(p.sigma**2 * inverse(value) - p.G) / p.d)

    from scipy.optimize import brentq  # slow to load, and seldom needed

    # The predictive variance falls as λ grows.
    def excess(log_penalty: float) -> float:
        return float(q.of(p.with_penalty(np.exp(log_penalty))).sum() - value.sum())

    low, high = -12, 18  # these reach far beyond the probes' own penalties
    if not excess(low) > 0 > excess(high):
        return np.nan
    return float(np.exp(brentq(excess, low, high)))


def _offset(q: Quantity, values: Values) -> str:
    if q.name not in ("log_evidence", "predictive_variance"):
        return ""
    offsets = {}
    for p, value in values.items():
        offsets[p] = float(np.mean(value - q.right(p)))
        if relative_error(value, q.right(p) + offsets[p]) > TOLERANCE:
            return ""
    sign = np.sign(max(offsets.values()))
    law = _power_law({p: sign * offset for p, offset in offsets.items()})
    if not law:
        return ""
    side = "large" if sign > 0 else "small"
    return f"Your {q.noun} is too {side} by {law}, on every problem tried."


def _same_number(a: Array | float, b: float) -> bool:
    return np.allclose(a, b, rtol=SAME_NUMBER, atol=0)


def _sizes(p: Problem) -> dict[str, float]:
    return {"σ": p.sigma, "s": p.s, "n": p.n, "d": p.d}


def _power_law(numbers: dict[Problem, float]) -> str:
    """Write the numbers as c·σᵃsᵇnᶜdᵉ with whole or half powers, if that gives all of them."""
    values = np.array(list(numbers.values()))
    if not values.min() * values.max() > 0:
        return ""
    logs = np.log([list(_sizes(p).values()) for p in numbers])
    design = np.column_stack([np.ones(len(logs)), logs])
    slopes = np.linalg.lstsq(design, np.log(np.abs(values)))[0][1:]
    powers = np.round(2 * slopes) / 2
    constants = values / np.exp(logs @ powers)
    constant = float(np.median(constants))
    if not _same_number(constants, constant):
        return ""
    return _write_product(constant, dict(zip("σsnd", powers, strict=True)))


def _write_product(constant: float, powers: dict[str, float]) -> str:
    above = [_write_power(symbol, powers[symbol]) for symbol in "ndσs" if powers[symbol] > 0]
    below = [_write_power(symbol, -powers[symbol]) for symbol in "ndσs" if powers[symbol] < 0]
    text = f"{constant:.6g}".replace("-", "−")
    if above:
        text = {"1": "", "−1": "−"}.get(text, f"{text}·") + "".join(above)
    if len(below) > 1:
        return f"{text}/({''.join(below)})"
    return "/".join([text, *below])


def _write_power(symbol: str, power: float) -> str:
    if power % 1:
        return f"(√{_write_power(symbol, 2 * power)})"
    if power == 1:
        return symbol
    return symbol + f"{power:.0f}".translate(SUPERSCRIPTS)


def _trend(numbers: dict[Problem, float]) -> str:
    """Give the number on one probe, and on those that differ from it in a single way."""
    base = list(numbers)[1]
    parts = [f"Yours is {numbers[base]:.6g} for {base}"]
    for p, number in numbers.items():
        changes = _sizes(p).items() - _sizes(base).items()
        if len(changes) == 1:
            symbol, size = changes.pop()
            text = "the same" if _same_number(number, numbers[base]) else f"{number:.6g}"
            parts.append(f"{text} with {symbol} = {size:g}")
    return "; ".join(parts) + "."


def _extent(q: Quantity, values: Values) -> str:
    """Say how far off the function is, and on which problems."""
    errors = {p: relative_error(value, q.right(p)) for p, value in values.items()}
    worst = max(errors.values())
    wrong = [p for p in errors if errors[p] > TOLERANCE]
    if worst < CLOSE:
        return (
            f"Your {q.noun} is close, but off by up to {worst:.1g} of its size, where float64 "
            f"algebra stays within {TOLERANCE:g}. Look for rounding, or a loop that stops early."
        )
    if all(p.awkward for p in wrong):
        cases = " and when ".join(dict.fromkeys(p.awkward for p in wrong))
        return f"Your {q.noun} is right on ordinary problems, but wrong when {cases}."
    if {p.awkward for p in errors if p not in wrong} == {WIDE}:
        return f"Your {q.noun} is right only when d > n."
    share = "all" if len(wrong) == len(errors) else "some"
    return (
        f"Your {q.noun} is wrong on {share} of the problems tried, and no single known mistake "
        "explains it."
    )


def _smallest_failure(q: Quantity, values: Values, binding: ParameterBinding) -> str:
    p = next(p for p in values if relative_error(values[p], q.right(p)) > TOLERANCE)
    call = ", ".join(
        f"{m} = {write_numbers(MEANINGS[m].value(p))}" for m in binding.meanings.values()
    )
    given = write_numbers(values[p])
    return f"With {call}, yours is {given} and the right answer is {write_numbers(q.right(p))}."


def write_numbers(value: Array | float) -> str:
    """Write a number or an array on one line, to seven figures."""
    array = np.asarray(value)
    if array.ndim:
        return f"[{', '.join(map(write_numbers, array))}]"
    return f"{array + 0.0:.7g}"  # adding 0.0 turns −0 into 0
