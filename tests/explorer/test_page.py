"""Building and saving the page, which needs no browser."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bayes_linreg as blr
from bayes_linreg.cli.main import main
from bayes_linreg.explorer.scenes import MAX_COLUMNS


def noise(n, d):
    values = np.random.default_rng(0).normal(size=(n, d + 1))
    return blr.Dataset(values[:, 1:], values[:, 0] + values[:, 1], intercept=True)


@pytest.mark.parametrize("shape", [(20_000, 1), (5_000, 14), (1_000, MAX_COLUMNS)])
def test_the_file_stays_small(shape, tmp_path):
    assert blr.explore(noise(*shape)).save(tmp_path / "page.html").stat().st_size < 300_000


@pytest.mark.parametrize(
    ("data", "start", "message"),
    [
        (noise(5, MAX_COLUMNS + 1), {}, "up to 100 columns"),
        (noise(5, 1).X, {}, "must be a Dataset"),
        (blr.Dataset(np.empty((3, 0)), [1, 2, 3], intercept=True), {}, "only an intercept"),
        (blr.Dataset.from_blocks([(np.eye(3), np.ones(3))]), {}, "needs the rows"),
        (noise(5, 1), {"scene": "overfiting"}, "Did you mean 'overfitting'"),
        (noise(5, 1), {"noise_sd": -1}, "noise_sd must be one positive"),
        (noise(5, 1), {"prior_sd": [1, 2]}, "prior_sd must be one positive"),
        (noise(5, 1), {"noise_sd": 1e200}, "noise_sd"),
        (noise(5, 1), {"noise_sd": 1, "prior_sd": 1, "penalty": 2}, "disagree"),
    ],
)
def test_refusals(data, start, message):
    with pytest.raises(blr.InputError, match=message):
        blr.explore(data, **start)


def test_saving_replaces_only_an_earlier_page(five, tmp_path):
    path = tmp_path / "new" / "page.html"
    blr.explore(five).save(path)
    page = blr.explore(five, scene="lock")
    assert page.save(str(path)).read_text("utf-8") == page.html
    path.write_text("<html>mine")
    for taken in path, path.parent, path / "below.html":
        with pytest.raises(blr.InputError, match=r"overwritten|Cannot write"):
            page.save(taken)
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [
        ("page.html", "<html>mine")
    ]


def test_the_command_leaves_a_stored_result_alone(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "format-1-pymc6" / "result.json"
    (tmp_path / "result.json").write_bytes(stored.read_bytes())
    for _ in range(2):
        assert main(["explore", "line", "--out", str(tmp_path)]) == 0
    assert {file.name for file in tmp_path.iterdir()} == {"explorer.html", "result.json"}
    assert (tmp_path / "result.json").read_bytes() == stored.read_bytes()


def test_neither_pymc_nor_matplotlib_is_loaded(tmp_path):
    code = (
        "import sys; from bayes_linreg.cli.main import main; assert not main(['explore', 'line', "
        "'--out', sys.argv[1]]); assert not {'pymc', 'pytensor', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code, tmp_path], check=True, cwd=Path(__file__).parents[2]
    )
