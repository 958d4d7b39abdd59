"""Work out what a function takes from the names of its parameters."""

from __future__ import annotations

import inspect
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import Parameter
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.grading.problems import Problem, Quantity


class Meaning(NamedTuple):
    """Something that a parameter can stand for."""

    slot: str  # a function takes each slot once, in one form or another
    words: str  # empty for the data, which need no explaining
    value: Callable[[Problem], Array | float]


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
    "penalty_matrix": Meaning("prior", "the penalty matrix σ²S₀⁻¹", lambda p: p.lam * p.P),
    "relative_prior_cov": Meaning(
        "prior", "the prior covariance over σ²", lambda p: p.S0 / p.sigma**2
    ),
    "posterior_mean": Meaning("m", "the posterior mean", lambda p: p.mean),
    "posterior_cov": Meaning("S", "the posterior covariance", lambda p: p.covariance),
    "a0": Meaning("a0", "the inverse gamma's shape", lambda p: p.a0),
    "b0": Meaning("b0", "the inverse gamma's scale", lambda p: p.b0),
    "n_rows": Meaning("n", "", lambda p: p.n),
    "n_columns": Meaning("d", "", lambda p: p.d),
    "identity": Meaning("I", "", lambda p: np.eye(p.d)),
}
SIZES = {"n_rows", "n_columns", "identity"}
RELATIVE = {"penalty", "penalty_matrix", "relative_prior_cov"}  # these give the mean without σ
MATRICES = {"prior_cov", "prior_precision_matrix", "penalty_matrix", "relative_prior_cov"}
SCALES = (
    "noise_sd",
    "noise_variance",
    "noise_precision",
    "prior_sd",
    "prior_variance",
    "prior_precision",
    "penalty",
)
PLACEHOLDER = re.compile(r"a|b|arg\d+")  # such a name only marks a position in the usual order
POSTERIOR_MOMENTS = {"posterior_mean", "posterior_cov"}


def _pair(first: str, second: str) -> str:
    """Return a pattern for two words in either order."""
    return f"({first})({second})|({second})({first})"


NOISE = "noise|n|y|e|eps|epsilon|obs|err|error|lik|likelihood"
PRIOR = "prior|0|w|weights?|p|theta|beta|b"
POSTERIOR = "post|posterior|n|N|map|MAP|hat"
SQUARED = "(2|sq|sqr|squared?)"
SD = "sd|std|stdev|stddev|sigma|sig|scale"
PRECISION = "prec|precision"
VARIANCE = f"var|variance|(sigma|sig|s){SQUARED}"
MEAN = "m|mu|mean|w|theta"
COV = "S|V|Sigma|cov|covariance"
DESIGN = "[Xx]|[Pp]hi|PHI"
NEW = "new|test|star|pred|query|grid"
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


class Usage(NamedTuple):
    """How a name is used."""

    meanings: list[str]  # the most usual first
    loose: bool = False  # whether it may also just keep its position


def usage(name: str) -> Usage:
    """Look a name up in NAMES. Greek letters may stand for their names."""
    plain = re.sub("[α-ωΑ-ΡΣ-Ω]", _spell, name).replace("_", "")
    for pattern, entry in NAMES.items():
        if re.fullmatch(pattern, plain):
            return Usage(entry.removesuffix("?").split(), loose=entry.endswith("?"))
    return Usage([name] if name in MEANINGS else [])


def _spell(letter: re.Match) -> str:
    words = unicodedata.name(letter[0]).split()
    if "CAPITAL" in words:
        return words[-1].title()
    return words[-1].lower()


@dataclass(frozen=True)
class ParameterBinding:
    """One way to give each of a function's parameters a meaning."""

    meanings: dict[str, str]
    positional: tuple[str, ...]  # the others are passed by keyword
    in_doubt: bool  # whether the names allow another binding
    unnamed: tuple[str, ...]  # the parameters whose meaning comes from their position alone
    open_scales: tuple[str, ...]  # the scales whose names allow an sd, a variance or a precision

    @property
    def unknown_scales(self) -> list[str]:
        """The parameters that were given a scale or a prior, though they may mean anything."""
        names = [name for name in self.unnamed if MEANINGS[self.meanings[name]].words]
        return [name for name in names if not PLACEHOLDER.fullmatch(name)]

    def call(self, f: Callable, values: Mapping[str, Array | float]) -> Any:
        """Call f with the value of each meaning."""
        keywords = {name: values[meaning] for name, meaning in self.meanings.items()}
        positional = [keywords.pop(name) for name in self.positional]
        return f(*positional, **keywords)

    def takes(self, *meanings: str) -> bool:
        """Say whether some parameter has any of these meanings."""
        return not set(meanings).isdisjoint(self.meanings.values())

    def essential(self, q: Quantity) -> list[str]:
        """List the parameters without which q is not determined."""
        meanings = set(self.meanings.values())
        return [name for name, m in self.meanings.items() if not _suffices(meanings - {m}, q)]

    def describe(self, names: Iterable[str]) -> str:
        """Say what these parameters stand for."""
        meanings = {name: self.meanings[name] for name in names}
        return _joined([f"`{name}` as {MEANINGS[m].words or m}" for name, m in meanings.items()])

    def __str__(self) -> str:
        return self.describe(name for name, m in self.meanings.items() if MEANINGS[m].words)


def _joined(texts: Sequence[str], conjunction: str = "and") -> str:
    *others, last = texts
    if not others:
        return last
    return f"{', '.join(others)} {conjunction} {last}"


def in_words(names: Iterable[str], conjunction: str = "and") -> str:
    """List names from someone's code, as a sentence would."""
    return _joined([f"`{name}`" for name in names], conjunction)


def bindings(f: Callable, q: Quantity, stated: Mapping[str, str]) -> list[ParameterBinding]:
    """List each usual binding of the names that gives q all it needs, then those by position."""
    found: list[ParameterBinding] = []
    for by_position, order in product((False, True), q.orders):
        signature = _Signature(_parameters(f, len(order)), q, stated)
        for chosen in signature.choices(by_position):
            meanings = signature.complete(chosen, order)
            if not meanings or any(meanings == other.meanings for other in found):
                continue
            if by_position and POSTERIOR_MOMENTS & set(meanings.values()):
                continue  # the usual orders have no place for a posterior
            found.append(signature.bind(meanings))
    return found


def other_readings(binding: ParameterBinding, q: Quantity) -> Iterator[ParameterBinding]:
    """Yield the binding with each other choice of sd, variance or precision for its open scales."""
    for choice in product(SCALES, repeat=len(binding.open_scales)):
        meanings = binding.meanings | dict(zip(binding.open_scales, choice, strict=True))
        distinct = len(_slots(meanings.values())) == len(meanings)
        if meanings != binding.meanings and distinct and _suffices(meanings.values(), q):
            yield replace(binding, meanings=meanings)


def why_unbound(f: Callable, q: Quantity, stated: Mapping[str, str]) -> str:
    """Say why f has no binding, and what its author can do about it."""
    order = q.orders[-1]
    signature = _Signature(_parameters(f, len(order)), q, stated)
    unplaced = [p for p in signature.parameters if not signature.options[p.name]]
    required = [p for p in unplaced if p.default is p.empty]
    if required:
        return how_to_place([p.name for p in required], q)
    has_noise = any("noise" in _slots(meanings) for meanings in signature.options.values())
    for name, meanings in signature.options.items():
        if MATRICES.intersection(meanings) and not has_noise and q.needs <= {"m", "X_new"}:
            meaning = "relative_prior_cov" if "prior_cov" in meanings else "penalty_matrix"
            return (
                f"it takes no noise scale, so `{name}` was not placed. If that is "
                f"{MEANINGS[meaning].words}, as in the conjugate prior, name it `{meaning}` or "
                f"pass meanings={ {name: meaning} }."
            )
    if unplaced:
        return how_to_place([p.name for p in unplaced], q)
    return (
        f"by their names, its parameters do not give all that it needs, or give something twice. "
        f"Take ({', '.join(order)}), or pass meanings= to say what they stand for."
    )


def how_to_place(names: Sequence[str], q: Quantity) -> str:
    """Say that these parameters were not understood, and how to give them a meaning."""
    allowed = [meaning for meaning in MEANINGS if meaning in _allowed_meanings(q)]
    return (
        f"it is not clear what to pass for {in_words(names)}. Take ({', '.join(q.orders[-1])}), or "
        f"name each parameter after its meaning, or pass meanings={{{names[0]!r}: ...}}. The "
        f"meanings are {', '.join(allowed)}. Give any other parameter a default value."
    )


def _parameters(f: Callable, count: int) -> list[Parameter]:
    """List the named parameters, with *args written out as far as `count` positions."""
    try:
        given = list(inspect.signature(f).parameters.values())
    except (TypeError, ValueError):  # a compiled function may have no signature
        given = [Parameter("args", Parameter.VAR_POSITIONAL)]
    parameters = []
    for i, parameter in enumerate(given):
        if parameter.kind is parameter.VAR_POSITIONAL:
            parameters += [Parameter(f"arg{j}", Parameter.POSITIONAL_ONLY) for j in range(i, count)]
        elif parameter.kind is not parameter.VAR_KEYWORD:
            parameters.append(parameter)
    return parameters


class _Signature:
    """A function's parameters, with what each of them can mean beside the others."""

    def __init__(self, parameters: list[Parameter], q: Quantity, stated: Mapping[str, str]) -> None:
        self.parameters = parameters
        self.q = q
        self.stated = stated
        usages = {p.name: usage(p.name) for p in parameters}
        allowed = _allowed_meanings(q)
        for name, meaning in stated.items():
            if name not in usages:
                known = listed(list(usages))
                raise InputError(f"meanings has {name!r}, but the parameters are {known}.")
            if not isinstance(meaning, str) or meaning not in allowed:
                raise unknown("meaning", meaning, [m for m in MEANINGS if m in allowed])
            usages[name] = Usage([meaning])
        self.loose = _loose_names(usages) - stated.keys()
        self.options = self._narrow(usages, allowed)

    def _narrow(self, usages: dict[str, Usage], allowed: set[str]) -> dict[str, list[str]]:
        """Keep those meanings of each name that the other names leave open."""
        possible = {meaning for entry in usages.values() for meaning in entry.meanings}
        has_y = "y" in possible
        has_beta = usage("beta") in usages.values()
        # A prediction from a posterior takes no data, so its X can only be the new rows.
        X_is_new = (
            "X_new" in self.q.needs
            and POSTERIOR_MOMENTS & possible
            and not has_y
            and Usage(["X_new"]) not in usages.values()
        )

        def surest_first(p: Parameter) -> tuple[bool, ...]:
            return p.name not in self.stated, p.default is not p.empty, p.name in self.loose

        options = {name: entry.meanings for name, entry in usages.items()}
        taken: set[str] = set()  # the slots of names that can mean nothing else
        for p in sorted(self.parameters, key=surest_first):
            meanings = options[p.name]
            if has_beta and usages[p.name] == usage("alpha"):  # Bishop's notation
                meanings = ["prior_precision", "a0"]
            if X_is_new and "X" in meanings:
                meanings = ["X_new"]
            meanings = [m for m in meanings if m in allowed and MEANINGS[m].slot not in taken]
            if has_y and len(meanings) > 1:
                meanings = [m for m in meanings if m not in POSTERIOR_MOMENTS]
            if len(_slots(meanings)) == 1 and p.name not in self.loose:
                taken |= _slots(meanings)
            options[p.name] = meanings
        return options

    def choices(self, by_position: bool) -> list[dict[str, str]]:
        """List each way to choose a meaning for the names that have any.

        With `by_position`, the loose names are left to their positions.
        """
        options = {
            name: meanings
            for name, meanings in self.options.items()
            if meanings and not (by_position and name in self.loose)
        }
        return [dict(zip(options, choice, strict=True)) for choice in product(*options.values())]

    def complete(self, chosen: dict[str, str], order: tuple[str, ...]) -> dict[str, str] | None:
        """Give the other names their positions. Return None if that clashes or lacks a slot."""
        optional = [
            p for p in self.parameters if p.default is not p.empty and p.name not in self.stated
        ]
        optional_names = {p.name for p in optional}
        required = [p for p in self.parameters if p.name not in optional_names]
        required.sort(key=lambda p: p.name not in chosen)

        meanings: dict[str, str] = {}
        owners: dict[str, str] = {}  # the name that fills each slot
        for p in required + optional:
            meaning = chosen.get(p.name)
            if p.name in optional_names:
                is_needed = not _suffices(meanings.values(), self.q)
                is_tested = meaning == "prior_mean" and self.q.parts
                if not (is_needed or is_tested) or isinstance(p.default, bool | str):
                    continue
            meaning = meaning or self._by_position(p, order, owners)
            if meaning and MEANINGS[meaning].slot not in owners:
                meanings[p.name] = meaning
                owners[MEANINGS[meaning].slot] = p.name
            elif p.name not in optional_names:
                return None
        if not _suffices(meanings.values(), self.q):
            return None
        return {name: meanings[name] for name in self.options if name in meanings}

    def _by_position(
        self, p: Parameter, order: tuple[str, ...], owners: dict[str, str]
    ) -> str | None:
        """Return the meaning of p's position, or the first free one if a firm name has that."""
        position = list(self.options).index(p.name)
        if position >= len(order) or p.kind is p.KEYWORD_ONLY:
            return None
        owner = owners.get(MEANINGS[order[position]].slot)
        if owner is None or owner in self.loose:
            return order[position]
        return next((m for m in order if MEANINGS[m].slot not in owners), None)

    def bind(self, meanings: dict[str, str]) -> ParameterBinding:
        positional = []
        for p in self.parameters:
            if p.name not in meanings or p.kind is p.KEYWORD_ONLY:
                break
            positional.append(p.name)
        scales = [name for name in meanings if MEANINGS[meanings[name]].words]
        in_doubt = any(self.options[name] not in ([], [meanings[name]]) for name in scales)
        unnamed = tuple(name for name in meanings if not self.options[name])
        open_scales = tuple(name for name in scales if self._is_open(name, meanings[name]))
        return ParameterBinding(meanings, tuple(positional), in_doubt, unnamed, open_scales)

    def _is_open(self, name: str, meaning: str) -> bool:
        """Say whether a scale's name, such as `tau`, could be that of another kind of scale."""
        if meaning not in SCALES or name in self.stated or name.startswith("arg"):
            return False
        known = usage(name)
        scales = [m for m in known.meanings if m in SCALES]
        # Books differ on `gamma`, but all agree that `sigma` is an sd.
        return len(scales) != 1 or (known.loose and scales == ["penalty"])


def _loose_names(usages: dict[str, Usage]) -> set[str]:
    """Return the names that may keep their positions, whatever they usually mean."""
    loose = {name for name, entry in usages.items() if entry.loose}
    if "x" in usages:
        loose.add("X")
    # Beside sigma or sigma1, sigma2 may be a second sd and no square.
    return loose | {f"{name.rstrip('1')}2" for name in usages}


def _allowed_meanings(q: Quantity) -> set[str]:
    if "a0" in q.needs:
        return {*q.orders[0], *MATRICES, *SIZES}
    allowed = MEANINGS.keys() - {"a0", "b0"}
    if "X_new" not in q.needs:
        allowed -= POSTERIOR_MOMENTS
    if q.name == "mean":  # Bishop writes it as βS_NΦᵀt
        allowed.add("posterior_cov")
    if q.name == "leave_one_out":
        allowed -= {"prior_mean", *MATRICES}
    return allowed


def _slots(meanings: Iterable[str]) -> set[str]:
    return {MEANINGS[meaning].slot for meaning in meanings}


def _suffices(meanings: Collection[str], q: Quantity) -> bool:
    """Say whether arguments with these meanings determine q."""
    known = _slots(meanings)
    if {"X", "noise", "prior"} <= known:
        known.add("S")
    if {"X", "y"} <= known and ({"S", "noise"} <= known or RELATIVE.intersection(meanings)):
        known.add("m")
    return q.needs <= known
