"""The public names, in the groups in which the reference lists them."""

import inspect
import pkgutil
from functools import cached_property
from typing import Any, NamedTuple

import bayes_linreg as blr
from bayes_linreg import course


def _defined_in(module: Any) -> list[str]:
    """List a module's own public functions, and then its classes."""
    own = {
        name: value
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__ and not name.startswith("_")
    }
    short = module.__name__.removeprefix("bayes_linreg.")
    return [f"{short}.{name}" for name in sorted(own, key=lambda name: inspect.isclass(own[name]))]


# Each path is what follows "bayes_linreg.". Users import these.
IMPORTED = {
    "Data": ["Dataset", "read_table", "example", "polynomial_basis", "gaussian_basis"],
    "Estimates of the weights": ["fit", "Fit", "maximum_likelihood", "ridge", "lasso"],
    "The exact posterior": ["posterior", "solve", "prior", "Posterior"],
    "Choosing a penalty or a model": [
        "cross_validate",
        "maximize_evidence",
        "compare",
        "risk",
        "convert_penalty",
    ],
    "Checking PyMC and samplers": ["check", "build_model", "check_model", "check_draws", "Report"],
    "Checking your own work": ["check_formula", "check_weights", "exercise", "Answers"],
    "Plots": [name for name in blr.__all__ if name.startswith("plot_")] + ["explore"],
    "Figures of your own": ["plots.style", "plots.style.but"],
    "Priors for σ and s": ["priors"]
    + [path for path in _defined_in(blr.priors) if path != "priors.ShapeAndScale"],
    "The textbook's formulas": ["textbook", *_defined_in(blr.textbook)],
    "The course and the command": [*_defined_in(course), "cli.main.main"],
    "Printing and errors": ["Table", "display.paragraph", "InputError"],
}
# Users get these back, and never make one.
RETURNED = [
    "exact.regression.RegressionPosterior",
    "solver.posterior.ModelPosterior",
    "exact.marginals.Marginal",
    "exact.posterior.Predictive",
    "exact.posterior.Mode",
    "exact.least_squares.MaximumLikelihood",
    "exact.cross_validation.CrossValidation",
    "exact.risk.RiskCurve",
    "exact.risk.Simulation",
    "fitting.compare.ModelComparison",
    "checks.report.FitReport",
    "checks.model.ModelReport",
    "checks.draws.DrawsReport",
    "checks.report.Comparison",
    "grading.verdict.Mark",
    "grading.verdict.FormulaCheck",
    "grading.verdict.WeightsCheck",
    "explorer.page.Explorer",
]
# Properties that only the package's own modules read.
INTERNAL = {
    "centred",
    "error_limit",
    "free_scales",
    "gaussian",
    "inverse_gamma",
    "quadrature",
    "quadrature_warnings",
    "total_variance",
    "written",
}


class Entry(NamedTuple):
    """A name with a page in the reference."""

    path: str

    @property
    def full_name(self) -> str:
        return f"bayes_linreg.{self.path}"

    @property
    def value(self) -> Any:
        return pkgutil.resolve_name(self.full_name)

    @property
    def is_returned(self) -> bool:
        return self.path in RETURNED

    @property
    def title(self) -> str:
        return self.value.__name__ if self.is_returned else self.path

    @property
    def bases(self) -> list["Entry"]:
        """The classes with pages of their own from which this one inherits."""
        ancestors = getattr(self.value, "__mro__", ())[1:]
        return [entry for entry in ENTRIES if entry.value in ancestors]

    @property
    def members(self) -> dict[str, type]:
        """The class that documents each member, without the members on the page of a base.

        A property is documented if it has a docstring. A method is documented if its docstring has
        a Parameters or a Returns section; the other methods are the package's own.
        """
        elsewhere = {ancestor for base in self.bases for ancestor in base.value.__mro__}
        found: dict[str, type] = {}
        for owner in getattr(self.value, "__mro__", ()):
            if owner in elsewhere or not owner.__module__.startswith("bayes_linreg"):
                continue
            for name in vars(owner):
                if not name.startswith("_") and name not in INTERNAL and _has_docs(owner, name):
                    found.setdefault(name, owner)
        return dict(sorted(found.items(), key=lambda item: item[0].lower()))


def is_property(owner: type, name: str) -> bool:
    return isinstance(vars(owner)[name], property | cached_property)


def _has_docs(owner: type, name: str) -> bool:
    member = vars(owner)[name]
    if is_property(owner, name):
        return bool(member.__doc__)
    if not inspect.isroutine(member):
        return False
    return bool({"Parameters", "Returns"} & set(inspect.cleandoc(member.__doc__ or "").split("\n")))


GROUPS = {
    title: [Entry(path) for path in paths]
    for title, paths in (IMPORTED | {"What the functions return": RETURNED}).items()
}
ENTRIES = [entry for group in GROUPS.values() for entry in group]
