import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayes_linreg as blr
from bayes_linreg.cli.main import main
from bayes_linreg.inference.model import linear_model
from tests.problems import MTCARS

COMMAND = [sys.executable, "-m", "bayes_linreg"]
QUICK = ["--draws", "400", "--tune", "80", "--chains", "2"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and limits")


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture
def five_csv(tmp_path):
    (tmp_path / "five.csv").write_text("one,x,y\n1,0,1\n1,1,3\n1,2,2\n1,3,5\n1,5,7\n")
    return [str(tmp_path / "five.csv"), "--target", "y", "--noise-sd", "3", "--prior-sd", "2"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A folder that `fit --out` wrote in a new process, and what that had imported by each step."""
    script = """
import json, sys
import bayes_linreg
from bayes_linreg.cli.main import main
assert main(["fit", "line"]) == 0
imported = {"fit": list(sys.modules)}
assert main(["check", "line", "--out", "result.txt/below"]) == 2
assert main(["fit", "line", "--out", "out"]) == 0
print(json.dumps(imported | {"figures": list(sys.modules)}))
"""
    folder = tmp_path_factory.mktemp("fitted")
    (folder / "result.txt").touch()
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=folder)
    return folder / "out", json.loads(printed.splitlines()[-1])


@pytest.mark.pymc
def test_the_main_job_from_a_script_with_no_main_guard_and_spawned_processes(tmp_path):
    (tmp_path / "script.py").write_text("""
import multiprocessing, runpy
multiprocessing.set_start_method("spawn")
runpy.run_module("bayes_linreg", run_name="__main__")
""")
    command = [sys.executable, "script.py", "check", "--out", "out"]
    done = subprocess.run(command, capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode().split("\n\n")[-1].startswith("Pass. PyMC's MAP is the ridge")
    stored = strict((tmp_path / "out" / "result.json").read_text())
    assert stored["files"] == sorted(os.listdir(tmp_path / "out"))
    assert {"forest.png", "pair.png", "posterior.png", "diagnostics.png"} < set(stored["files"])
    assert_allclose(stored["map"], stored["posterior_mean"], rtol=1e-9)
    with xr.open_datatree(tmp_path / "out" / "draws.nc") as draws:
        w = draws["posterior"]["w"]
        assert list(w["weight"].values) == stored["names"][1:]
        assert_allclose(w.mean(["chain", "draw"]), stored["draws_mean"][1:])


def test_fit_prints_one_json_object_and_writes_nothing(five_csv, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["fit", *five_csv, "--no-intercept", "--json"]) == 0
    out, err = capfd.readouterr()
    found = strict(out)
    assert (found["format"], found["names"], found["penalty"], err) == (1, ["one", "x"], 2.25, "")
    assert_allclose(found["posterior_mean"], [24 / 37, 492 / 407])
    assert_allclose(found["ml"], [75 / 74, 87 / 74])
    assert os.listdir() == ["five.csv"]


def test_what_is_undefined_is_null(capfd):
    main(["fit", "wide", "--json", "--prior", "laplace"])
    found = strict(capfd.readouterr().out)
    assert (found["ml_standard_errors"], found["posterior_sd"]) == ([None] * 50, None)
    assert 0 in found["exact_map"]


def test_a_standardised_fit_also_gives_the_original_units(capfd):
    main(["fit", "--standardize", "--penalty", "1e-12", "--json"])
    data = blr.example("diabetes")
    expected = np.linalg.lstsq(np.column_stack([np.ones(442), data.X]), data.y)[0]
    assert_allclose(strict(capfd.readouterr().out)["exact_map_in_original_units"], expected)


@pytest.mark.parametrize("method", ["loo", "kfold", "holdout", "gcv"])
def test_select(method, capfd):
    main(["fit", "--select", method, "--seed", "4", "--json"])
    best = blr.cross_validate(blr.example(), method=method, seed=4).best
    assert strict(capfd.readouterr().out)["penalty"] == pytest.approx(best)


@pytest.mark.pymc
def test_exit_statuses(five_csv, monkeypatch):
    assert main(["check", *five_csv, *QUICK, "--draws", "20"]) == 3

    def wrong(data, *_):
        return linear_model(data, blr.fit(data, 3, 4).assumptions)

    monkeypatch.setattr("bayes_linreg.checks.check.linear_model", wrong)
    assert main(["check", *five_csv, *QUICK]) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "required"),
        ("fit --noise-sd many", "--noise-sd"),
        ("check --noise-sd -1", "noise_sd"),
        ("check --prior-sd nan", "prior_sd"),
        ("fit diabetis", "Did you mean 'diabetes'"),
        ("fit missing.csv --target y", "missing.csv"),
        ("fit line --target y", "--target is for a file"),
        ("fit --noise-sd 1 --prior-sd 1 --penalty 2", "only two"),
        ("fit --select loo --penalty 2", "--select"),
        ("fit --folds 3", "--select kfold"),
        ("check --draws 0", "draws"),
        ("fit line --noise-sd 1 --prior-sd 2,5", "cannot read '2,5'"),
        ("fit line --noise-sd HalfNormel(2) --prior-sd 1", "Did you mean 'HalfNormal'"),
        ("fit line --noise-sd HalfNormal(sd=2) --prior-sd 1", "unexpected keyword argument 'sd'"),
        ("fit line --noise-sd HalfNormal(print(1)) --prior-sd 1", "cannot read"),
        ("fit line --noise-sd Gamma(2,3) --prior-sd 1", 'on="variance"'),
        ("fit line --noise-sd HalfNormal(2)", "Give one of prior_sd"),
        ("fit line --noise-sd 1 --prior-sd Jeffreys()", "improper"),
    ],
)
def test_bad_input_is_one_line(arguments, words, capfd):
    assert main(arguments.split()) == 2
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert words in err


@pytest.mark.parametrize(
    ("options", "mean"),
    [
        ("--noise-sd 3 --prior-sd [10,2] --prior-mean {x:0,one:1}", [867 / 647, 36456 / 35585]),
        ("--noise-sd 3 --prior-cov [[4,1],[1,2]] --prior-mean 1", [1821 / 1679, 1914 / 1679]),
        ("--noise-sd InverseGamma(2,3,on=variance) --penalty 2.25", [24 / 37, 492 / 407]),
        ("--noise-sd Jeffreys() --prior-sd [inf,inf]", [75 / 74, 87 / 74]),
        ("--noise-sd HalfNormal(tau=1/4) --prior-sd pm.HalfNormal(2)", [0.80137188, 1.18920160]),
    ],
)
def test_priors(five_csv, options, mean, capfd):
    assert main(["fit", *five_csv[:3], "--no-intercept", "--json", *options.split()]) == 0
    assert_allclose(strict(capfd.readouterr().out)["posterior_mean"], mean)


def test_warnings_come_first(tmp_path, capfd):
    MTCARS.to_csv(tmp_path / "cars.csv", index=False)
    command = ["fit", str(tmp_path / "cars.csv"), "--target", "mpg"]
    main(command)
    assert capfd.readouterr().out.startswith("Warning: The columns' units")
    main([*command, "--json"])
    assert "--standardize" in strict(capfd.readouterr().out)["warnings"][0]
    main([*command, "--json", "--standardize"])
    assert strict(capfd.readouterr().out)["warnings"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("{} fit line >/dev/full", "No space left"),
        ("{} fit line >&-", "output is closed"),
        pytest.param("HOME=$PWD/file/home {} check line", "set HOME", marks=pytest.mark.pymc),
    ],
)
def test_what_the_system_refuses_is_one_line(script, words, tmp_path):
    (tmp_path / "file").touch()
    env = {key: value for key, value in os.environ.items() if not key.startswith(("XDG", "PYTENS"))}
    env["MPLCONFIGDIR"] = matplotlib.get_cachedir()  # or it would list the fonts again
    command = script.format(shlex.join(COMMAND))
    done = subprocess.run(
        command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert words in done.stderr


def test_what_each_path_imports(fitted):
    _, imported = fitted
    heavy = ("pymc", "pytensor", "arviz", "matplotlib")
    assert not [module for module in imported["fit"] if module.startswith(heavy)]
    assert "pymc" not in imported["figures"]


@posix
@pytest.mark.pymc
def test_ctrl_c_while_sampling_keeps_the_earlier_result(fitted, tmp_path):
    import pty

    earlier_result, _ = fitted
    shutil.copytree(earlier_result, tmp_path, dirs_exist_ok=True)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    ours, theirs = pty.openpty()
    child = subprocess.Popen(
        [*COMMAND, "check", "line", "--draws", "500000", "--out", tmp_path],
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    try:
        shown = b""
        while b"Sampling chain 1" not in shown:
            shown += os.read(ours, 4096)
        child.send_signal(signal.SIGINT)
        while b"Interrupted" not in shown:
            shown += os.read(ours, 4096)
        assert child.wait() == 130
    finally:
        child.kill()
        os.close(ours)
    with pytest.raises(ProcessLookupError):
        os.killpg(child.pid, 0)
    assert b"Traceback" not in shown
    assert b"Pass" not in shown
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_limits_are_enforced_before_memory_is_taken():
    import resource

    check = blr.check  # loads its libraries before the cap
    wide = blr.Dataset(np.ones((2, 100_000)), [1, 2])
    post = blr.posterior(wide, 1, 1)
    calls = [
        lambda: blr.Dataset(np.broadcast_to(1.0, (10**5, 10**5)), np.ones(10**5)),
        lambda: blr.Dataset(np.broadcast_to(1.0, (2, 10**9)), [1, 2]),
        lambda: blr.prior(10**9, 1, 1),
        lambda: blr.polynomial_basis([1, 2], 10**9),
        lambda: post.cov,
        lambda: check(wide, 1, 1),
        lambda: check(blr.example("wide"), draws=10**8),
    ]
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000, hard))
    try:
        for call in calls:
            with pytest.raises(blr.InputError):
                call()
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
