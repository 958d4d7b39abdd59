"""The result of a check: whatever has a verdict is a `Report`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from bayes_linreg.checks.reported import reported
from bayes_linreg.data.validation import Array
from bayes_linreg.display import Table
from bayes_linreg.exact.marginals import Moments
from bayes_linreg.fitting.result import Analysis, Fit

FAINT_PRIOR = 0.1  # posterior sds: a shift that a few thousand draws can only just see
STATUSES = ["pass", "inconclusive", "fail"]  # from the best to the worst


@dataclass(frozen=True)
class Comparison:
    """One check of a `Report`: what was compared, the error that was found, and its limit.

    Attributes
    ----------
    name : str
        The check's name, such as "MAP = ridge".
    status : {"pass", "inconclusive", "fail"}
        Its result.
    error : float
        What was found. For "effective draws" it is their number.
    limit : float
        The largest error that passes, or the fewest effective draws that do.
    unit : str
        The unit of both, such as "posterior sd".
    compared : str
        What was compared with what, in words.
    note : str
        Why the check is inconclusive, if it is.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> post = blr.posterior(blr.example("line"), noise_sd=0.4, prior_sd=2)
    >>> first = blr.check_draws(post.sample(2000) + post.sd, post).checks[0]
    >>> first.name, first.status, first.error > first.limit
    ('draws: means', 'fail', True)
    """

    name: str
    status: str
    error: float
    limit: float
    unit: str
    compared: str
    note: str = ""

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
    """What is known exactly, what a sampler found, and how the two compare.

    `check`, `check_model` and `check_draws` each return one. Print it to see its tables.

    Attributes
    ----------
    checks : tuple of Comparison
        Each check that was made.
    diagnosis : tuple of str
        Sentences on what is wrong and its likely cause. It is empty after a pass.
    remarks : tuple of str
        Sentences on how the check was made, such as which names were taken for which.
    unjudged : tuple of str
        The variables that the verdict does not cover.
    samples : ndarray
        The draws of the weights, as chain × draw × weight.
    scale_samples : dict of ndarray
        The draws of each unknown scale, as chain × draw.
    map : ndarray or None
        The weights at the mode that PyMC found, if there is one.
    draws : DataTree or None
        PyMC's draws for ArviZ, with the scales under the names of ``posterior.scales``.
    seed : int or None
        The sampler's seed, or None if the draws were yours.
    tune : int or None
        Its number of tuning steps, likewise.
    compressed : bool
        Whether PyMC's model observed the triangular factor in place of the rows.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> post = blr.posterior(blr.example("line"), blr.priors.HalfNormal(1), prior_sd=2)
    >>> report = blr.check_draws(post.sample(2000), post)
    >>> report.verdict, report.unjudged
    ('pass', ('noise_sd',))
    >>> report.samples.shape
    (1, 2000, 2)
    """

    samples: Array
    checks: tuple[Comparison, ...]
    diagnosis: tuple[str, ...]
    remarks: tuple[str, ...]
    unjudged: tuple[str, ...] = ()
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
        """In plain words, the verdict, what it leaves out, and what did or did not agree."""
        sentences = [f"{self.verdict.capitalize()}."]
        unjudged = self._why_unjudged()
        if unjudged:
            sentences.append(f"Not judged: {unjudged}.")
        worst = [check for check in self.checks if check.status == self.verdict]
        names = ", ".join(check.name for check in worst)
        if self.verdict == "pass":
            sentences.append(self._what_passed())
        elif self.verdict == "fail":
            sentences.append(f"{self.parties} disagree on: {names}.")
        else:
            sentences.append(f"Nothing failed, but these are open: {names}.")
            sentences += dict.fromkeys(check.note for check in worst)
        return " ".join([*sentences, *self.diagnosis])

    def _why_unjudged(self) -> str:
        if self.posterior:
            return ""
        return "the draws' distribution, since this posterior has no closed form"

    def _what_passed(self) -> str:
        first = self.checks[0]  # that of the MAP, if there is one
        closeness = f"to {first.error:.1g} {first.unit}" if first.error else "to the last digit"
        if not self.posterior:
            return f"PyMC's MAP is the lasso {closeness}, and the sampler is healthy."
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
        """The result in plain words. It begins with ``finding``."""
        return self.finding

    def sample_moments(self) -> Moments:
        """Summarise the draws of each weight, over all the chains.

        Returns
        -------
        Moments
            A pair of arrays, ``mean`` and ``sd``, in the order of ``names``.
        """
        return _moments(self.samples)

    def table(self) -> Table:
        """Set the exact mean and sd of each weight and scale beside those of its draws.

        Returns
        -------
        Table
            A row for each weight and for each scale that was drawn. A Bambi model's have the
            names of its own summary.
        """
        assert self.posterior
        variables = reported(self.posterior, self.samples, self.scale_samples)
        drawn = _moments(np.dstack([x.values for x in variables]))
        columns: dict[str, Any] = {
            "variable": [label for x in variables for label in x.labels],
            "exact mean": np.concatenate([x.marginal.mean for x in variables]),
            "draws' mean": drawn.mean,
            "exact sd": np.concatenate([x.marginal.sd for x in variables]),
            "draws' sd": drawn.sd,
        }
        return Table(columns)

    def checks_table(self) -> Table:
        """List each check, with what was found and its limit.

        Returns
        -------
        Table
            A row for each of ``checks``, with the ``remarks`` as its notes.
        """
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
