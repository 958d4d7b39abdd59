import csv
import json
import os
import signal
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import pytest

import bayes_linreg as blr
from bayes_linreg.cli import grade
from bayes_linreg.cli.main import main
from bayes_linreg.grading import handin
from bayes_linreg.grading.problems import QUANTITIES
from tests.cli import handins

ML = "import numpy as np\ndef ml(X, y): return np.linalg.pinv(X) @ y\n"
COVARIANCE = (
    "def covariance(X, y, a, s): return np.linalg.inv(X.T @ X / a**2 + np.eye(X.shape[1]) / s**2)\n"
)
MEAN = "def mean(X, y, a, s): return np.linalg.solve(X.T @ X + a / s * np.eye(len(X.T)), y @ X)\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and locks")


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(sources, *options):
        for name, source in sources.items():
            (tmp_path / name).write_text(source, encoding="utf-8")
        parser = ArgumentParser()
        grade.add_arguments(parser)
        status = grade.run(parser.parse_args([*sources, *options]))
        out, err = capfd.readouterr()
        assert not err
        return status, json.loads(out) if "--json" in options else out

    return run


def outcomes(file):
    return {function["quantity"]: function["outcome"] for function in file["functions"]}


def test_the_help_lists_every_quantity_and_warns():
    assert tuple(QUANTITIES) == grade.MAIN_FORMULAS + grade.FURTHER_FORMULAS
    assert "with your rights" in grade.DESCRIPTION


def test_a_noisy_right_file_passes(run, tmp_path):
    noise = "import os, sys\nprint('σ')\nos.write(1, b'{')\nos.write(2, b'x')\nsys.stdin.read()\n"
    guarded = "if __name__ == '__main__': sys.exit(1)\n"
    deleted = "def mean(X, y, lam): return 0\ndel mean\n"
    status, report = run({"a b.py": noise + ML + guarded + deleted}, "--json")
    function = {
        "quantity": "ml",
        "outcome": "correct",
        "correct": True,
        "mistake": None,
        "message": "Your ML estimate is correct.",
        "points": 1,
    }
    file = {"file": "a b.py", "correct": True, "error": None, "functions": [function]}
    file |= {"score": 1, "out_of": 1, "notes": []}
    assert (status, report) == (0, {"format": 1, "correct": True, "files": [file]})
    assert os.listdir(tmp_path) == ["a b.py"]


def test_no_file_spoils_another(run):
    broken = {
        "syntax.py": ("def mean(:", "SyntaxError"),
        "raises.py": (ML + "1 / 0", "ZeroDivisionError: division by zero (line 3, `1 / 0`)"),
        "asks.py": ("input()", "EOFError"),
        "exits.py": (ML + "raise SystemExit(0)", "SystemExit"),
        "dies.py": (ML + "import os; os._exit(0)", "ended the Python process"),
        "loops.py": ("import time\nwhile True: time.sleep(1)", "did not finish in 1.5 s"),
        "numpy.py": ("from numpy import *", "no function to check"),
    }
    sources = {name: source for name, (source, _) in broken.items()} | {"good.py": ML}
    status, report = run(sources, "--json", "--timeout", "1.5")
    *bad, good = report["files"]
    assert status == 1 and good["correct"] and not report["correct"]
    for file, (_, words) in zip(bad, broken.values(), strict=True):
        assert not file["correct"] and words in file["error"]


def test_no_function_spoils_another(run):
    start = f"{ML}{COVARIANCE}def mean(X, y, a, s): "
    sources = {"loops.py": start + "sum(iter(int, 1))", "dies.py": start + "os._exit(0)\nimport os"}
    status, report = run(sources, "--json", "--timeout", "1.5")
    assert status == 1
    for file, words in zip(report["files"], ["did not finish", "ended the Python"], strict=True):
        assert outcomes(file) == {"ml": "correct", "mean": "error", "covariance": "correct"}
        assert words in file["functions"][1]["message"]


def test_a_caveat_on_a_correct_answer_is_printed(run):
    source = ML.replace("pinv(X) @ y", "solve(X.T @ X, X.T @ y)") + COVARIANCE
    status, out = run({"a.py": source})
    assert status == 0 and "a.py, ml: Your ML estimate is correct. Note that it fails" in out
    assert "a.py, covariance" not in out


def test_the_table_a_required_function_and_a_pattern_that_the_shell_left_alone(run, tmp_path):
    (tmp_path / "bo.py").write_text(ML)
    status, out = run({"ann.py": ML + COVARIANCE + MEAN}, "b*.py", "--require", "covariance")
    rows = [line.split() for line in out.splitlines()]
    assert status == 1
    assert ["ann.py", "fail", "correct", "mistake", "correct", "–", "–"] in rows
    assert ["bo.py", "fail", "correct", "–", "unwritten", "–", "–"] in rows
    assert "ann.py, mean: Your mean is a ridge solution, but with λ = σ/s." in out
    assert out.endswith("0 of 2 files passed.\n")


@pytest.mark.parametrize("options", [["absent.py"], ["."], ["a.py", "--timeout", "nan"]])
def test_bad_input(run, options):
    with pytest.raises(blr.InputError):
        run({}, *options)


# The file and a child of its own hold a lock for as long as either lives.
HOLDER = """
import fcntl, os, pathlib, time
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
os.fork()
pathlib.Path("started").touch()
time.sleep(120)
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def unlocked():
    import fcntl

    with open("lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@posix
def test_a_timeout_leaves_no_process(run):
    assert run({"a.py": HOLDER}, "--timeout", "1")[0] == 1
    eventually(unlocked)


@posix
def test_ctrl_c_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(HOLDER)
    code = (
        "import argparse, signal; from bayes_linreg.cli import grade;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "parser = argparse.ArgumentParser(); grade.add_arguments(parser);"
        "grade.run(parser.parse_args(['a.py', '--timeout', '100', '--json']))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        eventually((tmp_path / "started").exists)
        parent.send_signal(signal.SIGINT)
        assert parent.communicate()[0] == b"" and parent.returncode != 0
    eventually(unlocked)


def test_a_class(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as a pipe is on Windows
    for name, (source, _) in handins.KINDS.items():
        Path(name).write_text(source, encoding="utf-8")
    Path("key.py").write_text(handins.HEAD + handins.MEAN + handins.COVARIANCE)
    options = ["--answers", "key.py", "--csv", "marks.csv", "--timeout", "1.5", "--json"]
    assert main(["grade", *handins.KINDS, "key.py", *options]) == 1

    out, progress = capfd.readouterr()
    files = {file["file"]: file for file in json.loads(out)["files"]}
    marks = {name: " ".join(outcomes(file).values()) for name, file in files.items()}
    assert marks == {name: deserved for name, (_, deserved) in handins.KINDS.items()}
    passed = [name for name, file in files.items() if file["correct"]]
    assert passed == ["right.py", "magics.ipynb", "loop.ipynb"]
    assert "[11/11]" in progress and "did not finish" in files["loop.ipynb"]["notes"][0]
    assert "Cell 3 raises SyntaxError" in files["typo.ipynb"]["functions"][0]["message"]

    with open("marks.csv", encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["score"] for row in rows] == [str(m.count("correct")) for m in marks.values()]
    assert {row["out of"] for row in rows} == {"2"} and rows[-1]["file"] == "'=1+1.py"
    assert "precision, XᵀX/σ²" in rows[1]["feedback"]


@pytest.mark.parametrize(
    "typo",
    [
        "def mean(X, y)\n    return 1",
        "def mean(X, y):\n    return (1 +",
        "def mean(X, y):\n    a = 1\n      return a",
        "def mean(X, y):\n    '''Unfinished\n    return 1",
        "@wrap\ndef mean(X, y):\n    return “1”",
    ],
)
def test_a_syntax_error_costs_one_statement(tmp_path, typo):
    rest = 'text = """\ndef no(): pass\n"""\nif text:\n    a = [\n1]\nelse:\n    a = 0\n'
    (tmp_path / "a.py").write_text(f"b = 2\n{typo}\n{rest}@id\ndef c(): pass", encoding="utf-8")
    found = handin.statements(str(tmp_path / "a.py"), [])
    assert [s.binds for s in found if s.code] == [{"b"}, {"text"}, {"a"}, {"c"}]
    assert [s.functions for s in found if s.fault] == [{"mean"}]
    assert found[-1].code.co_consts[0].co_firstlineno == typo.count("\n") + 11


def test_pylab_stands_for_its_imports(tmp_path):
    (tmp_path / "a.ipynb").write_text(handins.notebook("%pylab inline"))
    (statement,) = handin.statements(str(tmp_path / "a.ipynb"), ["mean"])
    assert statement.imports and "pylab" in statement.code.co_names


def test_the_course_marks_the_parts_that_were_begun(run):
    lesson = json.loads((Path(__file__).parents[2] / "notebooks/4-why-shrink.ipynb").read_bytes())
    solved = "def best_penalty(w, noise_sd):\n    return len(w) * noise_sd**2 / (w @ w)"
    lesson["cells"].append({"cell_type": "code", "source": solved})
    (file,) = run({"ann.ipynb": json.dumps(lesson)}, "--course", "--json")[1]["files"]
    assert (file["score"], file["out_of"], file["error"]) == (1, 3, None)
    assert outcomes(file)["best_penalty"] == "correct"


def test_values_come_from_what_they_depend_on_and_nothing_else(run, tmp_path):
    key = "import bayes_linreg as blr\n@blr.exercise(points=2.5)\ndef total(): return 7"
    (tmp_path / "key.py").write_text(key + "\ndef lost(): return 1")
    cells = [
        "parts = [1]\ndef grow(): parts.append(10\n% 6)\n%matplotlib inline",
        "grow()\nfor k in [2]: parts.append(k)",
        "slow = open('touched', 'w')",
        "total = sum(parts)\nlost = total / 0",
    ]
    report = run({"a.ipynb": handins.notebook(*cells)}, "--answers", "key.py", "--json")[1]
    (file,) = report["files"]
    assert outcomes(file) == {"total": "correct", "lost": "error"} and file["score"] == 2.5
    assert not (tmp_path / "touched").exists()


def test_hints_and_a_helper_with_a_quantitys_name(run):
    helper = "def posterior(X, y, a, s): return X\n"
    status, out = run({"a.py": ML + helper, "b.py": ML + MEAN, "c.py": helper}, "--hints")
    assert status == 1 and "1 of 3 files passed" in out and "--require posterior" in out
    assert "which are variances" in out and "σ²/s²" not in out


@pytest.mark.parametrize(
    "options", ["--csv a.py", "--csv no/m.csv", "--answers no.py", "--require maen", "--jobs 0"]
)
def test_bad_options_lose_nothing(run, tmp_path, options):
    with pytest.raises(blr.InputError):
        run({"a.py": ML}, *options.split())
    assert (tmp_path / "a.py").read_text() == ML


KEY = "import numpy as np\nimport bayes_linreg as blr\ndef total(): return 7\n"
READS = ["import numpy as np\nm = np.loadtxt('cars.csv')", "n = m.sum()", "total = n"]


def marked(run, sources, key=KEY):
    Path("key.py").write_text(key)
    return run(sources, "--answers", "key.py", "--json")[1]["files"]


def both_kinds(*cells):
    Path("in").mkdir(exist_ok=True)
    return {"in/a.py": "\n".join(cells), "in/a.ipynb": handins.notebook(*cells)}


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ({"in/cars.csv": "3 4"}, "correct"),
        ({"cars.csv": "3 4"}, "correct"),
        ({"in/cars.csv": "3 4", "cars.csv": "0 0"}, "correct"),
        ({"in/cars.csv": "0 0", "cars.csv": "3 4"}, "correct"),
        ({"cars.csv": "3 5"}, "wrong"),
    ],
)
def test_a_file_and_a_notebook_find_the_same_data(run, files, outcome):
    sources = both_kinds(*READS)
    for name, text in files.items():
        Path(name).write_text(text)
    for file in marked(run, sources):
        assert (outcomes(file), file["error"], file["notes"]) == ({"total": outcome}, None, [])


def test_a_students_function_and_a_slow_worked_answer_each_find_their_own_data(run):
    sources = both_kinds("import numpy as np\ndef total(): return np.loadtxt('mine.csv')")
    Path("in/mine.csv").write_text("7")
    Path("ours.csv").write_text("7")
    key = KEY.replace("def", "@blr.exercise(seconds=20)\ndef").replace(
        "7", "np.loadtxt('ours.csv')"
    )
    assert [file["correct"] for file in marked(run, sources, key)] == [True, True]


def test_data_that_are_searched_for_are_found_too(run):
    sources = both_kinds("from glob import glob\ntotal = 7 * len(glob('*.csv'))")
    Path("cars.csv").touch()
    assert [file["correct"] for file in marked(run, sources)] == [True, True]


def test_missing_data_give_the_first_error(run):
    sources = both_kinds(*READS, "def scaled(lam): return lam * n")
    for file in marked(run, sources, KEY + "def scaled(lam): return 7 * lam"):
        value, function = (entry["message"] for entry in file["functions"])
        assert "FileNotFoundError" in value and "cars.csv" in value
        assert "needs `n`" in function and "cars.csv" in function
        assert "NameError" not in json.dumps(file)


def test_a_notebook_runs_as_in_ipython(run):
    sources = {
        "main.ipynb": handins.notebook("if __name__ == '__main__':\n    total = 7"),
        "time.ipynb": handins.notebook("def f(k=0): return 3, 4\na, b = %time f(k=1)", "total=a+b"),
        "fine.ipynb": handins.notebook("%load_ext autoreload\ntotal = 7"),
    }
    assert [(file["correct"], file["notes"]) for file in marked(run, sources)] == [(True, [])] * 3


def test_a_notebook_can_pickle_its_own_class_and_start_a_process(run):
    cells = [
        "import multiprocessing, pickle\nclass Model:\n    size = -7",
        "model = pickle.loads(pickle.dumps(Model()))",
        "pool = multiprocessing.get_context('spawn').Pool(1)",
        "with pool: total = pool.apply(abs, [model.size])",
    ]
    key = KEY.replace("def", "@blr.exercise(seconds=60)\ndef")
    (file,) = marked(run, {"a.ipynb": handins.notebook(*cells)}, key)
    assert (file["correct"], file["notes"]) == (True, [])


@pytest.mark.parametrize(
    "line", ["%run work.py", "get_ipython().run_cell('total = 7')", "%store -r", "%%script python"]
)
def test_a_note_says_what_was_left_out(run, line):
    (file,) = marked(run, {"a.ipynb": handins.notebook("%matplotlib inline", line)})
    (note,) = file["notes"]
    assert f"`{line}` in cell 3" in note and "matplotlib" not in note


def test_a_value_that_only_the_main_program_assigns_gets_a_reason(run):
    (file,) = marked(run, {"a.py": "if __name__ == '__main__':\n    total = 7"})
    assert "Move `total` out" in file["notes"][0]


def test_functions_that_were_not_marked_are_listed(run):
    source = (
        "import numpy as np\ndef inverse(X): return np.linalg.pinv(X)\n"
        "def ml(X, y): return inverse(X) @ y\ndef log_marginal_likelihood(X, y): return 0"
    )
    for file in run(both_kinds(source), "--json")[1]["files"]:
        (note,) = file["notes"]
        assert file["correct"] and note.startswith("Not marked: `log_marginal_likelihood`.")


def test_a_misspelt_answer_is_pointed_out(run):
    (file,) = marked(run, {"a.py": "def totals(): return 7"})
    assert "If `totals` is meant" in file["functions"][0]["message"]


@pytest.mark.parametrize(
    ("settings", "body"),
    [
        ("judge=lambda value: 'yes'", "7"),
        ("judge=lambda value: valeu == 7", "7"),
        ("judge=lambda value: value == 8", "7"),
        ("", "1 / 0"),
    ],
)
def test_a_fault_in_a_slow_worked_answer_stops_the_run(run, settings, body):
    key = f"import bayes_linreg as blr\n@blr.exercise(seconds=20, {settings})\n"
    with pytest.raises(blr.InputError, match=r"(worked answer|judge of) total"):
        marked(run, {"a.py": "total = 7"}, f"{key}def total(): return {body}")


def test_the_teacher_is_warned_of_an_untested_entry(tmp_path, capfd):
    key = tmp_path / "key.py"
    key.write_text(KEY + "@blr.exercise(tolerance=0.01)\ndef w(): return np.array([2, 0.004])")
    assert main(["grade", str(key), "--answers", str(key)]) == 0
    assert "w cannot test the entry 0.004" in capfd.readouterr().err


def test_either_edition_of_an_assignment_earns_full_marks(run):
    key = KEY + "@blr.exercise(replaces='total', part='new')\ndef count(): return 2"
    files = marked(run, {"old.py": "total = 7", "new.py": "count = 2"}, key)
    assert [(file["score"], file["out_of"]) for file in files] == [(1, 1), (1, 1)]
