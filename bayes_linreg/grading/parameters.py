"""What a function takes, read from the names of its parameters."""

from __future__ import annotations

import inspect
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter
from itertools import product
from typing import Any, NamedTuple

from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.grading.problems import Problem, Quantity


class Meaning(NamedTuple):
    slot: str  # a function takes each slot once, in one form or another
    words: str
    value: Callable[[Problem], Any]


MEANINGS = {
    "X": Meaning("X", "", lambda p: p.X),
    "y": Meaning("y", "", lambda p: p.y),
    "X_new": Meaning("X_new", "", lambda p: p.X_new),
    "noise_sd": Meaning("noise", "the noise sd σ", lambda p: p.sigma),
    "noise_variance": Meaning("noise", "the noise variance σ²", lambda p: p.sigma**2),
    "noise_precision": Meaning("noise", "the noise precision 1/σ²", lambda p: p.sigma**-2),
    "prior_sd": Meaning("prior", "the prior sd s", lambda p: p.s),
    "prior_variance": Meaning("prior", "the prior variance s²", lambda p: p.s**2),
    "prior_precision": Meaning("prior", "the prior precision 1/s²", lambda p: p.s**-2),
    "penalty": Meaning("prior", "the penalty λ", lambda p: p.lam),
    "prior_mean": Meaning("prior_mean", "the prior mean", lambda p: p.m0),
    "prior_cov": Meaning("prior", "the prior covariance", lambda p: p.S0),
    "prior_precision_matrix": Meaning(
        "prior", "the prior precision matrix", lambda p: p.P / p.s**2
    ),
    "posterior_mean": Meaning("m", "the posterior mean", lambda p: p.mean),
    "posterior_cov": Meaning("S", "the posterior covariance", lambda p: p.covariance),
    "a0": Meaning("a0", "the inverse gamma's shape", lambda p: p.a0),
    "b0": Meaning("b0", "the inverse gamma's scale", lambda p: p.b0),
}
MATRICES = {"prior_cov", "prior_precision_matrix"}


def _pair(first: str, second: str) -> str:
    return f"({first})({second})|({second})({first})"


NOISE = "noise|n|y|e|eps|epsilon|obs|err|error|lik|likelihood"
PRIOR = "prior|0|w|weights?|p|theta|beta|b"
POSTERIOR, SQUARED = "post|posterior|n|N|map|MAP|hat", "(2|sq|sqr|squared?)"
SD, PRECISION = "sd|std|stdev|stddev|sigma|sig|scale", "prec|precision"
VARIANCE = f"var|variance|(sigma|sig|s){SQUARED}"
MEAN, COV = "m|mu|mean|w|theta", "S|V|Sigma|cov|covariance"
DESIGN, NEW = "[Xx]|[Pp]hi|PHI", "new|test|star|pred|query|grid"
LAMBDA = "lam|lamb|lambda|lambd|lamda|lmbda|lmbd|lmb"
PENALTY = "penalty|reg|l2|ridge|regulari[sz]ation|weightdecay"

# Names without their underscores, and what they can mean, the most usual first. A "?" marks a name
# that books use so freely that it may also just keep its position.
NAMES = {
    "(X|[Pp]hi|PHI|tx|design|designmatrix|features)(train)?|xtrain": "X",
    "[Yy](train)?|ttrain|targets?": "y",
    "x|xs|Xs": "X X_new ?",
    "t": "y ?",
    _pair(DESIGN, NEW): "X_new",
    _pair(NOISE, SD): "noise_sd",
    f"s({NOISE})": "noise_sd posterior_cov ?",
    _pair(NOISE, VARIANCE): "noise_variance",
    f"(sigma|sig)({NOISE})?{SQUARED}": "noise_variance",
    "var|variance": "noise_variance prior_variance",
    _pair(NOISE, PRECISION): "noise_precision",
    f"sigma0|s({PRIOR})": "prior_sd prior_cov ?",
    _pair(PRIOR, SD): "prior_sd",
    f"{_pair(PRIOR, VARIANCE)}|(sigma|sig)({PRIOR}){SQUARED}": "prior_variance prior_cov",
    f"(tau|t){SQUARED}": "prior_variance",
    f"s{SQUARED}": "prior_variance noise_variance",
    _pair(PRIOR, PRECISION): "prior_precision prior_precision_matrix",
    "sigma|sig": "noise_sd ?",
    "s": "prior_sd ?",
    "noise": "noise_sd noise_variance ?",
    "alpha|alph": "prior_precision penalty noise_precision a0 ?",
    "beta": "noise_precision prior_precision b0 ?",
    "tau": "prior_sd prior_precision noise_precision ?",
    f"{PENALTY}|{_pair(PENALTY, f'{PENALTY}|{LAMBDA}|param|strength')}": "penalty",
    LAMBDA: "penalty prior_precision",
    f"l|k|gamma|delta{SQUARED}": "penalty ?",
    _pair("prior|0", MEAN): "prior_mean",
    _pair("prior|0|p", COV): "prior_cov",
    f"([Ll]amb?da|Lam|P)(0|prior)|({COV})0inv": "prior_precision_matrix prior_precision",
    _pair(POSTERIOR, MEAN): "posterior_mean",
    _pair(POSTERIOR, COV): "posterior_cov",
    f"{MEAN}|Mu": "prior_mean posterior_mean ?",
    f"{COV}|SIGMA": "prior_cov posterior_cov ?",
    "(a|alpha)0|a|shape": "a0",
    "b0|b|scale|rate": "b0",
    "beta0": "b0 prior_mean",
}


def usual_meanings(name: str) -> list[str]:
    """The table's entry for a name, in which Greek letters may stand for their names."""

    def spelt(letter: re.Match) -> str:
        words = unicodedata.name(letter[0]).split()
        return words[-1].title() if "CAPITAL" in words else words[-1].lower()

    plain = re.sub("[α-ωΑ-ΡΣ-Ω]", spelt, name).replace("_", "")
    return next((NAMES[names].split() for names in NAMES if re.fullmatch(names, plain)), [])


@dataclass(frozen=True)
class Reading:
    """One way to understand a function's parameters."""

    meanings: dict[str, str]
    positional: tuple[str, ...]  # the others are passed by keyword
    in_doubt: bool  # whether the names allow another
    unnamed: bool  # whether only its position says what some scale is

    def call(self, f: Callable, values: Mapping[str, Any]) -> Any:
        """Call f with the value of each meaning."""
        keywords = {name: values[meaning] for name, meaning in self.meanings.items()}
        return f(*[keywords.pop(name) for name in self.positional], **keywords)

    def takes(self, *meanings: str) -> bool:
        return not set(meanings).isdisjoint(self.meanings.values())

    def __str__(self) -> str:
        words = {name: MEANINGS[meaning].words for name, meaning in self.meanings.items()}
        *others, last = [f"`{name}` as {words[name]}" for name in words if words[name]]
        return f"{', '.join(others)} and {last}" if others else last


def readings(f: Callable, q: Quantity, stated: Mapping[str, str]) -> list[Reading]:
    """Each usual reading of the names that gives q all it needs, then the one by position."""
    found: list[Reading] = []
    for by_position, order in product((False, True), q.orders):
        parameters = _parameters(f, len(order))
        options, loose = _options(parameters, q, stated)
        choices = [
            [None] if not usual or (by_position and name in loose) else usual
            for name, usual in options.items()
        ]
        for choice in product(*choices):
            chosen = dict(zip(options, choice, strict=True))
            meanings = _completed(parameters, chosen, loose, stated, order, q)
            if not meanings or any(meanings == other.meanings for other in found):
                continue
            if by_position and {"posterior_mean", "posterior_cov"} & {*meanings.values()}:
                continue  # that order has no place for a posterior
            positional = []
            for parameter in parameters:
                if parameter.name not in meanings or parameter.kind is parameter.KEYWORD_ONLY:
                    break
                positional.append(parameter.name)
            scales = [name for name in meanings if MEANINGS[meanings[name]].words]
            in_doubt = any(options[name] not in ([], [meanings[name]]) for name in scales)
            unnamed = any(not options[name] for name in scales)
            found.append(Reading(meanings, tuple(positional), in_doubt, unnamed))
    return found


def _parameters(f: Callable, count: int) -> list[Parameter]:
    """The named parameters, with *args written out as far as `count` positions."""
    try:
        given = list(inspect.signature(f).parameters.values())
    except (TypeError, ValueError):  # compiled functions may not say
        given = [Parameter("args", Parameter.VAR_POSITIONAL)]
    parameters = []
    for i, parameter in enumerate(given):
        if parameter.kind is parameter.VAR_POSITIONAL:
            parameters += [Parameter(f"arg{j}", Parameter.POSITIONAL_ONLY) for j in range(i, count)]
        elif parameter.kind is not parameter.VAR_KEYWORD:
            parameters.append(parameter)
    return parameters


def _allowed(q: Quantity) -> set[str]:
    if "a0" in q.needs:
        return {*q.orders[0], *MATRICES}
    allowed = MEANINGS.keys() - {"a0", "b0"}
    if "X_new" not in q.needs:  # but Bishop's mean is βS_NΦᵀt
        allowed -= {"posterior_mean"} if q.name == "mean" else {"posterior_mean", "posterior_cov"}
    return allowed - {"prior_mean", *MATRICES} if q.name == "leave_one_out" else allowed


def _options(
    parameters: list[Parameter], q: Quantity, stated: Mapping[str, str]
) -> tuple[dict[str, list[str]], set[str]]:
    """What each name can mean beside the others, and which names may also keep their positions."""
    names, allowed = [parameter.name for parameter in parameters], _allowed(q)
    for name, meaning in stated.items():
        if name not in names:
            raise InputError(f"meanings has {name!r}, but the parameters are {listed(names)}.")
        if not isinstance(meaning, str) or meaning not in allowed:
            raise unknown("meaning", meaning, [known for known in MEANINGS if known in allowed])
    options = {name: [stated[name]] if name in stated else usual_meanings(name) for name in names}
    loose = {name for name in names if "?" in options[name] or (name == "X" and "x" in names)}
    # Beside sigma or sigma1, sigma2 may be a second sd and no square.
    loose |= {name for name in names for other in names if name == f"{other.rstrip('1')}2"}
    loose -= stated.keys()
    alpha, beta = usual_meanings("alpha"), usual_meanings("beta")
    bishop, has_y = beta in options.values(), any("y" in usual for usual in options.values())
    from_posterior = not has_y and any(
        meaning.startswith("posterior") for usual in options.values() for meaning in usual
    )
    has_new = ["X_new"] in options.values()

    taken: set[str] = set()  # by names that can mean nothing else
    for parameter in sorted(
        parameters, key=lambda p: (p.name not in stated, p.default is not p.empty, p.name in loose)
    ):
        usual = options[parameter.name]
        if bishop and usual == alpha:
            usual = ["prior_precision", "a0"]
        if from_posterior and not has_new and "X_new" in q.needs and "X" in usual:
            usual = ["X_new"]
        usual = [m for m in usual if m in allowed and MEANINGS[m].slot not in taken]
        usual = [m for m in usual if not (has_y and m.startswith("posterior") and len(usual) > 1)]
        if len(slots := {MEANINGS[m].slot for m in usual}) == 1 and parameter.name not in loose:
            taken |= slots
        options[parameter.name] = usual
    return options, loose


def _completed(
    parameters: list[Parameter],
    chosen: dict[str, str | None],
    loose: set[str],
    stated: Mapping[str, str],
    order: tuple[str, ...],
    q: Quantity,
) -> dict[str, str] | None:
    """The choice, with unknown names given their positions. None if it clashes or lacks a slot."""
    meanings: dict[str, str] = {}
    owners: dict[str, str] = {}

    def optional(p: Parameter) -> bool:
        return p.default is not p.empty and p.name not in stated

    # Required names first, then the required unknown ones, then those with defaults.
    for p in sorted(parameters, key=lambda p: (optional(p), not (optional(p) or chosen[p.name]))):
        meaning, i = chosen[p.name], parameters.index(p)
        if optional(p):
            wanted = not _suffices(meanings, q) or (meaning == "prior_mean" and q.parts)
            if not wanted or isinstance(p.default, bool | str):
                continue
        if not meaning and i < len(order) and p.kind is not p.KEYWORD_ONLY:
            meaning = order[i]
            if (owner := owners.get(MEANINGS[meaning].slot)) and owner not in loose:
                meaning = next((m for m in order if MEANINGS[m].slot not in owners), None)
        if meaning and MEANINGS[meaning].slot not in owners:
            meanings[p.name], owners[MEANINGS[meaning].slot] = meaning, p.name
        elif not optional(p):
            return None
    in_order = {p.name: meanings[p.name] for p in parameters if p.name in meanings}
    return in_order if _suffices(meanings, q) else None


def _suffices(meanings: dict[str, str], q: Quantity) -> bool:
    known = {MEANINGS[meaning].slot for meaning in meanings.values()}
    if {"X", "noise", "prior"} <= known:
        known.add("S")
    if {"X", "y"} <= known and ({"S", "noise"} <= known or "penalty" in meanings.values()):
        known.add("m")
    return set(q.needs.split()) <= known
