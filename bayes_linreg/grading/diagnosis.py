"""Compare a function's answers with the right ones, and with those of each known mistake."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.grading import mistakes
from bayes_linreg.grading.attempts import Attempt
from bayes_linreg.grading.conventions import conventions
from bayes_linreg.grading.mistakes import PENALTIES, Mistake, Penalty, hint
from bayes_linreg.grading.parameters import MEANINGS, Reading
from bayes_linreg.grading.problems import (
    ONES,
    QUANTITIES,
    TOLERANCE,
    WIDE,
    Problem,
    Quantity,
    Step,
    gap,
    inverse,
)
from bayes_linreg.grading.verdict import FormulaCheck

Run = Callable[[Quantity, Problem], Attempt]


def diagnose(
    q: Quantity, probes: list[Problem], run: Run, reading: Reading, hints: bool
) -> FormulaCheck:
    attempts = {p: run(q, p) for p in probes}
    first = attempts[probes[0]]
    if first.unwritten and all(a.value is None for a in attempts.values()):
        message = f"Your {q.noun} is not written yet: the function {first.fault}."
        return FormulaCheck(q.name, "unwritten", message)
    right = [p for p, a in attempts.items() if gap(a.value, q.right(p)) <= TOLERANCE]
    excused = [p for p in probes if p.awkward and p not in right and _breaks_down(q, p, run)]
    broken = {p: attempts.pop(p) for p in excused}
    if len(right) == len(attempts):
        words = [f"Your {q.noun} is correct.", first.note, _note(q, broken, hints)]
        return FormulaCheck(q.name, "correct", " ".join(filter(None, words)))

    causes: dict[str, Mistake] = {}
    for known in _entries(q, probes[0], reading.takes("penalty")):
        if known.name not in causes and _explains(q, known, attempts):
            causes[known.name] = known
    if causes:
        return _named(q, list(causes.values()), hints)

    answers = []
    for p, a in attempts.items():
        if a.value is None:
            message = f"With {p}, your function {a.fault}."
            if {other.awkward for other in right} == {WIDE}:
                message += " It is right only when d > n."
            return FormulaCheck(q.name, "error", message)
        if a.value.shape != (shape := q.right(p).shape):
            message = (
                f"With {p}, your function returns shape {a.value.shape}. It should return "
                f"{q.layout}, shape {shape}."
            )
            return FormulaCheck(q.name, "error", message)
        answers.append((p, a.value))
    message = extent(q, answers) if hints else clues(q, answers, reading)
    return FormulaCheck(q.name, "wrong", message)


# Each reading and layout of each function meets the same mistakes on the same probes.
@lru_cache(maxsize=128)
def _entries(q: Quantity, p: Problem, takes_penalty: bool) -> list[Mistake]:
    return list(catalogue(q, p, takes_penalty))


@lru_cache(maxsize=8192)
def _predicted(known: Mistake, p: Problem) -> Array:
    return np.asarray(known.formula(p))


def _named(q: Quantity, causes: list[Mistake], hints: bool) -> FormulaCheck:
    texts = [hint(cause.name) if hints else cause.message for cause in causes]
    start = f"Your {q.noun} is not right yet. " if hints else ""
    if len(causes) > 1:
        message = f"{start}More than one cause fits. {' Or: '.join(dict.fromkeys(texts))}"
        return FormulaCheck(q.name, "wrong", message)
    convention, name = causes[0].convention, causes[0].name
    return FormulaCheck(q.name, "convention" if convention else "mistake", start + texts[0], name)


def _breaks_down(q: Quantity, p: Problem, run: Run) -> bool:
    """Whether f refused an awkward problem, or gave rounding error from a singular matrix."""
    a = run(q, p)
    if a.value is None:
        return a.numerical or a.refused
    if q.name == "ml" and p.awkward != ONES:  # ML is not unique there
        return True
    return any(gap(run(q, p.nudged(size)).value, a.value) > 1e-7 for size in (1e-11, -3e-12))


def _explains(q: Quantity, known: Mistake, attempts: dict[Problem, Attempt]) -> bool:
    """Whether the mistake gives f's answer on every probe where it gives an answer at all."""
    matched, telling = 0, False
    for p, a in attempts.items():
        expected = _predicted(known, p)
        # Cholesky's method rightly refuses XᵀX − λI once that is no longer positive definite.
        refused = known.name == "penalty-negative" and np.linalg.eigvalsh(p.G)[0] < p.lam
        if not np.isfinite(expected).all() or (refused and a.numerical):
            continue
        if gap(a.value, expected) > q.likeness:
            return False
        matched += 1
        telling = telling or gap(expected, q.right(p)) > 100 * q.likeness
    return matched >= 3 and telling


def _note(q: Quantity, broken: dict[Problem, Attempt], hints: bool) -> str:
    if not broken:
        return ""
    cases = " or when ".join(dict.fromkeys(p.awkward for p in broken))
    faults = [a.fault for a in broken.values() if a.fault and not a.numerical]
    start = f"Note that it fails when {cases}" + (f": it {faults[0]}." if faults else ".")
    if hints or all(p.awkward == ONES for p in broken):
        return start
    if q.name == "ml":
        return (
            f"{start} There XᵀX has no inverse, and many weights fit equally well. The shortest "
            "come from the pseudo-inverse, np.linalg.pinv(X) @ y."
        )
    return (
        f"{start} The posterior exists there too, although XᵀX is singular: solving with "
        "XᵀX + λI, or with σ²I + s²XXᵀ, always works."
    )


def catalogue(q: Quantity, p: Problem, takes_penalty: bool = False) -> Iterator[Mistake]:
    """The mistakes and conventions that are possible for q under a prior like that of p."""
    yield from mistakes.own(q.name, p)
    matrix = p.relative_precision is not None
    if q.name in ("shape", "scale"):
        return
    if q.name != "ml" and not matrix:
        yield from (_penalty(q, penalty, takes_penalty) for penalty in PENALTIES)
    if matrix or q.name in ("covariance", "predictive_variance", "log_evidence"):
        for name, change, text in mistakes.VARIANCES:  # the other quantities need only λ
            yield _throughout(q, name, change, f"Your {q.noun} {text}", name == "unit-noise")
    prior = "" if q.name == "ml" else ", and every weight has the same prior"
    for way in () if p.general else conventions():
        needs_prior = way.name == "added-intercept"
        if (q.name == "mean" or not way.reporting) and not (needs_prior and q.name == "ml"):
            message = (
                f"Your {q.noun} is right for a fit {way.description}. Here X is the whole design, "
                f"as given{prior}."
            )
            yield _throughout(q, way.name, way.apply, message, convention=True)
    if inner := {"predictive_mean": "mean", "predictive_variance": "covariance"}.get(q.name):
        yield from (_inside_prediction(q, wrong) for wrong in mistakes.own(inner, p))


def _throughout(q: Quantity, name: str, change: Step, message: str, convention: bool) -> Mistake:
    """The right formula, on a problem that has been changed."""
    return Mistake(name, lambda p: q.of(change(p)), message, convention)


def _penalty(q: Quantity, penalty: Penalty, takes_penalty: bool) -> Mistake:
    message = f"{has_penalty(q)} λ = {penalty.written}. It should be σ²/s²: {penalty.why}."
    convention = penalty.name == "unit-noise" and q.name == "mean"
    if takes_penalty and penalty.objective:
        message = (
            f"Your {q.noun} is right for the objective {penalty.objective}. Here λ is the penalty "
            "in ‖y − Xw‖² + λ‖w‖²."
        )
        convention = True
    return _throughout(q, penalty.name, penalty.apply, message, convention)


def _inside_prediction(q: Quantity, wrong: Mistake) -> Mistake:
    mean = q.name == "predictive_mean"
    form = "xᵀm, but with another m" if mean else "xᵀSx + σ², but with another S"

    def formula(p: Problem) -> object:
        inner = np.asarray(wrong.formula(p))
        if inner.shape != QUANTITIES["mean" if mean else "covariance"].right(p).shape:
            return np.nan
        return p.X_new @ inner if mean else p.spread(inner) + p.sigma**2

    return wrong._replace(formula=formula, message=f"Your {q.noun} is {form}. {wrong.message}")


Answers = Sequence[tuple[Problem, Array]]  # all of the right shape
RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def has_penalty(q: Quantity) -> str:
    """The start of a sentence that goes on to give the λ that was used."""
    form = "is a ridge solution" if q.name in ("ml", "mean") else "has the right form"
    return f"Your {q.noun} {form}, but with"


def clues(q: Quantity, answers: Answers, reading: Reading) -> str:
    clue = _factor(q, answers) or _penalty(q, answers) or _offset(q, answers)
    return clue or f"{extent(q, answers)} {_smallest_failure(q, answers, reading)}"


def _factor(q: Quantity, answers: Answers) -> str:
    probes, ratios = [p for p, _ in answers], []
    for p, value in answers:
        right = q.right(p)
        ratios.append(float(np.sum(value * right) / np.sum(right**2)))
        if not ratios[-1] or gap(value, ratios[-1] * right) > TOLERANCE:
            return ""
    if (law := _power_law(probes, ratios)) and law != "1":
        return f"Your {q.noun} is the right one times {law}, on every problem tried."
    # Any single number is a multiple of another.
    if not answers[0][1].ndim or np.isclose(ratios, 1, rtol=1e-4).any():
        return ""
    return f"Your {q.noun} is the right one times a factor. {_trend(probes, ratios)}"


def _penalty(q: Quantity, answers: Answers) -> str:
    # A single number fits some penalty by accident.
    if not answers[0][1].ndim or answers[0][0].general or q.name == "predictive_mean":
        return ""
    probes, found = [p for p, _ in answers], []
    for p, value in answers:
        lam = _implied_penalty(q, p, value)
        right = q.of(p.with_penalty(lam)) if q.name != "ml" else p.with_penalty(lam).mean
        if gap(value, right) > TOLERANCE:
            return ""
        found.append(lam)
    if np.allclose(found, [p.lam for p in probes], rtol=1e-5, atol=0):
        return ""
    should = "ML has no penalty" if q.name == "ml" else "It should be σ²/s²"
    if law := _power_law(probes, found):
        return f"{has_penalty(q)} λ = {law}. {should}."
    return f"{has_penalty(q)} another λ. {should}. {_trend(probes, found)}"


def _implied_penalty(q: Quantity, p: Problem, value: Array) -> float:
    """The only λ that could have given this value."""
    if q.name == "covariance":  # σ²S⁻¹ = XᵀX + λI
        return float(np.trace(p.sigma**2 * inverse(value) - p.G) / p.d)
    if q.name == "predictive_variance":  # it falls as λ grows, so search in log λ
        from scipy.optimize import brentq  # slow to load, and seldom needed

        def excess(log_penalty: float) -> float:
            return float(q.of(p.with_penalty(np.exp(log_penalty))).sum() - value.sum())

        return float(np.exp(brentq(excess, -12, 18))) if excess(-12) > 0 > excess(18) else np.nan
    return float(value @ p.X.T @ (p.y - p.X @ value) / (value @ value))  # Xᵀ(y − Xw) = λw


def _offset(q: Quantity, answers: Answers) -> str:
    if q.name not in ("log_evidence", "predictive_variance"):
        return ""
    shifts = [float(np.mean(value - q.right(p))) for p, value in answers]
    pairs = zip(answers, shifts, strict=True)
    if any(gap(value, q.right(p) + shift) > TOLERANCE for (p, value), shift in pairs):
        return ""
    law = _power_law([p for p, _ in answers], np.abs(shifts).tolist())
    if not law or min(shifts) * max(shifts) <= 0:
        return ""
    side = "large" if shifts[0] > 0 else "small"
    return f"Your {q.noun} is too {side} by {law}, on every problem tried."


def _power_law(probes: list[Problem], values: list[float]) -> str:
    """The values as c·σᵃsᵇnᶜdᵉ with whole or half powers, if that gives every one of them."""
    logs = np.log([[np.e, p.sigma, p.s, p.n, p.d] for p in probes])
    if not min(values) * max(values) > 0:
        return ""
    powers = np.round(2 * np.linalg.lstsq(logs, np.log(np.abs(values)))[0][1:]) / 2
    constants = np.array(values) / np.exp(logs[:, 1:] @ powers)
    if not np.allclose(constants, c := np.median(constants), rtol=1e-5, atol=0):
        return ""

    def product(sign: int) -> list[str]:
        pairs = sorted(zip(sign * powers, "σsnd", strict=True), key=lambda pair: pair[1] in "σs")
        return [_raised(symbol, power) for power, symbol in pairs if power > 0]

    number, above, below = f"{c:.6g}".replace("-", "−"), "".join(product(1)), product(-1)
    if above:
        number = {"1": "", "−1": "−"}.get(number, f"{number}·")
    under = f"({''.join(below)})" if len(below) > 1 else "".join(below)
    return f"{number}{above}/{under}" if under else f"{number}{above}"


def _raised(symbol: str, power: float) -> str:
    if power % 1:
        return f"(√{_raised(symbol, 2 * power)})"
    return symbol if power == 1 else symbol + f"{power:.0f}".translate(RAISED)


def _trend(probes: list[Problem], values: list[float]) -> str:
    """The value on one problem, and on those that differ from it in a single way."""
    base, value = probes[1], values[1]
    parts = [f"Yours is {value:.6g} for {base}"]
    for p, other in zip(probes, values, strict=True):
        changes = [
            f"{symbol} = {getattr(p, name):g}"
            for symbol, name in (("σ", "sigma"), ("s", "s"), ("n", "n"), ("d", "d"))
            if getattr(p, name) != getattr(base, name)
        ]
        if len(changes) == 1:
            same = np.isclose(other, value, rtol=1e-5, atol=0)
            parts.append(f"{'the same' if same else f'{other:.6g}'} with {changes[0]}")
    return "; ".join(parts) + "."


def extent(q: Quantity, answers: Answers) -> str:
    gaps = {p: gap(value, q.right(p)) for p, value in answers}
    wrong = [p for p in gaps if gaps[p] > TOLERANCE]
    if (worst := max(gaps.values())) < 1e-3:
        return (
            f"Your {q.noun} is close, but off by up to {worst:.1g} of its size, where float64 "
            f"algebra stays within {TOLERANCE:g}."
        )
    if all(p.awkward for p in wrong):
        cases = " and when ".join(dict.fromkeys(p.awkward for p in wrong))
        return f"Your {q.noun} is right on ordinary problems, but wrong when {cases}."
    if {p.awkward for p in gaps if p not in wrong} == {WIDE}:
        return f"Your {q.noun} is right only when d > n."
    share = "all" if len(wrong) == len(gaps) else "some"
    return (
        f"Your {q.noun} is wrong on {share} of the problems tried, and no single known mistake "
        "explains it."
    )


def _smallest_failure(q: Quantity, answers: Answers, reading: Reading) -> str:
    p, value = next((p, value) for p, value in answers if gap(value, q.right(p)) > TOLERANCE)
    call = ", ".join(f"{m} = {shown(MEANINGS[m].value(p))}" for m in reading.meanings.values())
    return f"With {call}, yours is {shown(value)} and the right answer is {shown(q.right(p))}."


def shown(value: Array | float) -> str:
    array = np.asarray(value)
    return f"[{', '.join(map(shown, array))}]" if array.ndim else f"{array + 0.0:.7g}"
