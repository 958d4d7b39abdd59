"""The result of a check: whatever has a verdict is a `Report`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.display import Table
from bayes_linreg.exact.marginals import Moments
from bayes_linreg.fitting.result import Analysis, Fit

FAINT_PRIOR = 0.1  # posterior sds: a shift that a few thousand draws can only just see
STATUSES = ["pass", "inconclusive", "fail"]  # from the best to the worst


@dataclass(frozen=True)
class Comparison:
    """One check: what was compared, the error that was found, and its limit."""

    name: str
    status: str  # one of STATUSES
    error: float
    limit: float
    unit: str
    compared: str
    note: str = ""  # why it is inconclusive

    @classmethod
    def judged(cls, name: str, error: float, limit: float, unit: str, compared: str) -> Comparison:
        """A check that passes only if the error is within the limit, which NaN is not."""
        status = "pass" if error <= limit else "fail"
        return cls(name, status, float(error), float(limit), unit, compared)

    def undecided(self, why: str) -> Comparison:
        """The same check, made inconclusive for this reason."""
        return replace(self, status="inconclusive", note=why)


def all_undecided(checks: Iterable[Comparison], why: str) -> list[Comparison]:
    """The same checks, all made inconclusive for one reason."""
    return [check.undecided(why) for check in checks]


def verdict(checks: Iterable[Comparison]) -> str:
    """The worst status among the checks."""
    return max((check.status for check in checks), key=STATUSES.index)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Analysis):
    """What is known exactly, what a sampler found, and how the two compare."""

    samples: Array
    checks: tuple[Comparison, ...]
    diagnosis: tuple[str, ...]  # the likely cause, if the verdict is not a pass
    remarks: tuple[str, ...]  # on how the check was made
    # How we ran PyMC. They say nothing of draws that were handed to us.
    seed: int | None = None
    tune: int | None = None
    compressed: bool = False
    parties: ClassVar[str] = "PyMC and the closed form"  # the two sides that were compared

    @property
    def verdict(self) -> str:
        """The worst result among the checks: "pass", then "inconclusive", then "fail"."""
        return verdict(self.checks)

    @property
    def finding(self) -> str:
        """In plain words, what agreed and how closely, or what did not."""
        if self.verdict == "pass":
            return f"Pass. {self._what_passed()}"
        worst = [check for check in self.checks if check.status == self.verdict]
        names = ", ".join(check.name for check in worst)
        if self.verdict == "fail":
            sentences = [f"Fail. {self.parties} disagree on: {names}."]
        else:
            reasons = dict.fromkeys(check.note for check in worst)
            sentences = [f"Inconclusive. Nothing failed, but these are open: {names}.", *reasons]
        return " ".join([*sentences, *self.diagnosis])

    def _what_passed(self) -> str:
        first = self.checks[0]  # that of the MAP, if there is one
        closeness = f"to {first.error:.1g} {first.unit}" if first.error else "to the last digit"
        if not self.posterior:
            return (
                f"PyMC's MAP is the lasso {closeness}, and the sampler is healthy. This "
                "posterior has no closed form, so the draws were compared with nothing."
            )
        lead = "PyMC's log density obeys Bayes' rule"
        if self.map is not None:
            mode = f"{self._mode_name()} {closeness}"
            lead = f"PyMC's MAP is {mode}, its log density obeys Bayes' rule"
        return (
            f"{lead}, and its {self._n_draws:,} draws match the exact posterior within Monte Carlo "
            "error."
        )

    @property
    def _n_draws(self) -> int:
        chains, draws, _ = self.samples.shape
        return chains * draws

    def _mode_name(self) -> str:
        if not self.names:
            return "the exact mode"
        return "ridge at its own scales" if self.scale_samples else "the ridge solution"

    @property
    def summary(self) -> str:
        return self.finding

    def sample_moments(self) -> Moments:
        """The mean and sd of each weight's draws."""
        return _moments(self.samples)

    def table(self) -> Table:
        """The exact mean and sd of each weight and scale, beside those of its draws."""
        assert self.posterior
        scales = [self.scales[name] for name in self.scale_samples]
        drawn = _moments(np.dstack([self.samples, *self.scale_samples.values()]))
        columns: dict[str, Any] = {
            "variable": [*self.names, *self.scale_samples],
            "exact mean": [*self.posterior.mean, *(scale.mean for scale in scales)],
            "draws' mean": drawn.mean,
            "exact sd": [*self.posterior.sd, *(scale.sd for scale in scales)],
            "draws' sd": drawn.sd,
        }
        return Table(columns)

    def checks_table(self) -> Table:
        """Each check, with what was found and its limit."""
        columns: dict[str, list[Any]] = {
            "check": [check.name for check in self.checks],
            "result": [check.status for check in self.checks],
            "found": [_shortened(check.error) for check in self.checks],
            "limit": [_shortened(check.limit) for check in self.checks],
            "unit": [check.unit for check in self.checks],
            "compares": [check.compared for check in self.checks],
        }
        return Table(columns, notes=self.remarks)

    def tables(self) -> list[Table]:
        return [self.table(), self.checks_table()]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitReport(Fit, Report):
    """The result of `check`, which is a fit as well as a report."""

    samples: Array

    def _estimates(self) -> dict[str, Array]:
        columns = super()._estimates()
        exact_sd = columns.pop("posterior sd", None)
        drawn = self.sample_moments()
        if self.map is not None:
            columns["PyMC's MAP"] = self.map
        columns["draws' mean"] = drawn.mean
        if exact_sd is not None:
            columns["posterior sd"] = exact_sd
        columns["draws' sd"] = drawn.sd
        return columns

    def tables(self) -> list[Table]:
        return [*super().tables(), self.checks_table()]

    @property
    def summary(self) -> str:
        sentences = [self.finding, super().summary]
        faint = self.ml.unique and self.ml_distance.max() < FAINT_PRIOR
        if faint and self.posterior and self.penalty != 0:
            sentences.append("So faint a prior could be wrong without the draws alone showing it.")
        return " ".join(sentences)


def _moments(samples: Array) -> Moments:
    """The mean and sd of each variable, from an array of chain × draw × variable."""
    over = (0, 1)
    unit = np.abs(samples).max(axis=over).clip(1e-300)  # keeps the squares in range
    return Moments(samples.mean(axis=over), unit * (samples / unit).std(axis=over))


def _shortened(value: float) -> float:
    """Round an error to two digits, or to four from 1 upwards, where R-hat needs them."""
    digits = 4 if value >= 1 else 2
    return float(f"{value:.{digits}g}")
