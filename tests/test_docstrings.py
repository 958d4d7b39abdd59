"""Every public name is in the reference and fully documented."""

import doctest
import inspect
import re

import pytest
from numpydoc.docscrape import NumpyDocString

import bayes_linreg as blr
from docs.site.public import ENTRIES, is_property
from docs.site.validate import is_constructed
from tests.test_promises import FIELDS, MORE_FIELDS, SIGNATURES

BY_TITLE = {entry.title: entry for entry in ENTRIES}
IMPORTED = [entry for entry in ENTRIES if not entry.is_returned]
CLASS_OF = {
    "data": "Dataset",
    "ml": "MaximumLikelihood",
    "posterior": "RegressionPosterior",
    "prediction": "Predictive",
    "validation": "CrossValidation",
    "risk": "RiskCurve",
    "simulation": "Simulation",
    "report": "FitReport",
    "row": "Comparison",
    "formula": "FormulaCheck",
    "weights": "WeightsCheck",
    "marginal": "Marginal",
    "comparison": "ModelComparison",
    "draws": "DrawsReport",
    "page": "Explorer",
}


def listed(value, section):
    """The names under one heading of a docstring."""
    items = NumpyDocString(inspect.getdoc(value))[section]
    return [name.strip("\\*") for item in items for name in item.name.split(", ")]


def documented_members(entry):
    pages = [entry, *entry.bases]
    return {name for page in pages for name in [*page.members, *listed(page.value, "Attributes")]}


def test_the_reference_and_the_map_have_every_public_name():
    assert set(blr.__all__) <= BY_TITLE.keys()
    assert set(blr.__all__) <= set(re.findall(r"`(\w+)`", blr.__doc__))


@pytest.mark.parametrize("entry", IMPORTED, ids=lambda entry: entry.title)
def test_each_has_an_example(entry):
    assert inspect.ismodule(entry.value) or doctest.DocTestParser().get_examples(
        entry.value.__doc__
    )


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.title)
def test_every_parameter_is_documented(entry):
    value = entry.value
    members = entry.members.items()
    callables = [getattr(owner, name) for name, owner in members if not is_property(owner, name)]
    if inspect.isclass(value) and not entry.is_returned and is_constructed(value):
        callables.append(value)
    if inspect.isfunction(value):
        callables.append(value)
    for function in callables:
        parameters = [name for name in inspect.signature(function).parameters if name != "self"]
        assert listed(function, "Parameters") == parameters, function.__qualname__


@pytest.mark.parametrize("kind", CLASS_OF)
def test_every_promised_member_is_documented(kind):
    promised = f"{FIELDS.get(kind, '')} {MORE_FIELDS.get(kind, '')}".split()
    assert set(promised) - documented_members(BY_TITLE[CLASS_OF[kind]]) == set()


def test_every_promised_method_is_documented():
    paths = {line.partition("(")[0] for line in SIGNATURES} - BY_TITLE.keys()
    methods = [path.split(".") for path in sorted(paths)]
    assert [m for m in methods if m[1] not in documented_members(BY_TITLE[m[0]])] == []


def test_whatever_a_public_function_returns_has_a_page():
    classes = {entry.value for entry in ENTRIES}
    for entry in IMPORTED:
        if inspect.isfunction(entry.value):
            function = inspect.unwrap(entry.value)
            returned = function.__annotations__["return"]
            returned = function.__globals__.get(returned, returned)
            if inspect.isclass(returned) and returned.__module__.startswith("bayes_linreg"):
                assert classes & set(returned.__mro__), entry.title
