"""The digits that we get right on hard data. It needs the tests' extra and the reference data."""

import json
from pathlib import Path

import numpy as np

import bayes_linreg as blr
from tests import oracle
from tests.problems import nist

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"

digits = {}
for name in json.loads((REFERENCE / "nist" / "certified.json").read_text()):
    data, certified = nist(REFERENCE, name)
    error = np.abs(blr.maximum_likelihood(data).weights / certified["coefficients"] - 1).max()
    digits[name] = round(-np.log10(max(error, 1e-15)), 1)
print(blr.Table({"NIST problem": digits, "digits": digits.values()}), "\n")

for name, data, sigma, s in [
    ("diabetes", blr.example("diabetes"), 54, 30),
    ("Longley", nist(REFERENCE, "Longley")[0], 305, 1000),
    ("Filip", nist(REFERENCE, "Filip")[0], 0.0033, 1e4),
]:
    report, exact = blr.check(data, sigma, s), oracle.posterior(data, sigma, s)
    errors = (np.abs(w - exact.mean) / exact.sd for w in (report.exact_map, report.map))
    print("{}: closed form {:.0e}, PyMC {:.0e} posterior sd".format(name, *map(max, errors)))
